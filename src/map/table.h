// The present table of one device: which host ranges have device storage, and who uses them.
//
// An entry is in one of five states. A construct *pins* each entry that it touches, from the moment
// that it has matched all its items until it ends.
//
//   NEW      made by a construct that still holds the lock exclusively. No other sees it
//   FILLING  busy: its maker is giving it memory and contents, outside the lock
//   PRESENT  any construct may count it, pin it, and copy to and from it
//   DYING    busy: its counts are zero, and the construct that lowered them is copying it back
//   GONE     out of the table, but still pinned. Whoever drops the last pin frees it
//
//   from     to       when                                               lock
//   -        NEW      an item finds no entry (create.c)                  exclusive
//   NEW      -        the construct fails or meets a busy entry          exclusive
//   NEW      FILLING  all its items are matched (acquire.c)              exclusive
//   FILLING  PRESENT  the copies in are complete (entry.c)               none
//   FILLING  DYING    its maker fails, or has kept it to itself          exclusive
//   PRESENT  DYING    both counts reach zero (exit.c)                    exclusive
//   DYING    PRESENT  the copies back of an exit data fail               exclusive
//   DYING    GONE     the copies back are complete                       exclusive
//
// An entry with an infinite count is PRESENT from its binding, and GONE from its unbinding.
//
// The two counts are references and holds. For OpenACC the holds are the structured count, which
// `finalize` leaves alone, and the references are the dynamic count and the running kernels.
//
// A pointer within an entry is in one of three states, and changes under the exclusive lock:
//
//   PLAIN     copied like any other bytes
//   ATTACHED  the device has its own value, which copies pass over, until the entry goes
//   COUNTED   attached by OpenACC. Attaching it to the same target raises its count, and to
//             another starts again at one. At zero it takes the host's value and is PLAIN
//
// These always hold, and debug builds assert them:
//
//   1. No two entries in the table share a byte.
//   2. A NEW entry has no count and no pin, and none is left when the lock is released.
//   3. A busy entry is pinned by its owner, and no other construct adds a pin or a count to it.
//   4. A PRESENT entry with a finite count has a reference or a hold. Others have no references.
//   5. Pins and counts are added under the lock, shared or not. They may fall without it, but the
//      last reference goes only under the exclusive lock.
//   6. An entry is freed only when it is out of the table and has no other pin.
//   7. Only an attached pointer has a count.
//
// A construct that meets a busy entry holds no pin and no lock while it waits, and then starts
// again. An owner never waits for the table once it has made an entry busy. So waits form no cycle.
#ifndef LIGHTER_MAP_TABLE_H
#define LIGHTER_MAP_TABLE_H

#include "base/btree.h"
#include "base/rwlock.h"
#include "base/status.h"
#include "map/grid.h"

#include <string.h>

// Device memory, as the runtime's pool handed it out. The mapping rules only carry it around.
typedef struct {
  uintptr_t address;
  void *owner; // null where there is nothing to free
} lt_block;

typedef enum {
  LT_ENTRY_COUNTED,    // made by a map clause; the other kinds have an infinite count
  LT_ENTRY_GLOBAL,     // a declare target variable
  LT_ENTRY_FUNCTION,   // a declare target indirect function
  LT_ENTRY_ASSOCIATED, // from omp_target_associate_ptr
} lt_entry_kind;

// The fields of an entry's state word.
#define LT_STATE_NEW ((uint64_t)1)      // made under the lock that is still held
#define LT_STATE_BUSY ((uint64_t)2)     // being filled, or copied back before its removal
#define LT_STATE_GONE ((uint64_t)4)     // out of the table; whoever drops the last pin frees it
#define LT_STATE_ATTACHED ((uint64_t)8) // holds attached pointers
#define LT_STATE_PIN ((uint64_t)1 << 4) // a construct in progress refers to it
#define LT_STATE_REFERENCE ((uint64_t)1 << 24)

// One cache line, so that threads which count different entries do not disturb each other.
typedef struct {
  _Alignas(LT_CACHE_LINE) uintptr_t begin;
  uintptr_t end;
  uintptr_t base;   // a pointer from here up to `begin` also matches: a[0] for map(a[4:2])
  uintptr_t offset; // device address minus host address
  _Atomic uint64_t state;
  lt_block block;
  union {
    uint32_t holds; // they change only under the exclusive lock
    uint32_t touch; // while it is new: its place in the plan that is making it
  };
  uint8_t kind;
  uint8_t
      alignment_log; // the copy lies as far past a multiple of this power of two as the original
  bool is_shared;    // the device uses the host's own storage
  bool is_sparse;    // only its parts are present; see sparse.h
} lt_entry;

typedef struct {
  lt_grid grid;
  lt_entry *entry;
  bool is_first; // true of one part of each entry
} lt_part;

// Which maps use the host's own storage. Declare target variables are not made by maps.
typedef enum {
  LT_SHARES_NOTHING,
  LT_SHARES_UNLESS_CLOSE, // unified_shared_memory, under which everything counts as present
  LT_SHARES_ALL,          // zero-copy
} lt_sharing;

// Starts zeroed.
typedef struct {
  lt_btree entries;     // by end address
  lt_btree attachments; // host address of an attached pointer -> its value on the device
  lt_slab entry_slab;
  LT_VECTOR(lt_part) parts; // of the sparse entries
  size_t function_count;
  _Atomic lt_sharing sharing;
  bool always_attaches; // even when neither the pointer nor its target is new
  lt_rwlock lock;
  lt_btree attachment_counts; // by the same addresses, of those that are counted
} lt_table;

static inline bool lt_sharing_copies(lt_sharing sharing, bool is_close) {
  return sharing == LT_SHARES_NOTHING || (sharing == LT_SHARES_UNLESS_CLOSE && is_close);
}

// Empties the table, passing each block to `release`. No construct is in progress.
void lt_table_clear(lt_table *table, void (*release)(lt_block, void *), void *argument);

// In the child of a fork: forgets the entries that other threads were filling or removing.
void lt_table_drop_busy(lt_table *table);

// The rest of this group needs the lock: shared to look, exclusive to change.

// The entry that holds `address`, else the next one above it, else null.
LT_INLINE lt_entry *lt_table_seek(const lt_table *table, uintptr_t address) {
  return lt_btree_above(&table->entries, address).value;
}

// The same, and quicker when a change nearby follows or went before. Under the exclusive lock.
LT_INLINE lt_entry *lt_table_seek_to_change(lt_table *table, uintptr_t address) {
  return lt_btree_above_near_change(&table->entries, address).value;
}

static inline bool lt_entry_holds(const lt_entry *entry, uintptr_t begin, size_t size) {
  return begin >= entry->begin && begin < entry->end && size <= entry->end - begin;
}

static inline uint64_t lt_state_references(uint64_t state) { return state / LT_STATE_REFERENCE; }
static inline uint64_t lt_state_pins(uint64_t state) {
  return state % LT_STATE_REFERENCE / LT_STATE_PIN;
}

static inline uint64_t lt_entry_state(const lt_entry *entry) {
  uint64_t state = atomic_load_explicit(&entry->state, memory_order_acquire);
  assert(!(state & LT_STATE_NEW) || state == LT_STATE_NEW);
  assert(!(state & LT_STATE_BUSY) || lt_state_pins(state));
  assert(entry->kind == LT_ENTRY_COUNTED || !lt_state_references(state));
  return state;
}

// Whether a construct may start to use it.
static inline bool lt_entry_is_present(const lt_entry *entry) {
  uint64_t state = lt_entry_state(entry);
  return !(state & (LT_STATE_NEW | LT_STATE_BUSY | LT_STATE_GONE)) &&
         (entry->kind != LT_ENTRY_COUNTED || lt_state_references(state) || entry->holds);
}

// `counts` also adds a reference, where the count is finite.
LT_INLINE void lt_entry_pin(lt_entry *entry, bool counts) {
  assert(lt_entry_is_present(entry));
  uint64_t reference = counts && entry->kind == LT_ENTRY_COUNTED ? LT_STATE_REFERENCE : 0;
  atomic_fetch_add_explicit(&entry->state, LT_STATE_PIN + reference, memory_order_acquire);
}

// Drops a reference, and `also` from the state, unless it is the last. This one needs no lock.
LT_INLINE bool lt_entry_drop_unless_last(lt_entry *entry, uint64_t also) {
  uint64_t state = atomic_load_explicit(&entry->state, memory_order_relaxed);
  while (state >= 2 * LT_STATE_REFERENCE)
    if (atomic_compare_exchange_weak_explicit(&entry->state, &state,
                                              state - LT_STATE_REFERENCE - also,
                                              memory_order_release, memory_order_relaxed))
      return true;
  return false;
}

LT_INLINE void lt_table_free_entry(lt_table *table, lt_entry *entry) {
  assert(lt_write_is_locked(&table->lock));
  assert(lt_state_pins(entry->state) <= 1 &&
         lt_btree_find(&table->entries, entry->end).value != entry);
  lt_slab_give(&table->entry_slab, entry, sizeof *entry);
}

// A counted entry with no references, not yet in the table. Null when out of memory.
LT_INLINE lt_entry *lt_table_new_entry(lt_table *table, uintptr_t begin, uintptr_t end,
                                       uint64_t state) {
  assert(lt_write_is_locked(&table->lock) && begin < end);
  lt_entry *entry = lt_slab_take(&table->entry_slab, sizeof *entry);
  if (!entry) return NULL;
  memset(entry, 0, sizeof *entry);
  entry->begin = entry->base = begin;
  entry->end = end;
  atomic_init(&entry->state, state);
  return entry;
}

// The same in the table, over a range that is free.
LT_INLINE lt_entry *lt_table_insert(lt_table *table, uintptr_t begin, uintptr_t end,
                                    uint64_t state) {
  assert(!lt_table_seek(table, begin) || lt_table_seek(table, begin)->begin >= end);
  lt_entry *entry = lt_table_new_entry(table, begin, end, state);
  if (!entry || lt_btree_put(&table->entries, end, entry)) return entry;
  lt_table_free_entry(table, entry);
  return NULL;
}

// Of the pointers from `first` to `last`, inclusive.
static inline void lt_table_forget_attachments(lt_table *table, uintptr_t first, uintptr_t last) {
  lt_btree_remove_range(&table->attachments, first, last);
  if (LT_UNLIKELY(table->attachment_counts.root))
    lt_btree_remove_range(&table->attachment_counts, first, last);
}

LT_COLD void lt_table_unlink_sparse(lt_table *table, const lt_entry *entry);

// Takes the entry and its attachments out of the table, but leaves it allocated.
LT_INLINE void lt_table_unlink(lt_table *table, lt_entry *entry) {
  if (LT_UNLIKELY(entry->is_sparse)) {
    lt_table_unlink_sparse(table, entry);
    return;
  }
  assert(lt_btree_find(&table->entries, entry->end).value == entry);
  lt_btree_remove(&table->entries, entry->end);
  if (lt_entry_state(entry) & LT_STATE_ATTACHED)
    lt_table_forget_attachments(table, entry->begin, entry->end - 1);
}

#endif
