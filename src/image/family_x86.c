// x86-64, in the four levels of its ABI.
#include "image/family.h"

#define TRIPLE "x86_64-pc-linux-gnu"

// The highest level that each value of -march includes.
static const char *const processors_by_level[] = {
    [1] = " x86-64 x86_64 x86-64-v1 x86_64-v1 " TRIPLE " ",
    [2] = " x86-64-v2 x86_64-v2 nehalem corei7 westmere sandybridge corei7-avx ivybridge core-avx-i"
          " silvermont slm goldmont goldmont-plus tremont btver2 bdver1 bdver2 bdver3 ",
    [3] = " x86-64-v3 x86_64-v3 haswell core-avx2 broadwell skylake knl knm alderlake raptorlake"
          " meteorlake arrowlake arrowlake-s lunarlake pantherlake wildcatlake gracemont grandridge"
          " sierraforest clearwaterforest bdver4 znver1 znver2 znver3 ",
    [4] = " x86-64-v4 x86_64-v4 skylake-avx512 skx cascadelake cooperlake cannonlake icelake-client"
          " icelake-server tigerlake rocketlake sapphirerapids emeraldrapids graniterapids"
          " graniterapids-d diamondrapids novalake znver4 znver5 ",
};

enum { HIGHEST_LEVEL = 4 };

// The note "x86 ISA needed" has a bit for each level.
static void read_note(const lt_elf *elf, lt_target *target) {
  const uint32_t properties_note = 5, isa_needed = 0xc0008002;
  lt_bytes properties = lt_elf_note(elf, "GNU", properties_note);
  struct {
    uint32_t type, size, value;
  } property;
  for (size_t at = 0; lt_bytes_read(properties, at, &property, sizeof property);
       at += 8 + lt_round_up(property.size, 8))
    if (property.type == isa_needed && property.size == sizeof property.value && property.value)
      target->level = (uint16_t)(32 - __builtin_clz(property.value));
}

static bool parse(const char *text, lt_target *target) {
  int level = HIGHEST_LEVEL;
  while (level > 0 && !lt_target_is_listed(text, processors_by_level[level])) level--;
  target->level = (uint16_t)level;
  return level > 0;
}

static lt_target_text name(lt_target target) {
  return target.level > 1 ? lt_target_print("x86-64-v%d", target.level) : lt_target_print("x86-64");
}

static lt_fit fit(lt_target image, lt_target device) {
  if (image.level > device.level) return (lt_fit){0, "it needs a higher x86-64 level"};
  return (lt_fit){image.level, image.level == device.level ? "it is for exactly this x86-64 level"
                                                           : "it is for a lower x86-64 level"};
}

static lt_target_text flag(lt_target device, lt_target rival) {
  if (rival.level <= device.level) return lt_target_print("-fopenmp-targets=" TRIPLE);
  return lt_target_print("-Xopenmp-target=" TRIPLE " -march=%s", name(device).text);
}

const lt_family lt_x86_family = {
    {.machine = EM_X86_64, .level = 1}, "cpu", TRIPLE, read_note, parse, name, fit, flag, NULL};
