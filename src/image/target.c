#include "image/family.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

static const lt_family *const families[] = {&lt_x86_family, &lt_arm_family, &lt_nvidia_family,
                                            &lt_amd_family};

// Processors that clang offloads to, whose images are not told apart any further.
static const struct plain_machine {
  uint16_t machine;
  const char *name, *triple;
} plain_machines[] = {
    {EM_PPC64, "powerpc64le", "powerpc64le-ibm-linux-gnu"},
    {EM_RISCV, "riscv64", "riscv64-unknown-linux-gnu"},
    {EM_NONE, "unknown", "unknown"},
};

static const lt_family *family_of(uint16_t machine) {
  for (size_t i = 0; i < LT_COUNT_OF(families); i++)
    if (families[i]->least.machine == machine) return families[i];
  return NULL;
}

static const struct plain_machine *plain_machine_of(uint16_t machine) {
  const struct plain_machine *plain = plain_machines;
  while (plain->machine != EM_NONE && plain->machine != machine) plain++;
  return plain;
}

lt_target_text lt_target_print(const char *format, ...) {
  lt_target_text printed;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(printed.text, sizeof printed.text, format, arguments);
  va_end(arguments);
  return printed;
}

bool lt_target_is_listed(const char *word, const char *list) {
  return !strchr(word, ' ') && strstr(list, lt_target_print(" %.90s ", word).text);
}

lt_target lt_target_of_elf(const lt_elf *elf) {
  const lt_family *family = family_of(elf->header.e_machine);
  if (!family) return (lt_target){.machine = elf->header.e_machine};
  lt_target target = family->least;
  family->read(elf, &target);
  return target;
}

static bool parse_word(const char *word, lt_target *target) {
  for (size_t i = 0; i < LT_COUNT_OF(families); i++) {
    *target = families[i]->least;
    if (families[i]->parse(word, target)) return true;
  }
  const struct plain_machine *plain = plain_machines;
  while (plain->machine != EM_NONE && strcmp(word, plain->name) != 0) plain++;
  *target = (lt_target){.machine = plain->machine};
  return plain->machine != EM_NONE;
}

lt_status lt_target_parse(const char *text, lt_target *target) {
  while (isspace((unsigned char)*text)) text++;
  lt_target_text word = lt_target_print("%.*s", (int)sizeof word.text - 1, text);
  size_t length = strlen(word.text);
  while (length && isspace((unsigned char)word.text[length - 1])) word.text[--length] = '\0';
  // Not tolower, which follows the program's locale.
  for (char *at = word.text; *at; at++)
    if (*at >= 'A' && *at <= 'Z') *at = (char)(*at - 'A' + 'a');
  lt_target parsed;
  if (!parse_word(word.text, &parsed))
    return lt_fail("'%.80s' is not an architecture such as sm_86, gfx942:xnack+ or x86-64-v3",
                   text);
  *target = parsed;
  return LT_OK;
}

static bool has_same_machine(const char *triple, const char *other) {
  size_t length = strcspn(other, "-");
  return strcspn(triple, "-") == length && strncmp(triple, other, length) == 0;
}

lt_target lt_target_of_triple(const char *triple) {
  for (size_t i = 0; i < LT_COUNT_OF(families); i++)
    if (has_same_machine(triple, families[i]->triple)) return families[i]->least;
  const struct plain_machine *plain = plain_machines;
  while (plain->machine != EM_NONE && !has_same_machine(triple, plain->triple)) plain++;
  return (lt_target){.machine = plain->machine};
}

lt_target_text lt_target_name(lt_target target) {
  const lt_family *family = family_of(target.machine);
  return family ? family->name(target)
                : lt_target_print("%s", plain_machine_of(target.machine)->name);
}

const char *lt_target_triple(lt_target target) {
  const lt_family *family = family_of(target.machine);
  return family ? family->triple : plain_machine_of(target.machine)->triple;
}

const char *lt_target_kind(lt_target target) {
  const lt_family *family = family_of(target.machine);
  return family ? family->kind : "cpu";
}

lt_fit lt_target_fit(lt_target image, lt_target device) {
  if (image.machine != device.machine) return (lt_fit){0, "it is for another kind of device"};
  const lt_family *family = family_of(device.machine);
  return family ? family->fit(image, device) : (lt_fit){1, "it is for exactly this architecture"};
}

lt_fit lt_target_fit_bitcode(lt_target image, lt_target device) {
  const lt_family *family = image.machine == device.machine ? family_of(device.machine) : NULL;
  if (family && family->fit_bitcode) return family->fit_bitcode(image, device);
  lt_fit fit = lt_target_fit(image, device);
  if (fit.rank) fit.reason = "it is LLVM bitcode, which is compiled at run time";
  return fit;
}

lt_target_text lt_target_flag(lt_target device, lt_target rival) {
  const lt_family *family = family_of(device.machine);
  return family ? family->flag(device, rival)
                : lt_target_print("-fopenmp-targets=%s", lt_target_triple(device));
}
