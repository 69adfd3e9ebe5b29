#include "check/pending.h"

#include "check/host/pages.h"
#include "host/host.h"

lt_list lt_all_pending;

uintptr_t lt_pending_find_in(const lt_pending *writer, lt_range range) {
  range = lt_range_common(range, writer->bytes);
  if (!range.size || writer->before || lt_host.order_of(writer->trace) != LT_TASK_UNORDERED)
    return 0;
  for (uintptr_t at = range.address; at < range.address + range.size; at++)
    if (!writer->changed || writer->changed[at - writer->bytes.address]) return at;
  return 0;
}

lt_pending *lt_pending_find_writer(const lt_check_block *block, lt_range range, bool is_for_copy) {
  LT_FOR_EACH_PENDING(each)
    if (each->block == block && !(is_for_copy && each->is_passed_on) &&
        lt_pending_find_in(each, range))
      return each;
  return NULL;
}

uintptr_t lt_pending_find(const lt_check_block *block, lt_range range) {
  const lt_pending *writer = lt_pending_find_writer(block, range, false);
  return writer ? lt_pending_find_in(writer, range) : 0;
}

void lt_pending_explain(lt_finding *finding, const lt_pending *writer, const char *user,
                        bool writes) {
  const char *work = writer->is_kernel ? "region" : "copy";
  finding->kind = LT_FINDING_UNORDERED_ACCESS;
  if (!finding->name) finding->name = writer->name;
  lt_finding_say(finding,
                 "%s %s %s while a deferred %s that it has not waited for may still write it", user,
                 writes ? "writes" : "reads", lt_name_quoted(finding->name, "data").text, work);
  lt_finding_note(finding, lt_place_of(&writer->origin), "that %s is here", work);
  lt_finding_advise(finding, "put 'taskwait' between the two, or order them with 'depend'");
}
