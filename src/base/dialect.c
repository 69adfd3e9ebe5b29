#include "base/dialect.h"

#include <ctype.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { ACC = LT_DIALECT_OPENACC, FORTRAN = LT_DIALECT_FORTRAN | LT_DIALECT_GCC };

// The first that fits is taken. A star stands for a clause's list.
static const struct {
  lt_dialect dialect;
  const char *from, *to;
} phrases[] = {
    // clang-format off
    // OpenACC has no `always`, no mappers, and one clause for a device's address.
    {ACC, "use map(always, to: *) there, or put ", "put "},
    {ACC, "use map(always, from: *) there, or put ", "put "},
    {ACC, ", or use map(always, to: *)", ""},
    {ACC, ", or use a mapper", ""},
    {ACC, "use has_device_addr(*) inside use_device_addr, or is_device_ptr(*) inside use_device_ptr", "use deviceptr(*) inside host_data"},
    {ACC, "is_device_ptr or has_device_addr", "deviceptr"},
    {ACC, "use_device_addr or use_device_ptr", "host_data"},
    {ACC, "use_device_addr", "host_data"},
    {ACC, "use_device_ptr", "host_data"},
    {ACC, "has_device_addr", "deviceptr"},
    {ACC, "is_device_ptr", "deviceptr"},

    {ACC, "target update to(", "update device("},
    {ACC, "target update from(", "update self("},
    {ACC, "a `target update", "an `update"},
    {ACC, "target update from", "update self"},
    {ACC, "target update", "update"},
    {ACC, "target enter data", "enter data"},
    {ACC, "target exit data", "exit data"},
    {ACC, "`target data`", "`data` region"},
    {ACC, "a target region", "a compute region"},
    {ACC, "a 'declare target' directive with 'indirect'", "a 'routine' directive, and call it by its name"},
    {ACC, "declare target", "declare"},
    {ACC, "give the construct the clause device(*)", "call acc_set_device_num with * first"},
    {ACC, "'taskwait' between the two, or order them with 'depend'", "'wait' between the two, or give both the same 'async' queue"},
    {ACC, "the 'present' modifier", "the 'present' clause"},
    {ACC, "a map clause", "a data clause"},

    {ACC, "`map(to:)`", "`copyin`"},
    {ACC, "`map(alloc:)`", "`create`"},
    {ACC, "`map(release:)`", "`delete`"},
    {ACC, "map(to: ", "copyin("},
    {ACC, "map(from: ", "copyout("},
    {ACC, "map(tofrom: ", "copy("},
    {ACC, "map(release: ", "delete("},
    {ACC, "map(delete: *)", "delete(*) finalize"},
    {ACC, "map(", "copy("},
    {ACC, "`to`", "`copyin`"},
    {ACC, "`from`", "`copyout`"},
    {ACC, "`tofrom`", "`copy`"},
    {ACC, "'to'", "'copyin'"},
    {ACC, "'from'", "'copyout'"},

    {ACC, "omp_target_memcpy takes the destination's device number first", "acc_memcpy_to_device and acc_memcpy_from_device take the destination first"},
    {ACC, "check the device numbers; omp_get_mapped_ptr", "check the arguments' order; acc_deviceptr"},
    {ACC, "out with omp_target_memcpy", "out with acc_memcpy_from_device"},
    {ACC, "omp_target_memcpy or a kernel", "acc_memcpy_to_device or a kernel"},
    {ACC, "with omp_target_memcpy", "with acc_memcpy_from_device or acc_memcpy_to_device"},
    {ACC, "omp_target_free with the device number", "acc_free on the device"},
    {ACC, "omp_target_free", "acc_free"},
    {ACC, "omp_target_alloc", "acc_malloc"},

    {FORTRAN, "a section gives a length in elements, not an end or bytes", "keep the section within the array's bounds"},
    {FORTRAN, "order them with 'depend'", "order them with 'depend', which gfortran 12 and 15 drop from a combined 'target' directive"},
    {FORTRAN, ".MEMBER[0:LENGTH]", "%MEMBER"},
    {FORTRAN, "[0:LENGTH]", ""},
    // clang-format on
};

// Returns the end of the match, or null.
static const char *match(const char *text, const char *pattern, const char **list, int *length) {
  for (; *pattern; pattern++) {
    if (*pattern != '*') {
      if (*text++ != *pattern) return NULL;
      continue;
    }
    *list = text;
    for (int depth = 0; *text && (depth || *text != ')'); text++)
      depth += (*text == '(') - (*text == ')');
    *length = (int)(text - *list);
  }
  return text;
}

static bool is_in_word(char letter) { return isalnum((unsigned char)letter) || letter == '_'; }

// Writes the phrase at the start of the text, or else one character, and returns what follows.
static const char *translate_next(lt_dialect dialect, const char *text, bool is_after_word,
                                  char *out, size_t room) {
  for (size_t i = 0; i < LT_COUNT_OF(phrases) && !(is_after_word && is_in_word(*text)); i++) {
    const char *list = "", *to = phrases[i].to, *star = strchr(to, '*');
    int length = 0;
    const char *end = match(text, phrases[i].from, &list, &length);
    if (!end || (phrases[i].dialect & ~dialect)) continue;
    if (star) snprintf(out, room, "%.*s%.*s%s", (int)(star - to), to, length, list, star + 1);
    else snprintf(out, room, "%s", to);
    return end;
  }
  snprintf(out, room, "%c", *text);
  return text + 1;
}

lt_sentence lt_dialect_translate(lt_dialect dialect, const char *text) {
  lt_sentence said = {""};
  size_t used = 0;
  for (const char *at = text; *at; used += strlen(said.text + used))
    at = translate_next(dialect, at, at > text && is_in_word(at[-1]), said.text + used,
                        sizeof said.text - used);
  return said;
}

static _Atomic lt_dialect latest;

void lt_dialect_note(const char *site) { latest = lt_source_dialect(site); }

lt_dialect lt_dialect_at(const char *site) { return site ? lt_source_dialect(site) : latest; }
