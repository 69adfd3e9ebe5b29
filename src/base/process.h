// What src/base keeps for the process as a whole.
#ifndef LIGHTER_BASE_PROCESS_H
#define LIGHTER_BASE_PROCESS_H

#include "base/btree.h"
#include "base/mutex.h"
#include "base/settings.h"

typedef struct {
  // Held while the loader's list is walked. A fork takes it last, since glibc would leave the list
  // locked in the child.
  lt_mutex walk_lock;

  uint64_t settings[LT_SETTING_COUNT];
  _Atomic uint64_t name_in_journal;
  _Atomic uintptr_t warnings[128]; // that have been given

  struct {
    lt_mutex lock;
    lt_btree texts;
    // By the address of the original, which is nearly always a constant of the program.
    const char *_Atomic recent[512];
  } interned;
} lt_process_state;

extern lt_process_state *lt_process;

#endif
