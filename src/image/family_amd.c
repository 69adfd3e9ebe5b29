// AMD's GPUs, by processor and the two features that an image may depend on.
#include "image/family.h"

#include <stdio.h>

#define TRIPLE "amdgcn-amd-amdhsa"
#define PROCESSOR_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-"

// By the code in the low byte of an image's flags, from gfx8 on.
static const char processors[][14] = {
    [0x28] = "801",        [0x29] = "802",         [0x2a] = "803",          [0x2b] = "810",
    [0x2c] = "900",        [0x2d] = "902",         [0x2e] = "904",          [0x2f] = "906",
    [0x30] = "908",        [0x31] = "909",         [0x32] = "90c",          [0x33] = "1010",
    [0x34] = "1011",       [0x35] = "1012",        [0x36] = "1030",         [0x37] = "1031",
    [0x38] = "1032",       [0x39] = "1033",        [0x3c] = "805",          [0x3d] = "1035",
    [0x3e] = "1034",       [0x3f] = "90a",         [0x40] = "940",          [0x41] = "1100",
    [0x42] = "1013",       [0x43] = "1150",        [0x44] = "1103",         [0x45] = "1036",
    [0x46] = "1101",       [0x47] = "1102",        [0x48] = "1200",         [0x49] = "1250",
    [0x4a] = "1151",       [0x4b] = "941",         [0x4c] = "942",          [0x4e] = "1201",
    [0x4f] = "950",        [0x51] = "9-generic",   [0x52] = "10-1-generic", [0x53] = "10-3-generic",
    [0x54] = "11-generic", [0x55] = "1152",        [0x58] = "1153",         [0x59] = "12-generic",
    [0x5a] = "1251",       [0x5f] = "9-4-generic",
};

static const struct {
  const char *name, *members;
} generic_isas[] = {
    {"gfx9-generic", " gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c "},
    {"gfx9-4-generic", " gfx940 gfx941 gfx942 gfx950 "},
    {"gfx10-1-generic", " gfx1010 gfx1011 gfx1012 gfx1013 "},
    {"gfx10-3-generic", " gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036 "},
    {"gfx11-generic", " gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153 "},
    {"gfx12-generic", " gfx1200 gfx1201 "},
};

static void read_flags(const lt_elf *elf, lt_target *target) {
  enum { METADATA_NOTE = 32 };
  uint32_t flags = elf->header.e_flags, code = flags & 0xff;
  target->xnack = flags >> 8 & 3;
  target->sramecc = flags >> 10 & 3;
  if (code < LT_COUNT_OF(processors) && *processors[code])
    snprintf(target->processor, sizeof target->processor, "gfx%s", processors[code]);
  else // A processor that is newer than the table still has its name in the metadata.
    lt_bytes_copy_word(lt_bytes_after(lt_elf_note(elf, "AMDGPU", METADATA_NOTE), TRIPLE "--"),
                       PROCESSOR_LETTERS, target->processor, sizeof target->processor);
}

static bool parse_feature(const char **text, const char *name, uint8_t *feature) {
  size_t length = strlen(name);
  if (*feature || strncmp(*text, name, length) != 0) return false;
  char sign = (*text)[length];
  if (sign != '+' && sign != '-') return false;
  *feature = sign == '+' ? LT_FEATURE_ON : LT_FEATURE_OFF;
  *text += length + 1;
  return true;
}

static bool parse(const char *text, lt_target *target) {
  if (strncmp(text, TRIPLE "--", sizeof TRIPLE + 1) == 0) text += sizeof TRIPLE + 1;
  size_t length = strspn(text, PROCESSOR_LETTERS);
  if (strncmp(text, "gfx", 3) != 0 || text[3] < '1' || text[3] > '9' || length < 6 ||
      length >= sizeof target->processor)
    return false;
  memcpy(target->processor, text, length);
  for (text += length; *text;)
    if (!parse_feature(&text, ":xnack", &target->xnack) &&
        !parse_feature(&text, ":sramecc", &target->sramecc))
      return false;
  return true;
}

static bool is_stated(uint8_t feature) { return feature >= LT_FEATURE_OFF; }

static lt_target_text name(lt_target target) {
  static const char *const sramecc[] = {"", "", ":sramecc-", ":sramecc+"};
  static const char *const xnack[] = {"", "", ":xnack-", ":xnack+"};
  return lt_target_print("%s%s%s", *target.processor ? target.processor : "amdgcn",
                         sramecc[target.sramecc], xnack[target.xnack]);
}

static bool is_member(const char *processor, const char *isa) {
  for (size_t i = 0; i < LT_COUNT_OF(generic_isas); i++)
    if (strcmp(isa, generic_isas[i].name) == 0)
      return lt_target_is_listed(processor, generic_isas[i].members);
  return false;
}

static lt_fit fit(lt_target image, lt_target device) {
  bool is_exact = strcmp(image.processor, device.processor) == 0;
  if (!is_exact && !is_member(device.processor, image.processor))
    return (lt_fit){0, "it is for another processor"};
  if (is_stated(image.xnack) && image.xnack != device.xnack)
    return (lt_fit){0, image.xnack == LT_FEATURE_ON ? "it needs xnack+" : "it needs xnack-"};
  if (is_stated(image.sramecc) && image.sramecc != device.sramecc)
    return (lt_fit){0, image.sramecc == LT_FEATURE_ON ? "it needs sramecc+" : "it needs sramecc-"};
  unsigned features = 2U * is_stated(image.xnack) + is_stated(image.sramecc);
  if (!is_exact) return (lt_fit){1 + features, "it is a generic ISA that covers this processor"};
  return (lt_fit){5 + features, features ? "it is for exactly this processor and its features"
                                         : "it is for exactly this processor"};
}

// 9 for gfx90a and gfx9-generic, 11 for gfx1100, and 0 for no processor.
static unsigned generation_of(const char *processor) {
  if (!*processor) return 0;
  const char *number = processor + strlen("gfx");
  return (unsigned)(*number - '0') * (*number == '1' ? 10 : 1) +
         (*number == '1' && number[1] ? (unsigned)(number[1] - '0') : 0);
}

// The features are taken from the device. But the width of a wave is a constant all through the
// bitcode: 64 up to gfx9, and then 32 by default. Later processors have both, until gfx1250.
static lt_fit fit_bitcode(lt_target image, lt_target device) {
  unsigned from = generation_of(image.processor), to = generation_of(device.processor);
  unsigned rank = fit(image, device).rank;
  if (from >= 10 && to < 10)
    return (lt_fit){0, "it is LLVM bitcode for waves of 32 lanes, and this processor's have 64"};
  if (from && from < 10 && strncmp(device.processor, "gfx125", 6) == 0)
    return (lt_fit){0, "it is LLVM bitcode for waves of 64 lanes, and this processor's have 32"};
  bool is_exact = strcmp(image.processor, device.processor) == 0;
  if (rank || is_exact || !from)
    return (lt_fit){3 + is_exact + rank,
                    "it is LLVM bitcode, which is compiled at run time for this processor"};
  return (lt_fit){
      1 + (from == to),
      "it is LLVM bitcode for another processor, which is tried: it is compiled at run time"};
}

// clang refuses images for one processor of which only some state a feature.
static lt_target_text flag(lt_target device, lt_target rival) {
  bool is_rival = strcmp(rival.processor, device.processor) == 0;
  if (!is_rival || !is_stated(rival.xnack)) device.xnack = LT_FEATURE_ANY;
  if (!is_rival || !is_stated(rival.sramecc)) device.sramecc = LT_FEATURE_ANY;
  return lt_target_print("--offload-arch=%s", name(device).text);
}

const lt_family lt_amd_family = {
    {.machine = EM_AMDGPU}, "hsa", TRIPLE, read_flags, parse, name, fit, flag, fit_bitcode};
