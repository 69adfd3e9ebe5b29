#include "check/unordered.h"

#include "check/host/marks.h"
#include "check/host/watchpoints.h"
#include "check/host_memory.h"
#include "host/host.h"

enum { MOST_PENDING = 256 };
#define LARGEST_COMPARED (64 * LT_MIB)

static size_t count;

static lt_pending *add(lt_pending wanted) {
  lt_pending *added = count < MOST_PENDING ? malloc(sizeof *added) : NULL;
  if (!added) {
    free(wanted.changed);
    free(wanted.before);
    return NULL;
  }
  *added = wanted;
  lt_list_append(&lt_all_pending, &added->link);
  count++;
  return added;
}

static void drop(lt_pending *dropped) {
  if (dropped->mark) lt_marks_remove(dropped->mark);
  lt_list_remove(&lt_all_pending, &dropped->link);
  count--;
  free(dropped->changed);
  free(dropped->before);
  free(dropped);
}

void lt_unordered_drop_awaited(void) {
  LT_FOR_EACH_PENDING(each)
    if ((!each->block && !each->mark) || lt_host.order_of(each->trace) == LT_TASK_AWAITED)
      drop(each);
}

void lt_unordered_drop_block(const lt_check_block *block) {
  LT_FOR_EACH_PENDING(each)
    if (each->block == block) drop(each);
}

void lt_unordered_forget(void) {
  lt_all_pending = (lt_list){0};
  count = 0;
}

// A routine's task does not run on its caller's stack.
static lt_origin origin_of_task(void) {
  return lt_check_plan ? lt_check_construct
                       : (lt_origin){NULL, (uintptr_t)lt_check_caller - 1, NULL};
}

void lt_unordered_judge(const lt_trial *trial, lt_check_block *block) {
  const lt_fault *fault = trial->fault;
  block->has_atomics |= fault->is_atomic;
  lt_pending *writer =
      block->has_atomics ? NULL : lt_pending_find_writer(block, fault->access, false);
  if (!writer || !lt_trial_reports(trial, LT_FINDING_UNORDERED_ACCESS, 0, block)) return;
  lt_finding finding =
      lt_finding_in_kernel(LT_FINDING_UNORDERED_ACCESS, block->name, trial->launch, fault);
  lt_pending_explain(&finding, writer, "the kernel", !fault->reads);
  lt_finding_report(&finding);
  drop(writer);
}

// Two regions may well write neighbouring elements, so only the bytes that change count.
void lt_unordered_note_writer(const lt_check_launch *launch, const lt_check_block *block) {
  uint64_t trace = lt_host.current_trace();
  size_t size = block->end - block->begin;
  if (!trace || size > LARGEST_COMPARED || block->is_passing || block->kind == LT_BLOCK_PRIVATE)
    return;
  unsigned char *before = malloc(size);
  if (before)
    add((lt_pending){.trace = trace,
                     .origin = launch->construct,
                     .is_kernel = true,
                     .name = block->name,
                     .bytes = {block->begin, size},
                     .before = memcpy(before, lt_check_window(launch->device, block->begin), size),
                     .block = block});
}

// Turns `old` into a byte for each that is nonzero where `now` differs. False if none does.
static bool compare(unsigned char *old, const unsigned char *now, size_t size) {
  bool has_changed = memcmp(old, now, size) != 0;
  for (size_t i = 0; has_changed && i < size; i++) old[i] ^= now[i];
  return has_changed;
}

void lt_unordered_note_launch(const lt_check_launch *launch) {
  uint64_t trace = count ? lt_host.current_trace() : 0;
  LT_FOR_EACH_PENDING(each) {
    if (each->trace != trace || !each->before) continue;
    each->changed = each->before;
    each->before = NULL;
    // Another thread's kernel may have made some of the changes.
    if (each->block->has_atomics || launch->device->launches != launch->serial ||
        launch->device->running > 1 ||
        !compare(each->changed, lt_check_window(launch->device, each->bytes.address),
                 each->bytes.size))
      drop(each);
  }
}

// Whether the kernel uses them remains to be seen: a whole array may be mapped for a part's sake.
static void pass_on(const lt_check_block *block, lt_range on_device, lt_range on_host) {
  LT_FOR_EACH_PENDING(each) {
    if (!each->mark || !lt_pending_find_in(each, on_host)) continue;
    lt_range common = lt_range_common(each->bytes, on_host);
    lt_pending copy = *each;
    copy.is_passed_on = true;
    copy.bytes = (lt_range){on_device.address + (common.address - on_host.address), common.size};
    copy.block = block;
    copy.mark = NULL;
    copy.changed = common.size ? malloc(common.size) : NULL;
    if (!copy.changed) continue;
    memcpy(copy.changed, each->changed + (common.address - each->bytes.address), common.size);
    add(copy);
  }
}

// Read-only data is often mapped `tofrom`, so here too only the bytes that change count.
static void note_copy_back(const lt_checked_device *device, const lt_check_block *block,
                           lt_range on_device, lt_range on_host, uint64_t trace) {
  unsigned char *changed =
      on_host.size <= LARGEST_COMPARED && !block->has_atomics && !block->is_descriptor
          ? malloc(on_host.size)
          : NULL;
  if (!changed || !lt_host_read(changed, on_host.address, on_host.size) ||
      !compare(changed, lt_check_window(device, on_device.address), on_host.size)) {
    free(changed);
    return;
  }
  lt_pending *added =
      add((lt_pending){.trace = trace,
                       .origin = origin_of_task(),
                       .is_kernel = lt_check_plan && lt_check_plan->kind == LT_CONSTRUCT_TARGET,
                       .name = block->name,
                       .bytes = on_host,
                       .changed = changed});
  if (added) added->mark = lt_marks_add(LT_MARK_PENDING, on_host, block->name);
  if (!added || !added->mark) return;
  added->mark->writer = added;
}

void lt_unordered_note_copy(lt_checked_device *device, const lt_check_block *block, const lt_op *op,
                            lt_range on_device, lt_range on_host) {
  uint64_t trace = lt_host.current_trace();
  bool is_out = op->kind == LT_OP_COPY_OUT;
  lt_pending *writer =
      count && op->kind != LT_OP_STORE ? lt_pending_find_writer(block, on_device, true) : NULL;
  if (writer && (is_out || writer->is_kernel)) {
    uintptr_t frames[LT_MOST_FRAMES];
    lt_finding finding = lt_finding_here(LT_FINDING_UNORDERED_ACCESS, block->name, frames);
    lt_origin here = origin_of_task();
    if (trace) finding.place = lt_place_of(&here);
    lt_pending_explain(&finding, writer, "a copy", !is_out);
    lt_finding_report(&finding);
    drop(writer);
  }
  if (op->kind == LT_OP_COPY_IN) pass_on(block, on_device, on_host);
  if (!trace || op->kind == LT_OP_STORE || block->is_descriptor) return;
  if (is_out) note_copy_back(device, block, on_device, on_host, trace);
  else if (!block->is_passing && block->kind != LT_BLOCK_PRIVATE)
    add((lt_pending){.trace = trace,
                     .origin = origin_of_task(),
                     .name = block->name,
                     .bytes = on_device,
                     .block = block});
}

void lt_unordered_end_copies(void) {
  LT_FOR_EACH_PENDING(each) {
    lt_host_mark *mark = each->mark;
    if (!mark) continue;
    lt_host_pages_close(mark->object, mark->bytes);
    if (each->trace != lt_host.current_trace() ||
        lt_range_common(mark->object->closable, mark->bytes).size)
      continue;
    size_t first = 0;
    while (!each->changed[first]) first++;
    lt_watchpoints_set(each->bytes.address + first, lt_host.creator_of(each->trace));
  }
}
