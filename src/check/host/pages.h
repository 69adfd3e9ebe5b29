// The host's memory that has marks, and the protection of its pages. Under the checker's lock.
//
// Only pages that hold nothing but one allocation or variable are ever closed, and none while it is
// on loan to Linux or MPI.
#ifndef LIGHTER_CHECK_HOST_PAGES_H
#define LIGHTER_CHECK_HOST_PAGES_H

#include "base/list.h"
#include "check/state.h"

typedef enum { LT_HOST_OPEN, LT_HOST_READABLE, LT_HOST_CLOSED, LT_HOST_EXEMPT } lt_host_access;

// An allocation or a static variable. In other memory, just the bytes of one mark.
typedef struct {
  lt_range bytes;
  lt_range closable; // whole pages; may be empty
  lt_list marks;
  size_t mark_count, slot;
  uintptr_t stepped_page; // where the latest single steps were,
  unsigned steps;         // and how many
  bool has_many_writers;  // threads of the host
  lt_range last_opened;
  uint8_t access[]; // of each closable page
} lt_host_object;

static inline lt_range lt_range_common(lt_range one, lt_range other) {
  uintptr_t begin = LT_MAX(one.address, other.address);
  uintptr_t end = LT_MIN(one.address + one.size, other.address + other.size);
  return (lt_range){begin, end > begin ? end - begin : 0};
}

static inline lt_range lt_range_pages(lt_range range) {
  return range.size ? lt_pages_around(range.address, range.address + range.size) : range;
}

// One that holds these bytes. Null if another lies across them, or there are too many.
lt_host_object *lt_host_object_for(lt_range bytes);
void lt_host_object_remove(lt_host_object *object); // opens its pages

// The next that shares a byte with the range, after `previous` or null. That may be removed between
// two calls, so it is named by its end.
lt_host_object *lt_host_object_next(lt_range range, uintptr_t *previous_end);

#define LT_FOR_EACH_HOST_OBJECT(object, range)                                                     \
  for (uintptr_t object##_end = 0, is_first = true; is_first; is_first = false)                    \
    for (lt_host_object * (object); ((object) = lt_host_object_next(range, &object##_end));)

// LT_HOST_EXEMPT for a page that is not closable.
lt_host_access lt_host_page_access(const lt_host_object *object, uintptr_t address);

// Of the closable pages that the range touches. The first only lowers the protection, and the
// second only raises it.
void lt_host_pages_open(lt_host_object *object, lt_range range, lt_host_access access);
void lt_host_pages_close(lt_host_object *object, lt_range range);

// Lets every thread in for a moment, without a change of state, until the second is called.
void lt_host_pages_expose(const lt_host_object *object, lt_range range, bool for_writing);
void lt_host_pages_restore(const lt_host_object *object, lt_range range);

// These reach closed pages too. They fail instead of faulting: the program may have freed memory
// that is still mapped.
bool lt_host_read(void *to, uintptr_t host, size_t size);
bool lt_host_write(uintptr_t host, const void *from, size_t size);

// Counts the times that a protection was lowered, which may have overtaken a fault.
extern _Atomic uint64_t lt_host_openings;

// With no lock, and behind the state's back. False if the address is in no closable page.
bool lt_host_pages_open_unlocked(uintptr_t address);

// In the child of a fork: opens all, with no lock.
void lt_host_pages_forget(void);

#endif
