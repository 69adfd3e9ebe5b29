#include "backend/cpu/processor.h"

#include <cpuid.h>
#include <stdatomic.h>
#include <stdio.h>

static bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

// The kinds of register that the kernel saves between threads.
static unsigned saved_registers(void) {
  unsigned low, high;
  __asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}

static uint16_t read_level(void) {
  enum { SAVES_AVX = 0x6, SAVES_AVX_512 = 0xe6 };
  unsigned unused, basic = 0, extended = 0, structured = 0;
  __get_cpuid(1, &unused, &unused, &basic, &unused);
  __get_cpuid(0x80000001, &unused, &unused, &extended, &unused);
  __get_cpuid_count(7, 0, &unused, &structured, &unused, &unused);
  if (!has_all(basic,
               bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_CMPXCHG16B) ||
      !has_all(extended, bit_LAHF_LM))
    return 1;
  if (!has_all(basic, bit_AVX | bit_F16C | bit_FMA | bit_MOVBE | bit_OSXSAVE) ||
      !has_all(structured, bit_AVX2 | bit_BMI | bit_BMI2) || !has_all(extended, bit_LZCNT) ||
      !has_all(saved_registers(), SAVES_AVX))
    return 2;
  bool has_avx_512 = has_all(structured, (unsigned)bit_AVX512F | bit_AVX512BW | bit_AVX512CD |
                                             bit_AVX512DQ | (unsigned)bit_AVX512VL);
  return has_avx_512 && has_all(saved_registers(), SAVES_AVX_512) ? 4 : 3;
}

lt_target lt_cpu_target(void) {
  // In a virtual machine each cpuid takes microseconds.
  static _Atomic uint16_t level;
  if (!level) level = read_level();
  return (lt_target){.machine = EM_X86_64, .level = level};
}

void lt_cpu_read_name(char *name, size_t size) {
  unsigned words[13] = {0};
  for (size_t i = 0; i < 3; i++)
    __get_cpuid(0x80000002 + (unsigned)i, &words[4 * i], &words[4 * i + 1], &words[4 * i + 2],
                &words[4 * i + 3]);
  const char *text = (const char *)words + strspn((const char *)words, " ");
  int length = (int)strlen(text);
  while (length > 0 && text[length - 1] == ' ') length--;
  snprintf(name, size, "%.*s", length ? length : 3, length ? text : "CPU");
}
