#include "check/results.h"

#include "check/bounds.h"
#include "check/shadow.h"
#include "check/trial.h"

enum { REMEMBERED_ITEMS = 64 };

static bool can_hold_results(const lt_check_block *block) {
  return block && block->shadow && !block->is_freed && !block->is_descriptor &&
         (block->kind == LT_BLOCK_MAPPED || block->kind == LT_BLOCK_ALLOCATED);
}

// Returns whether the block has just become one more that this launch wrote.
static bool note_use(const lt_check_launch *launch, lt_shadow *shadow, bool is_item) {
  lt_result *result = &shadow->result;
  bool is_used = shadow->touched_in == launch->serial || launch->look == LT_LOOK_BLIND;
  shadow->is_working_state |= is_used && result->launch && result->launch != launch->serial;
  if (shadow->written_in != launch->serial) {
    if (is_used) result->launch = 0;
    return false;
  }
  if (result->launch == launch->serial) return false;
  result->launch = launch->serial;
  result->kernel = launch->kernel->name;
  result->site = launch->construct.site;
  result->fetched = (lt_range){0};
  result->was_fetched_at_exit = false;
  result->is_by_item = is_item;
  return true;
}

// A launch that is not watched is taken to write the same items as the last one that was.
static size_t note_items(const lt_check_launch *launch, lt_shadow **written) {
  uint64_t *remembered = &launch->kernel->written_items;
  size_t count = 0;
  if (launch->look != LT_LOOK_BLIND) *remembered = 0;
  for (size_t i = 0; i < lt_launch_item_count(launch); i++) {
    const lt_check_block *block = lt_launch_item_block(launch, i);
    uint64_t bit = i < REMEMBERED_ITEMS ? (uint64_t)1 << i : 0;
    if (!can_hold_results(block)) continue;
    lt_shadow *shadow = block->shadow;
    if (launch->look == LT_LOOK_BLIND && (*remembered & bit)) shadow->written_in = launch->serial;
    else if (shadow->written_in == launch->serial) *remembered |= bit;
    if (!note_use(launch, shadow, true)) continue;
    shadow->result.is_only_one = false;
    *written = shadow;
    count++;
  }
  return count;
}

void lt_results_note_launch(lt_check_launch *launch) {
  lt_shadow *written = NULL;
  size_t count = note_items(launch, &written);
  LT_FOR_EACH(const uintptr_t, address, launch->touched) {
    const lt_check_block *block = lt_check_block_at(launch->device, *address);
    if (!can_hold_results(block) || !note_use(launch, block->shadow, false)) continue;
    written = block->shadow;
    written->result.is_only_one = false;
    count++;
  }
  if (count == 1 && written) written->result.is_only_one = true;
}

void lt_results_note_fetch(lt_checked_device *device, const lt_check_block *block, lt_range range) {
  lt_result *result = &block->shadow->result;
  lt_range *fetched = &result->fetched;
  result->was_fetched_at_exit = lt_check_plan && lt_check_plan->kind != LT_CONSTRUCT_UPDATE;
  device->last_fetched = LT_MAX(device->last_fetched, result->launch);
  uintptr_t end = LT_MAX(range.address + range.size, fetched->address + fetched->size);
  uintptr_t begin = fetched->size ? LT_MIN(range.address, fetched->address) : range.address;
  *fetched = (lt_range){begin, end - begin};
}

// Storage that never came from the host or went there is a kernel's scratch space, unless it is all
// that the kernel made.
static bool may_be_result(const lt_checked_device *device, const lt_check_block *block) {
  const lt_result *result = &block->shadow->result;
  if (!result->launch || (!result->is_by_item && device->last_unseen > result->launch))
    return false;
  // An update of a part picks what it wants, and so does a loop that only yields, say, a residual.
  if (result->fetched.size) return result->was_fetched_at_exit;
  if (block->shadow->is_working_state && device->last_fetched >= result->launch) return false;
  return (block->kind == LT_BLOCK_MAPPED && block->shadow->was_copied_in) ||
         (result->is_only_one && !result->was_read_back);
}

static uintptr_t find_dropped(const lt_checked_device *device, const lt_check_block *block) {
  lt_range fetched = block->shadow->result.fetched;
  uintptr_t first = fetched.size ? fetched.address : block->end, after = first + fetched.size;
  uintptr_t found =
      lt_shadow_find_unfetched(device, block, (lt_range){block->begin, first - block->begin});
  return found ? found
               : lt_shadow_find_unfetched(device, block, (lt_range){after, block->end - after});
}

static void explain_idle_from(lt_finding *finding, const lt_check_block *block) {
  lt_label item = lt_name_in_clause(block->name);
  lt_finding_note(finding, lt_place_of(&block->shadow->idle_from),
                  "'from' copied nothing here, because %s stayed mapped",
                  lt_name_quoted(block->name, "it").text);
  lt_finding_advise(finding,
                    "if the host needs it, use map(always, from: %s) there, or put 'target update "
                    "from(%s)' after it",
                    item.text, item.text);
}

static void check_result(lt_checked_device *device, lt_check_block *block, bool is_overwritten) {
  if (!can_hold_results(block) || !may_be_result(device, block)) return;
  const lt_result *result = &block->shadow->result;
  if (device->last_unseen >= result->launch)
    lt_shadow_note_write(block, (lt_range){block->begin, block->end - block->begin});
  uintptr_t dropped = find_dropped(device, block);
  if (!dropped) return;
  lt_finding finding = {.kind = LT_FINDING_DROPPED_RESULT,
                        .name = block->name,
                        .kernel = result->kernel,
                        .place =
                            lt_place_of(is_overwritten ? &lt_check_construct : &block->ending)};
  lt_label name = lt_block_label(block), item = lt_name_in_clause(block->name);
  if (is_overwritten)
    lt_finding_say(&finding, "what a kernel wrote to %s is overwritten without being copied back",
                   name.text);
  else if (result->fetched.size)
    lt_finding_say(&finding, "a kernel wrote more of %s than is copied back, such as byte %zu",
                   name.text, (size_t)(dropped - block->begin));
  else
    lt_finding_say(&finding, "what a kernel wrote to %s is dropped without being copied back",
                   name.text);
  lt_finding_note(&finding, (lt_place){result->site, result->frames, result->frame_count, device},
                  "it was written here");
  lt_finding_note_block(&finding, block);
  if (is_overwritten)
    lt_finding_advise(&finding, "if the host needs it, put 'target update from(%s)' first",
                      item.text);
  else if (block->kind == LT_BLOCK_ALLOCATED)
    lt_finding_advise(&finding, "if the host needs it, copy it out with omp_target_memcpy first");
  else if (block->shadow->idle_from_after >= result->launch && !result->fetched.size)
    explain_idle_from(&finding, block);
  else
    lt_finding_advise(&finding, "if the host needs it, use map(%s: %s)",
                      block->ending.site == block->origin.site && block->shadow->was_copied_in
                          ? "tofrom"
                          : "from",
                      item.text);
  lt_finding_report(&finding);
}

void lt_results_check_dropped(lt_checked_device *device, lt_check_block *block) {
  check_result(device, block, false);
}

// Input that a kernel works on in place is sent afresh, once the host has had what came of it.
void lt_results_check_overwritten(lt_checked_device *device, lt_check_block *block) {
  if (lt_check_plan && block->shadow && device->last_fetched < block->shadow->result.launch)
    check_result(device, block, true);
}

static void report_leak(const lt_check_block *block) {
  lt_finding finding = {
      .kind = LT_FINDING_LEAK, .name = block->name, .place = lt_place_of(&block->origin)};
  bool is_mapped = block->kind == LT_BLOCK_MAPPED;
  finding.block = lt_block_identity(block);
  lt_finding_say(&finding, "%s of %zu bytes is still %s at exit", lt_block_label(block).text,
                 (size_t)(block->end - block->begin), is_mapped ? "mapped" : "on the device");
  if (!is_mapped) lt_finding_advise(&finding, "free it with omp_target_free");
  else
    lt_finding_advise(&finding, "end it with 'target exit data map(release: %s)'",
                      lt_name_in_clause(block->name).text);
  lt_finding_report(&finding);
}

void lt_results_report_leaks(lt_checked_device *device) {
  for (lt_btree_pair next = {0}; (next = lt_btree_above(&device->blocks, next.key)).key;) {
    const lt_check_block *block = next.value;
    if (block->is_freed || block->kind == LT_BLOCK_GLOBAL) continue;
    lt_bounds_check_canaries(device, NULL, block);
    if (block->kind != LT_BLOCK_PRIVATE) report_leak(block);
  }
}
