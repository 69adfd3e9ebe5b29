// Copies of the present table's entries, and the lines that list them.
#ifndef LIGHTER_OBSERVE_INFO_ENTRIES_H
#define LIGHTER_OBSERVE_INFO_ENTRIES_H

#include "observe/info/line.h"

// An entry at one moment. It can be printed with no lock held, and after the entry has gone.
typedef struct {
  uintptr_t base, begin, offset, block;
  size_t size;
  uint64_t references, holds;
  bool is_infinite, is_shared;
} lt_info_entry;

// Keeps entries from being made, removed or held. Readers' slots are dealt out by the runtime, so
// this module takes the writers' mutex instead.
static inline void lt_info_freeze(lt_table *table) { lt_mutex_lock(&table->lock.writer); }
static inline void lt_info_thaw(lt_table *table) { lt_mutex_unlock(&table->lock.writer); }

// While the table is frozen.
lt_info_entry lt_info_entry_of(const lt_entry *entry);

// Its dynamic count, or "INF".
lt_label lt_info_count(const lt_info_entry *entry);

// `device` is null if it is not open.
void lt_info_dump(lt_info_voice voice, const lt_watched_device *device, const char *place);

// What LLVM gives as the place of a dump that belongs to no construct.
#define LT_INFO_NO_PLACE "libomptarget:0:0"

#endif
