#include "check/names.h"

#include "base/object.h"

#include <execinfo.h>
#include <stdio.h>

const char *lt_name_from_symbol(const char *symbol) {
  lt_dialect dialect = strstr(symbol, "_MOD_") ? LT_DIALECT_GCC | LT_DIALECT_FORTRAN : 0;
  return lt_source_make_name(lt_source_symbol_variable(symbol).text, NULL, 0, dialect);
}

const char *lt_name_of_whole(const char *name) {
  lt_label whole = lt_source_variable(name);
  char *dot = strrchr(whole.text, '.'), *arrow = strrchr(whole.text, '-');
  char *end = arrow && arrow[1] == '>' && (!dot || arrow > dot) ? arrow : dot;
  if (!end || lt_source_is_fortran(name)) return name;
  *end = '\0';
  return lt_source_make_name(whole.text, NULL, 0, 0);
}

lt_label lt_name_quoted(const char *name, const char *otherwise) {
  lt_label label, item = lt_source_expression(name);
  if (*item.text) snprintf(label.text, sizeof label.text, "'%.200s'", item.text);
  else snprintf(label.text, sizeof label.text, "%s", otherwise);
  return label;
}

lt_label lt_name_in_clause(const char *name) {
  lt_label item = lt_source_expression(name);
  return *item.text ? item : (lt_label){"VARIABLE"};
}

lt_label lt_name_with_section(const char *name) {
  lt_label label, variable = lt_source_variable(name);
  snprintf(label.text, sizeof label.text, "%.200s%s", *variable.text ? variable.text : "POINTER",
           lt_source_is_fortran(name) ? "" : "[0:LENGTH]");
  return label;
}

static bool is_in_runtime(uintptr_t address) {
  static const char *const starts[] = {"libomp.",
                                       "libomp5.",
                                       "libiomp5.",
                                       "libomptarget.",
                                       "libgomp.",
                                       "lighter-gomp",
                                       "libclang_rt.",
                                       "lighter-remote.",
                                       LIGHTER_CHECKER_FILE,
                                       LIGHTER_HEAP_FILE,
                                       LIGHTER_OBSERVERS_FILE};
  lt_object object;
  if (!lt_object_containing(address, &object)) return false;
  const char *slash = strrchr(object.path, '/'), *file = slash ? slash + 1 : object.path;
  for (size_t i = 0; i < LT_COUNT_OF(starts); i++)
    if (strncmp(file, starts[i], strlen(starts[i])) == 0) return true;
  return false;
}

size_t lt_host_frames(uintptr_t pc, uintptr_t frames[LT_MOST_FRAMES]) {
  void *all[3 * LT_MOST_FRAMES];
  bool is_after = pc & LT_AFTER_INSTRUCTION;
  pc &= ~LT_AFTER_INSTRUCTION;
  lt_mutex_lock(&lt_object_walk_lock); // before glibc 2.35, unwinding walks the loader's list
  size_t count = (size_t)backtrace(all, LT_COUNT_OF(all)), at = 0, kept = 0;
  lt_mutex_unlock(&lt_object_walk_lock);
  while (pc && at < count && (uintptr_t)all[at++] != pc) continue;
  if (pc && !is_in_runtime(pc)) frames[kept++] = pc - is_after;
  for (; at < count && kept < LT_MOST_FRAMES; at++)
    if (!is_in_runtime((uintptr_t)all[at])) frames[kept++] = (uintptr_t)all[at] - 1;
  return kept;
}

static uintptr_t find_caller(void) {
  uintptr_t frames[LT_MOST_FRAMES];
  return lt_host_frames(0, frames) ? frames[0] : 0;
}

// flang gives a target construct no position, but its kernel has one. A data construct's lacks the
// file, which its items or its call have.
lt_origin lt_origin_of(const lt_checked_device *device, const lt_plan *plan,
                       const lt_remote_kernel *kernel) {
  lt_origin origin = {lt_intern(plan->site), 0, NULL};
  if (kernel && !lt_source_locate(plan->site, NULL).line)
    return (lt_origin){origin.site, kernel->found.entry, device};
  const lt_item *first = plan->items.count ? plan->items.at : NULL;
  if (first && !(first->flags & LT_ITEM_ATTACH) && lt_source_is_fortran(first->name) &&
      !lt_source_locate(plan->site, first->name).line)
    origin.caller = find_caller();
  return origin;
}

lt_origin lt_origin_here(void) {
  return lt_check_plan ? lt_check_construct : (lt_origin){NULL, find_caller(), NULL};
}
