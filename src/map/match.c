#include "map/match.h"

#include "base/log.h"
#include "base/source.h"

#include <inttypes.h>

lt_entry *lt_match_overlap(const lt_table *table, uintptr_t begin, size_t size) {
  for (lt_entry *entry = lt_table_seek(table, begin); entry && entry->begin < begin + size;
       entry = lt_table_seek(table, entry->end))
    if (!(lt_entry_state(entry) & LT_STATE_NEW)) return entry;
  return NULL;
}

static lt_misuse_watcher *watching;

void lt_misuse_watch(lt_misuse_watcher *watcher) { watching = watcher; }

static bool tell_watcher(lt_misuse misuse, const lt_item *item, const lt_entry *entry) {
  if (watching) watching(misuse, item, entry);
  return watching != NULL;
}

static lt_label describe(const lt_item *item) {
  return lt_source_describe(item->name, item->begin, item->size);
}

lt_status lt_match_bad_range(const lt_item *item) {
  if (item->flags & LT_ITEM_ATTACH) return lt_fail("a private pointer has no valid address");
  tell_watcher(LT_MISUSE_BAD_RANGE, item, NULL);
  lt_label name = lt_source_expression(item->name);
  const char *quote = *name.text ? "'" : "", *subject = *name.text ? name.text : "a list item";
  if (item->size > PTRDIFF_MAX)
    return lt_fail("%s%s%s has a negative length (%td bytes)", quote, subject, quote,
                   (ptrdiff_t)item->size);
  return lt_fail("cannot map %s: %s", describe(item).text,
                 item->base && item->begin ? "it lies outside the address space"
                                           : "its pointer is null");
}

lt_status lt_match_not_present(const lt_item *item) {
  tell_watcher(LT_MISUSE_NOT_PRESENT, item, NULL);
  if ((item->flags & LT_ITEM_OPENACC) && (item->flags & LT_ITEM_RETURNED))
    return lt_fail("'use_device' names %s, which is not present on the device; put it in a data "
                   "clause first, or add 'if_present'",
                   describe(item).text);
  if (item->flags & LT_ITEM_OPENACC)
    return lt_fail("%s is not present on the device; put it in a 'copyin' or 'create' clause first",
                   describe(item).text);
  return lt_fail("the 'present' modifier is broken: %s is not mapped", describe(item).text);
}

lt_status lt_match_extends(const lt_item *item, const lt_entry *entry) {
  tell_watcher(LT_MISUSE_EXTENDS, item, entry);
  if (item->flags & LT_ITEM_OPENACC)
    return lt_fail("%s is only partly present, in the %zu bytes at %#" PRIxPTR
                   "; put all of it in the first data clause, or name just that part",
                   describe(item).text, (size_t)(entry->end - entry->begin), entry->begin);
  if ((item->flags & LT_ITEM_STRIDED) || entry->is_sparse)
    return lt_fail("%s is only partly in the mapping of %zu bytes at %#" PRIxPTR
                   ", and one of them is not contiguous; map the whole array first. In 'target "
                   "enter data', name a pointer to an assumed-shape array, whose strides flang "
                   "drops there",
                   describe(item).text, (size_t)(entry->end - entry->begin), entry->begin);
  return lt_fail("%s extends the mapping of %zu bytes at %#" PRIxPTR
                 "; map the whole range first, or unmap the part",
                 describe(item).text, (size_t)(entry->end - entry->begin), entry->begin);
}

void lt_match_warn_of_part(const lt_plan *plan, const lt_item *item, const lt_entry *entry) {
  static const char topic;
  if (tell_watcher(LT_MISUSE_EXTENDS, item, entry)) return;
  lt_log_warning(plan->site, &topic,
                 lt_fail("%s extends the mapping of %zu bytes at %#" PRIxPTR
                         ", so the clause has no effect",
                         describe(item).text, (size_t)(entry->end - entry->begin), entry->begin));
}
