// AArch64. Its ABI has no levels, so these are the steps that matter most to compiled code: the
// atomic instructions of Armv8.1, then SVE, then SVE2.
#include "image/family.h"

#define TRIPLE "aarch64-unknown-linux-gnu"

static const char *const extension_by_level[] = {
    [LT_ARM_BASE] = "", [LT_ARM_LSE] = "+lse", [LT_ARM_SVE] = "+sve", [LT_ARM_SVE2] = "+sve2"};

// The highest level that each value of -march or -mcpu includes.
static const char *const processors_by_level[] = {
    [LT_ARM_BASE] = " aarch64 arm64 armv8-a " TRIPLE " cortex-a34 cortex-a35 cortex-a53 cortex-a57"
                    " cortex-a72 cortex-a73 thunderx ",
    [LT_ARM_LSE] = " armv8.1-a armv8.2-a armv8.3-a armv8.4-a armv8.5-a armv8.6-a armv8.7-a"
                   " armv8.8-a armv8.9-a neoverse-e1 neoverse-n1 cortex-a55 cortex-a75 cortex-a76"
                   " cortex-a77 cortex-a78 cortex-a78ae cortex-x1 ampere1 ampere1a ampere1b carmel"
                   " oryon-1 thunderx2t99 tsv110 apple-m1 apple-m2 apple-m3 apple-m4 ",
    [LT_ARM_SVE] = " a64fx neoverse-v1 neoverse-512tvb ",
    [LT_ARM_SVE2] = " armv9-a armv9.1-a armv9.2-a armv9.3-a armv9.4-a armv9.5-a armv9.6-a grace"
                    " gb10 olympus neoverse-n2 neoverse-n3 neoverse-v2 neoverse-v3 neoverse-v3ae"
                    " cobalt-100 ampere1c fujitsu-monaka cortex-a510 cortex-a520 cortex-a710"
                    " cortex-a715 cortex-a720 cortex-a725 cortex-x2 cortex-x3 cortex-x4"
                    " cortex-x925 ",
};

// No note tells which instructions an image uses.
static void read_nothing(const lt_elf *elf, lt_target *target) {
  (void)elf;
  (void)target;
}

// Others, such as "+crypto", leave the level as it is.
static int extend(int level, const char *extension) {
  for (int each = LT_ARM_LSE; each <= LT_ARM_SVE2; each++) {
    const char *known = extension_by_level[each] + 1;
    if (strcmp(extension, known) == 0) return LT_MAX(level, each);
    if (strncmp(extension, "no", 2) == 0 && strcmp(extension + 2, known) == 0)
      return LT_MIN(level, each - 1);
  }
  return level;
}

static bool parse(const char *text, lt_target *target) {
  lt_target_text words = lt_target_print("%s", text);
  char *rest = words.text;
  const char *processor = strsep(&rest, "+");
  int level = LT_ARM_SVE2;
  while (level > 0 && !lt_target_is_listed(processor, processors_by_level[level])) level--;
  if (!level) return false;
  while (rest) level = extend(level, strsep(&rest, "+"));
  target->level = (uint16_t)level;
  return true;
}

static lt_target_text name(lt_target target) {
  bool is_known = target.level >= LT_ARM_BASE && target.level <= LT_ARM_SVE2;
  return lt_target_print("aarch64%s", is_known ? extension_by_level[target.level] : "");
}

static lt_fit fit(lt_target image, lt_target device) {
  if (image.level > device.level) return (lt_fit){0, "it needs an extension that is missing"};
  return (lt_fit){image.level, image.level == device.level ? "it is for exactly this architecture"
                                                           : "it needs fewer extensions"};
}

// Two processors of one level may differ in other extensions, so this names none.
static lt_target_text flag(lt_target device, lt_target rival) {
  return lt_target_print("-fopenmp-targets=" TRIPLE "%s",
                         rival.level > device.level ? " --offload-arch=generic" : "");
}

const lt_family lt_arm_family = {{.machine = EM_AARCH64, .level = LT_ARM_BASE},
                                 "cpu",
                                 TRIPLE,
                                 read_nothing,
                                 parse,
                                 name,
                                 fit,
                                 flag,
                                 NULL};
