#include "check/bounds.h"

#include "check/canaries.h"
#include "check/host_memory.h"
#include "check/placement.h"
#include "check/trial.h"

#include <stdio.h>

lt_label lt_bounds_describe(const lt_check_block *block, lt_range access) {
  lt_label text, name = lt_block_label(block);
  if (access.address < block->begin)
    snprintf(text.text, sizeof text.text, "%zu bytes before the start of %.220s",
             (size_t)(block->begin - access.address), name.text);
  else if (access.address > block->end)
    snprintf(text.text, sizeof text.text, "%zu bytes past the end of %.220s",
             (size_t)(access.address - block->end), name.text);
  else snprintf(text.text, sizeof text.text, "just past the end of %.220s", name.text);
  return text;
}

static void advise_on_bounds(lt_finding *finding, const lt_check_block *block) {
  lt_finding_note_block(finding, block);
  if (block->kind != LT_BLOCK_MAPPED) lt_finding_advise(finding, "mend the index, or the size");
  else
    lt_finding_advise(finding, "mend the index, or map all that the kernel uses: map(%s)",
                      lt_name_with_section(block->name).text);
}

// Whether the address would be in the same variable, had all of that been mapped.
static bool would_hold(const lt_check_block *block, uintptr_t address) {
  return block->host &&
         lt_range_holds(lt_host_object_at(block->host), block->host + (address - block->begin), 1);
}

void lt_bounds_report(const lt_trial *trial, const lt_check_block *block) {
  if (!lt_trial_reports(trial, LT_FINDING_OUT_OF_BOUNDS, trial->fault->frames[0], NULL)) return;
  // Its canaries then have nothing to add.
  if (trial->fault->writes) lt_finding_is_new(trial->launch, LT_FINDING_OUT_OF_BOUNDS, 0, block);
  lt_finding finding =
      lt_finding_in_kernel(LT_FINDING_OUT_OF_BOUNDS, block->name, trial->launch, trial->fault);
  lt_finding_say(&finding, "the kernel %s %s", lt_trial_verb(trial),
                 lt_bounds_describe(block, trial->fault->access).text);
  advise_on_bounds(&finding, block);
  // A section that is too short is one mistake, and each wrong index is another.
  lt_range access = trial->fault->access;
  if (would_hold(block, access.address) && would_hold(block, access.address + access.size - 1))
    finding.mistake = lt_mistake(finding.kind, finding.block, NULL);
  lt_finding_report(&finding);
}

static void report_use_after_free(const lt_trial *trial, const lt_check_block *block) {
  if (!lt_trial_reports(trial, LT_FINDING_USE_AFTER_UNMAP, trial->fault->frames[0], block)) return;
  lt_finding finding =
      lt_finding_in_kernel(LT_FINDING_USE_AFTER_UNMAP, block->name, trial->launch, trial->fault);
  bool was_mapped = block->kind == LT_BLOCK_MAPPED;
  lt_finding_say(&finding, "the kernel %s %s after it was %s", lt_trial_verb(trial),
                 lt_block_label(block).text, was_mapped ? "unmapped" : "freed");
  lt_finding_note_block(&finding, block);
  finding.mistake = lt_mistake(finding.kind, finding.block, NULL);
  if (!was_mapped) lt_finding_advise(&finding, "free it only after the last kernel that uses it");
  else
    lt_finding_advise(&finding, "keep it mapped until this kernel has run, or add map(%s) here",
                      lt_name_in_clause(block->name).text);
  lt_finding_report(&finding);
}

static size_t distance(const lt_check_block *block, uintptr_t address) {
  return address < block->begin ? block->begin - address : address - LT_MIN(address, block->end);
}

// A thread that starts in the middle of a large array leaps over the gap beside a small section.
static const lt_check_block *find_culprit(const lt_trial *trial, const lt_check_block *nearest) {
  uintptr_t address = trial->fault->address;
  if (nearest && (would_hold(nearest, address) || distance(nearest, address) < LT_PAGE))
    return nearest;
  const lt_check_block *best = nearest;
  for (size_t i = 0; i < lt_launch_item_count(trial->launch); i++) {
    const lt_check_block *block = lt_launch_item_block(trial->launch, i);
    if (block && would_hold(block, address)) return block;
    if (block && (!best || distance(block, address) < distance(best, address))) best = block;
  }
  return best;
}

static void report_wild_access(const lt_trial *trial) {
  if (!lt_trial_reports(trial, LT_FINDING_OUT_OF_BOUNDS, trial->fault->frames[0], NULL)) return;
  lt_finding finding =
      lt_finding_in_kernel(LT_FINDING_OUT_OF_BOUNDS, NULL, trial->launch, trial->fault);
  lt_finding_say(&finding,
                 "the kernel %s device memory that nothing has, or that was freed long ago",
                 lt_trial_verb(trial));
  lt_finding_report(&finding);
}

// Up to the next live blocks on either side, and no further than the slot.
static lt_range stray_pages(const lt_check_block *nearest, uintptr_t address) {
  if (!nearest) return (lt_range){lt_page_of(address), LT_PAGE};
  lt_range slot = nearest->slot, pages = lt_pages_around(nearest->begin, nearest->end);
  uintptr_t above = pages.address + pages.size;
  if (nearest->is_freed) return slot;
  return address < pages.address ? (lt_range){slot.address, pages.address - slot.address}
                                 : (lt_range){above, slot.address + slot.size - above};
}

void lt_bounds_judge_stray(const lt_trial *trial, const lt_check_block *nearest) {
  lt_check_launch *launch = trial->launch;
  const lt_check_block *culprit = find_culprit(trial, nearest);
  if (!culprit) report_wild_access(trial);
  else if (culprit->is_freed) report_use_after_free(trial, culprit);
  else lt_bounds_report(trial, culprit);
  if (lt_trial_awaits_trace(trial)) return;
  launch->device->must_close_all = true;
  if (lt_launch_may_step_stray(launch)) lt_trial_step(trial);
  else lt_trial_open(trial, stray_pages(nearest, trial->fault->address), true);
}

void lt_bounds_check_canaries(lt_checked_device *device, lt_check_launch *launch,
                              const lt_check_block *block) {
  uintptr_t changed = block->kind == LT_BLOCK_GLOBAL ? 0 : lt_canaries_check(device, block);
  if (!changed || (launch && !lt_finding_is_new(launch, LT_FINDING_OUT_OF_BOUNDS, 0, block)))
    return;
  lt_finding finding = {
      .kind = LT_FINDING_OUT_OF_BOUNDS, .name = block->name, .place = lt_place_of(&block->origin)};
  if (launch) finding = lt_finding_in_kernel(LT_FINDING_OUT_OF_BOUNDS, block->name, launch, NULL);
  lt_finding_say(&finding, "%s kernel wrote %s", launch ? "this construct's" : "some",
                 lt_bounds_describe(block, (lt_range){changed, 1}).text);
  advise_on_bounds(&finding, block);
  lt_finding_report(&finding);
}
