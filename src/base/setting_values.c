// Reading a setting's value, and saying what a wrong one was probably meant to be.
#include "base/nearest.h"
#include "base/parse.h"
#include "base/settings.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char separators[] = ", \t\r\n";

typedef struct {
  const char *word, *meaning;
} hint;

static const hint switch_hints[] = {{"on", "on"},       {"off", "off"},      {"true", "true"},
                                    {"false", "false"}, {"yes", "yes"},      {"no", "no"},
                                    {"enabled", "on"},  {"disabled", "off"}, {NULL, NULL}};
static const hint kind_hints[] = {{"cpu", "cpu"},    {"gpu", "gpu"},  {"cuda", "cuda"},
                                  {"hsa", "hsa"},    {"all", "all"},  {"nvidia", "cuda"},
                                  {"amdgpu", "hsa"}, {"rocm", "hsa"}, {"hip", "hsa"},
                                  {"host", "cpu"},   {NULL, NULL}};
static const hint mpi_hints[] = {
    {"auto", "auto"},     {"openmpi", "openmpi"}, {"mpich", "mpich"}, {"ompi", "openmpi"},
    {"mvapich", "mpich"}, {"intel", "mpich"},     {"cray", "mpich"},  {NULL, NULL}};

const char *const lt_mpi_family_words[] = {"auto", "openmpi", "mpich"};

static lt_status suggest(lt_status failure, const char *meant) {
  if (!meant) return failure;
  lt_status longer = lt_fail("%s; did you mean '%s'?", lt_status_text(failure), meant);
  lt_status_free(failure);
  return longer;
}

static const char *guess_word(const char *text, const hint *hints) {
  text += strspn(text, separators);
  lt_nearest search = {.typed = text, .length = strcspn(text, separators)};
  for (; hints->word; hints++) lt_nearest_offer_as(&search, hints->word, hints->meaning);
  return search.length ? lt_nearest_suggestion(&search) : NULL;
}

uint64_t lt_kinds_named(const char *word) {
  static const struct {
    const char *word;
    uint64_t kinds;
  } names[] = {{"cuda", LT_KIND_CUDA},
               {"hsa", LT_KIND_HSA},
               {"cpu", LT_KIND_CPU},
               {"gpu", LT_KIND_CUDA | LT_KIND_HSA},
               {"all", LT_KIND_CUDA | LT_KIND_HSA | LT_KIND_CPU}};
  for (size_t i = 0; i < LT_COUNT_OF(names); i++)
    if (lt_parse_word(word, names[i].word)) return names[i].kinds;
  return 0;
}

static lt_status parse_kinds(const char *text, uint64_t *value) {
  uint64_t kinds = 0;
  const char *next = text;
  while (*(next += strspn(next, separators))) {
    char word[8];
    size_t length = strcspn(next, separators);
    snprintf(word, sizeof word, "%.*s", (int)LT_MIN(length, sizeof word - 1), next);
    if (!lt_kinds_named(word)) break;
    kinds |= lt_kinds_named(word);
    next += length;
  }
  if (*next || !kinds)
    return suggest(lt_fail("'%.80s' is not a list of cuda, hsa, cpu, gpu or all", text),
                   guess_word(next, kind_hints));
  *value = kinds;
  return LT_OK;
}

static lt_status parse_mpi(const char *text, uint64_t *value) {
  for (uint64_t family = 0; family < LT_MPI_FAMILIES; family++) {
    if (!lt_parse_word(text, lt_mpi_family_words[family])) continue;
    *value = family;
    return LT_OK;
  }
  return suggest(lt_fail("'%.80s' is not openmpi, mpich or auto", text),
                 guess_word(text, mpi_hints));
}

static lt_status parse_count(const lt_setting *setting, const char *text, uint64_t *value) {
  uint64_t count = 0;
  if (lt_parse_count(text, &count) && count >= setting->least && count <= setting->most) {
    *value = count;
    return LT_OK;
  }
  char meant[24];
  bool is_number = lt_parse_leading_count(text, &count) || text[strspn(text, separators)] == '-';
  snprintf(meant, sizeof meant, "%" PRIu64, LT_MIN(LT_MAX(count, setting->least), setting->most));
  return suggest(lt_fail("'%.80s' is not a whole number from %" PRIu64 " to %" PRIu64, text,
                         setting->least, setting->most),
                 is_number ? meant : NULL);
}

// "64 megs" is 64M, and "1.5G" is 1536M. A comma may part thousands as well as decimals.
static lt_status refuse_size(const char *text) {
  static const char units[] = " kmgt";
  uint64_t count = 0, thousandths = 0;
  char meant[32] = "";
  const char *rest = lt_parse_leading_count(text, &count);
  if (rest && *rest == '.')
    for (uint64_t weight = 100; *++rest >= '0' && *rest <= '9'; weight /= 10)
      thousandths += weight * (uint64_t)(*rest - '0');
  if (rest) rest += strspn(rest, " ");
  const char *unit = rest && *rest ? strchr(units + 1, lt_parse_lower(*rest)) : NULL;
  if (unit && count < LT_MIB)
    snprintf(meant, sizeof meant, "%" PRIu64 "%c",
             thousandths ? count * 1024 + thousandths * 1024 / 1000 : count,
             "BKMGT"[unit - units - (thousandths > 0)]);
  return suggest(lt_fail("'%.80s' is not a size such as 4096, 64M or 2GiB", text),
                 *meant ? meant : NULL);
}

lt_status lt_setting_parse(const lt_setting *setting, const char *text, uint64_t *value) {
  switch (setting->kind) {
  case LT_VALUE_COUNT: return parse_count(setting, text, value);
  case LT_VALUE_SIZE: return lt_parse_size(text, value) ? LT_OK : refuse_size(text);
  case LT_VALUE_KINDS: return parse_kinds(text, value);
  case LT_VALUE_MPI: return parse_mpi(text, value);
  case LT_VALUE_PATH: *value = !lt_parse_word(text, "auto"); return LT_OK;
  case LT_VALUE_SWITCH: break;
  }
  if (lt_parse_switch(text, value)) return LT_OK;
  return suggest(lt_fail("'%.80s' is neither on nor off", text), guess_word(text, switch_hints));
}
