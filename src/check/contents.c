#include "check/contents.h"

#include "check/host/marks.h"
#include "check/shadow.h"
#include "check/unordered.h"

enum {
  PARTS_OF_A_BLOCK = 16,
  PAGES_PER_CREDIT = 256,
  MOST_STEPS_OF_A_LAUNCH = 2048,
  // For a page with bytes outside the block, or a poisoned one that is being written.
  ROUTINE_STEPS = 32,
  HURRIED_STEPS = 8,
  STEPS_AT_THE_END = 256,
  // For one with bytes that must not be read: enough for every int in it.
  SUSPECT_STEPS = 1100,
};

static bool has_warned(const lt_trial *trial, lt_finding_kind kind, const lt_check_block *block) {
  return lt_finding_is_known(trial->launch, kind, 0, block);
}

// Whatever reads the block between two copies of it suffers from the same missing copy.
static void explain_missing_copy(lt_finding *finding, const lt_check_block *block) {
  const lt_shadow *shadow = block->shadow;
  lt_label item = lt_name_in_clause(block->name);
  lt_finding_note_block(finding, block);
  finding->mistake = lt_mistake(LT_FINDING_STALE_READ, finding->block, shadow->agreed_at);
  if (shadow->idle_to.site) {
    lt_finding_note(finding, lt_place_of(&shadow->idle_to),
                    "'to' copied nothing here, because %s was present already",
                    lt_name_quoted(block->name, "it").text);
    lt_finding_advise(finding,
                      "if it needs the host's values, use map(always, to: %s) there, or put "
                      "'target update to(%s)' before it",
                      item.text, item.text);
  } else if (finding->kind == LT_FINDING_STALE_READ) {
    lt_finding_advise(finding,
                      "if it needs the new values, put 'target update to(%s)' before it, or use "
                      "map(always, to: %s)",
                      item.text, item.text);
  } else if (block->kind == LT_BLOCK_ALLOCATED) {
    lt_finding_advise(finding, "fill it first, with omp_target_memcpy or a kernel");
  } else if (block->is_passing) {
    lt_finding_advise(finding, "if it needs the host's values, use map(to: %s) or map(tofrom: %s)",
                      item.text, item.text);
  } else {
    lt_finding_advise(finding,
                      "if it needs the host's values, use map(to: %s) where it is mapped, or put "
                      "'target update to(%s)' before the kernel",
                      item.text, item.text);
  }
}

static void check_defined(const lt_trial *trial, const lt_check_block *block) {
  const lt_fault *fault = trial->fault;
  // A wider read that starts on defined bytes may be a struct's copy, padding and all.
  lt_range first = {fault->access.address, 1};
  bool is_undefined =
      !(lt_shadow_page(block, fault->address)->state & LT_PAGE_DEFINED) ||
      (lt_trial_is_in_image(trial) && lt_shadow_find_poison(trial->launch->device, block, first));
  if (!is_undefined || !lt_trial_reports(trial, LT_FINDING_UNINITIALIZED_READ, 0, block)) return;
  lt_finding finding =
      lt_finding_in_kernel(LT_FINDING_UNINITIALIZED_READ, block->name, trial->launch, fault);
  lt_finding_say(&finding, "the kernel reads byte %zu of %s, which was never copied in or written",
                 (size_t)(fault->address - block->begin), lt_block_label(block).text);
  explain_missing_copy(&finding, block);
  lt_finding_report(&finding);
  lt_shadow_cure(trial->launch->device, block);
}

void lt_contents_check_stale(const lt_trial *trial, const lt_check_block *block) {
  if (has_warned(trial, LT_FINDING_STALE_READ, block)) return;
  uintptr_t stale = lt_shadow_find_stale(trial->launch->device, block, trial->fault->access);
  if (!stale || !lt_trial_reports(trial, LT_FINDING_STALE_READ, 0, block)) return;
  lt_finding finding =
      lt_finding_in_kernel(LT_FINDING_STALE_READ, block->name, trial->launch, trial->fault);
  lt_finding_say(&finding,
                 "the kernel reads byte %zu of the device's copy of %s, and the host has since "
                 "changed its own",
                 (size_t)(LT_MAX(trial->fault->access.address, block->begin) - block->begin),
                 lt_block_label(block).text);
  explain_missing_copy(&finding, block);
  lt_finding_report(&finding);
}

void lt_contents_note_write(const lt_trial *trial, lt_check_block *block) {
  lt_range written = trial->fault->access;
  // That may stand for an instruction whose width is unknown.
  if (written.size == 1 && block->shadow->shadow) written.size = LT_CACHE_LINE;
  lt_shadow_note_write(block, written);
}

// The first write of a launch says where a result that is later dropped came from.
static void note_writer(const lt_trial *trial, lt_check_block *block) {
  const lt_fault *fault = trial->fault;
  lt_shadow *shadow = block->shadow;
  if (shadow->written_in == trial->launch->serial) return;
  if (!fault->is_traced && (trial->launch->look == LT_LOOK_CLOSE || !lt_trial_is_in_image(trial))) {
    trial->verdict->action = LT_VERDICT_TRACE;
    return;
  }
  lt_marks_note_writer(trial->launch->device, block);
  lt_unordered_note_writer(trial->launch, block);
  shadow->written_in = trial->launch->serial;
  shadow->result.was_read_back = false;
  shadow->result.frame_count = LT_MIN(fault->frame_count, LT_COUNT_OF(shadow->result.frames));
  memcpy(shadow->result.frames, fault->frames, shadow->result.frame_count * sizeof *fault->frames);
}

static bool has_slack(const lt_check_block *block, uintptr_t page) {
  return page < block->begin || page + LT_PAGE > block->end;
}

// The first byte of the range that would be worth a warning if it were read, or 0.
static uintptr_t find_suspect(const lt_trial *trial, const lt_check_block *block, lt_range range) {
  lt_checked_device *device = trial->launch->device;
  lt_look look = trial->launch->look;
  uintptr_t stale = 0, poisoned = 0;
  if (look != LT_LOOK_BLIND && !has_warned(trial, LT_FINDING_STALE_READ, block) &&
      (device->credit > 0 || range.size <= LT_PAGE))
    stale = lt_shadow_find_stale(device, block, range);
  if (look == LT_LOOK_CLOSE && !has_warned(trial, LT_FINDING_UNINITIALIZED_READ, block))
    poisoned = lt_shadow_find_poison(device, block, range);
  if (look != LT_LOOK_BLIND && !stale) stale = lt_pending_find(block, range);
  return stale && poisoned ? LT_MIN(stale, poisoned) : stale | poisoned;
}

static unsigned steps_for(const lt_trial *trial, const lt_check_block *block, uintptr_t page) {
  const lt_check_launch *launch = trial->launch;
  bool is_close = launch->look == LT_LOOK_CLOSE;
  if (launch->look == LT_LOOK_BLIND || launch->steps >= MOST_STEPS_OF_A_LAUNCH) return 0;
  unsigned steps = 0;
  if (page + LT_PAGE > block->end) steps = is_close ? STEPS_AT_THE_END : HURRIED_STEPS;
  else if (page < block->begin) steps = is_close ? ROUTINE_STEPS : HURRIED_STEPS / 4;
  else if (is_close && page == block->begin && block->shadow->is_poisoned) steps = ROUTINE_STEPS;
  if (lt_shadow_page(block, page)->steps < steps || trial->fault->writes) return steps;
  return find_suspect(trial, block, (lt_range){page, LT_PAGE}) ? SUSPECT_STEPS : steps;
}

static bool may_join(const lt_trial *trial, const lt_check_block *block, uintptr_t page) {
  unsigned state = lt_shadow_page(block, page)->state;
  if (trial->launch->look != LT_LOOK_BLIND && has_slack(block, page)) return false;
  if (trial->fault->writes) return true;
  return !(state & LT_PAGE_OPEN) &&
         ((state & LT_PAGE_DEFINED) || has_warned(trial, LT_FINDING_UNINITIALIZED_READ, block));
}

// The pages around the faulting one that have nothing more to show.
static lt_range find_plain_pages(const lt_trial *trial, const lt_check_block *block) {
  lt_range all = lt_pages_around(block->begin, block->end), part = all;
  uintptr_t first = lt_page_of(trial->fault->address), last = first, faulting = first;
  if (trial->launch->look != LT_LOOK_BLIND) {
    for (part.size = LT_PAGE; part.size * PARTS_OF_A_BLOCK < all.size;) part.size *= 2;
    part.address = faulting - faulting % part.size;
  }
  uintptr_t floor = LT_MAX(part.address, all.address);
  uintptr_t ceiling = LT_MIN(part.address + part.size, all.address + all.size);
  while (first > floor && may_join(trial, block, first - LT_PAGE)) first -= LT_PAGE;
  while (last + LT_PAGE < ceiling && may_join(trial, block, last + LT_PAGE)) last += LT_PAGE;
  if (trial->fault->writes || trial->launch->steps >= MOST_STEPS_OF_A_LAUNCH)
    return (lt_range){first, last + LT_PAGE - first};
  uintptr_t suspect = find_suspect(trial, block, (lt_range){faulting + LT_PAGE, last - faulting});
  if (suspect) last = lt_page_of(suspect) - LT_PAGE;
  if (find_suspect(trial, block, (lt_range){first, faulting - first})) first = faulting;
  return (lt_range){first, last + LT_PAGE - first};
}

static void open_plain_pages(const lt_trial *trial, lt_check_block *block) {
  lt_range pages = find_plain_pages(trial, block);
  for (size_t at = 0; at < pages.size; at += LT_PAGE)
    lt_shadow_page(block, pages.address + at)->state |= LT_PAGE_OPEN;
  if (trial->fault->writes) lt_shadow_note_write(block, pages);
  if (trial->fault->writes && !block->shadow->writable_since)
    block->shadow->writable_since = LT_MAX(trial->launch->serial, 1);
  lt_trial_open(trial, pages, trial->fault->writes);
}

void lt_contents_judge(const lt_trial *trial, lt_check_block *block, bool is_within) {
  lt_check_launch *launch = trial->launch;
  const lt_fault *fault = trial->fault;
  lt_shadow *shadow = block->shadow;
  // Going over a block's pages, here and in the worker's page tables, costs faults' worth too.
  if (shadow->epoch != launch->device->epoch)
    launch->device->credit -= (int64_t)(shadow->page_count / PAGES_PER_CREDIT);
  lt_shadow_catch_up(launch->device, block);
  if (shadow->touched_in != launch->serial && LT_VECTOR_RESERVE(launch->touched, 1))
    LT_VECTOR_NEXT(launch->touched) = block->begin;
  shadow->touched_in = launch->serial;
  if (is_within) lt_unordered_judge(trial, block);
  if (is_within && fault->reads) {
    check_defined(trial, block);
    lt_contents_check_stale(trial, block);
    shadow->result.was_read_back |= shadow->written_in == launch->serial;
  }
  if (is_within && fault->writes && !lt_trial_awaits_trace(trial)) note_writer(trial, block);
  if (lt_trial_awaits_trace(trial)) return;
  uintptr_t page = lt_page_of(fault->address);
  if (lt_shadow_page(block, page)->steps >= steps_for(trial, block, page)) {
    open_plain_pages(trial, block);
    return;
  }
  lt_shadow_page(block, page)->steps++;
  if (fault->writes) lt_contents_note_write(trial, block);
  lt_trial_step(trial);
}
