#include "check/unmapped.h"

#include "backend/remote/call.h"
#include "base/pages.h"
#include "check/blame.h"
#include "check/host/pages.h"
#include "check/host_memory.h"

#include <stdio.h>

// Each takes one of the 65,530 mappings that Linux allows a process.
enum { MOST_LENT_PAGES = 16000 };
#define NEAR_NULL (64 * LT_KIB)

bool lt_unmapped_is_hosts(const lt_trial *trial) {
  uintptr_t address = trial->fault->address;
  return address < NEAR_NULL ||
         (!lt_check_image_at(trial->launch->device, address) && lt_pages_are_mapped(address, 1));
}

static void explain_other_device(lt_finding *finding, const lt_trial *trial,
                                 const lt_checked_device *other) {
  const lt_check_block *block = lt_check_block_at(other, trial->fault->address);
  int here = trial->launch->device->remote->place.number;
  if (block && !finding->name) finding->name = block->name;
  lt_finding_say(finding, "the kernel on device %d %s %s, which is memory of device %d", here,
                 lt_trial_verb(trial), lt_name_quoted(finding->name, "a block").text,
                 other->remote->place.number);
  if (block) lt_finding_note_block(finding, block);
  lt_finding_advise(finding, "give the construct the clause device(%d)",
                    other->remote->place.number);
}

static void explain_call(lt_finding *finding, const lt_trial *trial) {
  lt_finding_say(finding, "the kernel calls %s",
                 trial->fault->address < NEAR_NULL ? "a null pointer" : "the host's own code");
  lt_finding_advise(finding, "give the function a 'declare target' directive with 'indirect'");
}

static void explain_pointer(lt_finding *finding, const lt_trial *trial, lt_blame blame) {
  const char *memory =
      trial->fault->address < NEAR_NULL ? "memory at a null address" : "unmapped host memory";
  lt_label name = lt_name_quoted(blame.name, "a pointer");
  const char *direction = trial->fault->writes ? "tofrom" : "to", *verb = lt_trial_verb(trial);
  if (!blame.holder) {
    lt_finding_say(finding, "the kernel %s %s through %s", verb, memory, name.text);
    lt_finding_advise(finding, "%sadd map(%s: %s) to the construct, or to a data region around it",
                      blame.is_literal ? "it is passed as a device pointer; instead, " : "",
                      direction, lt_name_with_section(blame.name).text);
  } else if (blame.holder->end - blame.holder->begin == sizeof(void *) &&
             blame.holder->kind == LT_BLOCK_GLOBAL) {
    lt_finding_say(finding, "the kernel %s %s through %s", verb, memory, name.text);
    lt_finding_advise(finding, "add map(%s: %s), which also sets the device's pointer", direction,
                      lt_name_with_section(blame.name).text);
  } else {
    if (blame.holder->is_named_for_part) finding->name = lt_name_of_whole(blame.name);
    lt_label variable = lt_source_variable(finding->name);
    lt_finding_say(finding, "the kernel %s %s through the pointer at byte %zu of %s", verb, memory,
                   blame.offset, lt_name_quoted(finding->name, "a mapped variable").text);
    lt_finding_note_block(finding, blame.holder);
    lt_finding_advise(finding,
                      "map what it points to as well, as in map(%s: %s%s), or use a mapper",
                      direction, *variable.text ? variable.text : "VARIABLE",
                      lt_source_is_fortran(blame.name)     ? "%MEMBER"
                      : strcmp(variable.text, "this") == 0 ? "->MEMBER[0:LENGTH]"
                                                           : ".MEMBER[0:LENGTH]");
  }
  lt_finding_note(finding, lt_place_of(&trial->launch->construct),
                  "this construct does not map that memory");
}

static const lt_item *find_miscompiled(const lt_check_launch *launch, lt_blame blame) {
  for (size_t i = 0; blame.holder && i < lt_launch_item_count(launch); i++) {
    const lt_item *item = &launch->plan->items.at[i];
    if ((item->flags & LT_ITEM_MISCOMPILED) && item->begin == blame.holder->host + blame.offset)
      return item;
  }
  return NULL;
}

static void explain_missing_room(lt_finding *finding, const lt_trial *trial,
                                 const lt_item *pointer) {
  finding->name = pointer->name;
  lt_finding_say(finding, "the kernel uses %s, for which a fault of GCC 12 maps no room",
                 lt_name_quoted(pointer->name, "a struct's pointer").text);
  lt_finding_note(finding, lt_place_of(&trial->launch->construct),
                  "this construct maps other members of its struct");
  lt_finding_advise(finding, "map the whole struct in place of those members, or use a later GCC");
}

// That is how GCC passes a pointer that no clause of OpenACC's names.
static bool is_plain_copy(const lt_check_launch *launch, lt_blame blame) {
  lt_dialect dialect = lt_source_dialect(launch->construct.site);
  return (dialect & (LT_DIALECT_OPENACC | LT_DIALECT_FORTRAN)) == LT_DIALECT_OPENACC &&
         blame.holder && blame.holder->is_passing &&
         blame.holder->end - blame.holder->begin == sizeof(void *);
}

static void explain_plain_copy(lt_finding *finding, const lt_trial *trial, lt_blame blame) {
  const lt_check_block *target = lt_blame_present_copy(trial->launch, blame);
  if (!target) {
    explain_pointer(finding, trial, (lt_blame){.name = blame.name, .pointer = blame.pointer});
    return;
  }
  if (!finding->name) finding->name = target->name;
  lt_finding_say(finding,
                 "the kernel %s the host's memory through %s, though that is present: a "
                 "fault of GCC leaves the host's address in a pointer that no clause names",
                 lt_trial_verb(trial), lt_name_quoted(blame.name, "a pointer").text);
  lt_finding_note_block(finding, target);
  lt_finding_advise(finding, "add present(%s) to the construct",
                    lt_name_with_section(blame.name).text);
}

// The program meant the device's copy, which has gone.
static void explain_unmapped_copy(lt_finding *finding, const lt_trial *trial,
                                  const lt_check_block *block) {
  finding->kind = LT_FINDING_USE_AFTER_UNMAP;
  if (!finding->name) finding->name = block->name;
  lt_finding_say(finding, "the kernel %s %s after it was unmapped", lt_trial_verb(trial),
                 lt_block_label(block).text);
  lt_finding_note_block(finding, block);
  lt_finding_advise(finding, "keep it mapped until this kernel has run, or add map(%s: %s) here",
                    trial->fault->writes ? "tofrom" : "to", lt_name_in_clause(block->name).text);
}

// The host uses its addresses again for other variables, so the name must be the same too.
static uint64_t missing_map(const lt_finding *finding, uintptr_t address, lt_blame blame) {
  lt_range object = lt_host_object_at(address);
  uintptr_t subject = object.size ? object.address : blame.pointer;
  if (!subject) return 0;
  return lt_mistake(finding->kind, subject, lt_intern(lt_source_variable(finding->name).text));
}

static void report(const lt_trial *trial) {
  const lt_fault *fault = trial->fault;
  if (!lt_trial_reports(trial, LT_FINDING_UNMAPPED_ACCESS, fault->frames[0], NULL)) return;
  lt_blame blame = lt_blame_for(trial->launch, fault->address);
  lt_finding finding =
      lt_finding_in_kernel(LT_FINDING_UNMAPPED_ACCESS, blame.name, trial->launch, fault);
  const lt_checked_device *other = lt_check_device_of(fault->address);
  const lt_check_block *earlier = blame.holder ? NULL : lt_blame_earlier_copy(trial->launch, blame);
  const lt_item *miscompiled = find_miscompiled(trial->launch, blame);
  if (fault->executes) explain_call(&finding, trial);
  else if (other) explain_other_device(&finding, trial, other);
  else if (miscompiled) explain_missing_room(&finding, trial, miscompiled);
  else if (is_plain_copy(trial->launch, blame)) explain_plain_copy(&finding, trial, blame);
  else if (earlier) explain_unmapped_copy(&finding, trial, earlier);
  else explain_pointer(&finding, trial, blame);
  finding.mistake = missing_map(&finding, fault->address, blame);
  lt_finding_report(&finding);
}

static bool lend(const lt_trial *trial, uintptr_t page) {
  lt_checked_device *device = trial->launch->device;
  unsigned char *original = device->lent_count < MOST_LENT_PAGES ? malloc(LT_PAGE) : NULL;
  if (!original || !lt_host_read(original, page, LT_PAGE) ||
      !lt_btree_put(&device->lent, page, original)) {
    free(original);
    return false;
  }
  device->lent_count++;
  trial->verdict->action = LT_VERDICT_LEND;
  trial->verdict->pages = (lt_range){page, LT_PAGE};
  memcpy(trial->verdict->contents, original, LT_PAGE);
  return true;
}

bool lt_unmapped_judge(const lt_trial *trial) {
  lt_check_launch *launch = trial->launch;
  uintptr_t page = lt_page_of(trial->fault->address);
  report(trial);
  if (lt_trial_awaits_trace(trial)) return true;
  if (trial->fault->executes || !launch->kernel || page < NEAR_NULL) return false;
  if (!lt_btree_find(&launch->device->lent, page).key) return lend(trial, page);
  if (lt_launch_may_step_stray(launch)) lt_trial_step(trial);
  else lt_trial_open(trial, (lt_range){page, LT_PAGE}, true);
  return true;
}

// Only the bytes that the kernel changed, since the host has gone on using the rest.
static void write_changes(uintptr_t page, const unsigned char *original, const unsigned char *now) {
  for (size_t at = 0, end; at < LT_PAGE; at = end + 1) {
    for (end = at; end < LT_PAGE && now[end] != original[end];) end++;
    if (end > at) lt_host_write(page + at, now + at, end - at);
  }
}

void lt_unmapped_take_back(lt_checked_device *device) {
  unsigned char now[LT_PAGE];
  for (lt_btree_pair page = {0}; (page = lt_btree_above(&device->lent, page.key)).key;) {
    lt_call call;
    lt_call_begin(&call, device->remote);
    lt_call_reserve(&call, LT_COMMAND(REOPEN, page.key, LT_PAGE));
    lt_call_read(&call, now, page.key, LT_PAGE);
    lt_call_reserve(&call, LT_COMMAND(DISCARD, page.key, LT_PAGE));
    lt_status lost = lt_call_end(&call);
    if (!lost) write_changes(page.key, page.value, now);
    lt_status_free(lost);
    free(page.value);
  }
  lt_btree_clear(&device->lent);
  device->lent_count = 0;
}
