#include "checked.h"

#include "base/intern.h"
#include "check/checker.h"
#include "check/state.h"
#include "watch/watch.h"

extern const lt_checker lighter_checker;

const lt_backend *lt_checked_start(const lt_backend *isolated) {
  lighter_checker.start();
  return lt_watcher_slots[LT_WATCHER_CHECKER]->wrap(isolated);
}

void lt_checked_name_block(uintptr_t address, const char *name, const char *site) {
  lt_check_lock();
  lt_check_block *block = lt_check_block_at(lt_checked_devices, address);
  if (block) {
    block->name = *name ? lt_intern(name) : NULL;
    block->origin = (lt_origin){.site = *site ? lt_intern(site) : NULL};
  }
  lt_check_unlock();
}

void lt_checked_expect_launch(const char *site) {
  lt_check_construct = (lt_origin){.site = *site ? lt_intern(site) : NULL};
}

// Nothing here is the program's, so nothing can have leaked.
void lt_checked_finish(void) { LT_TELL(lt_watchers, finish, false); }
