#include "check/globals.h"

#include "backend/remote/call.h"
#include "check/contents.h"
#include "check/host/pages.h"
#include "check/overruns.h"
#include "check/shadow.h"

enum { MOST_STEPS = 512, GLOBALS_PER_CREDIT = 8 };

static lt_range bytes_of(const lt_check_block *block) {
  return (lt_range){block->begin, block->end - block->begin};
}

void lt_globals_add(lt_checked_device *device, const char *symbol, uintptr_t host, lt_range copy) {
  uintptr_t end = copy.address + copy.size;
  lt_check_block *block = lt_btree_find(&device->blocks, end).key ? NULL : malloc(sizeof *block);
  if (!block) return;
  *block = (lt_check_block){.begin = copy.address,
                            .end = end,
                            .host = host,
                            .slot = copy,
                            .name = lt_name_from_symbol(symbol),
                            .kind = LT_BLOCK_GLOBAL};
  if (LT_VECTOR_RESERVE(device->globals, 1) && lt_shadow_create(block, 1) &&
      lt_btree_put(&device->blocks, end, block)) {
    LT_VECTOR_NEXT(device->globals) = block;
    return;
  }
  lt_shadow_destroy(block);
  free(block);
}

static bool is_of(const lt_check_block *block, const lt_check_image *image) {
  return block->begin >= image->place.begin && block->begin < image->place.end;
}

// Each side's initial values point into its own memory, which is no change by the host.
static void take_hosts_pointers(lt_check_block *block) {
  uintptr_t value;
  for (size_t at = -block->begin % sizeof value; at + sizeof value <= block->end - block->begin;
       at += sizeof value) {
    memcpy(&value, block->shadow->shadow + at, sizeof value);
    if (value >> 30 && !(value >> 47))
      lt_host_read(block->shadow->shadow + at, block->host + at, sizeof value);
  }
}

// The host may have changed its variable long before the device's first use.
void lt_globals_take_first_values(lt_checked_device *device, const lt_check_image *image) {
  for (size_t i = 0; i < device->globals.count; i++) {
    lt_check_block *block = device->globals.at[i];
    if (!is_of(block, image)) continue;
    lt_shadow_begin(device, block, true);
    if (!block->shadow->shadow) continue;
    lt_call call;
    lt_call_begin(&call, device->remote);
    lt_check_unlock();
    lt_call_read(&call, block->shadow->shadow, block->begin, block->end - block->begin);
    lt_status_free(lt_call_end(&call));
    lt_check_lock();
    take_hosts_pointers(block);
  }
}

void lt_globals_remove(lt_checked_device *device, const lt_check_image *image) {
  size_t kept = 0;
  for (size_t i = 0; i < device->globals.count; i++) {
    lt_check_block *block = device->globals.at[i];
    if (!is_of(block, image)) {
      device->globals.at[kept++] = block;
      continue;
    }
    lt_btree_remove(&device->blocks, block->end);
    lt_shadow_destroy(block);
    free(block);
  }
  device->globals.count = kept;
}

void lt_globals_find_changed(lt_check_launch *launch) {
  lt_checked_device *device = launch->device;
  device->credit -= (int64_t)(device->globals.count / GLOBALS_PER_CREDIT);
  LT_FOR_EACH(lt_check_block *, global, device->globals) {
    lt_check_block *block = *global;
    // A constant is never changed, so these pages are all writable.
    if (!lt_shadow_find_stale(device, block, bytes_of(block)) ||
        !LT_VECTOR_RESERVE(launch->closed_globals, 1))
      continue;
    block->shadow->epoch = device->epoch;
    LT_VECTOR_NEXT(launch->closed_globals) = lt_pages_around(block->begin, block->end);
  }
}

static bool has_been_closed(const lt_checked_device *device, uintptr_t page) {
  for (const lt_check_block *block = lt_btree_above(&device->blocks, page).value;
       block && block->begin < page + LT_PAGE;
       block = lt_btree_above(&device->blocks, block->slot.address + block->slot.size).value)
    if (block->kind == LT_BLOCK_GLOBAL && block->shadow->epoch) return true;
  return false;
}

bool lt_globals_judge(const lt_trial *trial) {
  lt_check_launch *launch = trial->launch;
  uintptr_t page = lt_page_of(trial->fault->address);
  if (!has_been_closed(launch->device, page)) return lt_overruns_go_on(trial);
  lt_check_block *block = lt_check_block_at(launch->device, trial->fault->address);
  if (block && launch->kernel && trial->fault->reads) lt_contents_check_stale(trial, block);
  if (lt_trial_awaits_trace(trial)) return true;
  if (block && trial->fault->writes) lt_contents_note_write(trial, block);
  if (launch->closed_globals.count && launch->global_steps++ < MOST_STEPS) {
    lt_trial_step(trial);
    return true;
  }
  if (lt_overruns_go_on(trial) && trial->verdict->action == LT_VERDICT_STEP) return true;
  // A kernel that writes it may go on to write the rest unseen.
  if (block && trial->fault->writes) lt_shadow_note_write(block, bytes_of(block));
  lt_trial_open(trial, (lt_range){page, LT_PAGE}, true);
  return true;
}
