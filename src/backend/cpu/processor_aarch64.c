#include "backend/cpu/processor.h"

#include <stdio.h>
#include <sys/auxv.h>

lt_target lt_cpu_target(void) {
  enum { HAS_SVE2 = 0x2 }; // HWCAP2_SVE2, from glibc 2.32 on
  unsigned long features = getauxval(AT_HWCAP);
  uint16_t level = !(features & HWCAP_ATOMICS)          ? LT_ARM_BASE
                   : !(features & HWCAP_SVE)            ? LT_ARM_LSE
                   : !(getauxval(AT_HWCAP2) & HAS_SVE2) ? LT_ARM_SVE
                                                        : LT_ARM_SVE2;
  return (lt_target){.machine = EM_AARCH64, .level = level};
}

// A core has no name of its own, only the numbers of its maker and its design.
void lt_cpu_read_name(char *name, size_t size) {
  static const struct {
    unsigned maker, design;
    const char *name;
  } cores[] = {
      {0x41, 0xd03, "Arm Cortex-A53"},  {0x41, 0xd07, "Arm Cortex-A57"},
      {0x41, 0xd08, "Arm Cortex-A72"},  {0x41, 0xd0b, "Arm Cortex-A76"},
      {0x41, 0xd0c, "Arm Neoverse N1"}, {0x41, 0xd40, "Arm Neoverse V1"},
      {0x41, 0xd49, "Arm Neoverse N2"}, {0x41, 0xd4f, "Arm Neoverse V2"},
      {0x41, 0xd84, "Arm Neoverse V3"}, {0x41, 0xd8e, "Arm Neoverse N3"},
      {0x46, 0x001, "Fujitsu A64FX"},   {0xc0, 0xac3, "AmpereOne"},
  };
  uint64_t identity = 0;
  // The register is the kernel's, which answers for it only where it says so.
  if (getauxval(AT_HWCAP) & HWCAP_CPUID) __asm__ volatile("mrs %0, midr_el1" : "=r"(identity));
  unsigned maker = identity >> 24 & 0xff, design = identity >> 4 & 0xfff;
  if (maker) snprintf(name, size, "CPU (implementer %#x, part %#x)", maker, design);
  else snprintf(name, size, "CPU");
  for (size_t i = 0; i < LT_COUNT_OF(cores); i++)
    if (cores[i].maker == maker && cores[i].design == design)
      snprintf(name, size, "%s", cores[i].name);
}
