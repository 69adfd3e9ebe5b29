// Marks on bytes of the host's that it should not read. Under the checker's lock.
//
// A mark is only a suspicion about a range. Which of its bytes are *suspect* is worked out when the
// host touches them, from their contents. Pages that may hold such bytes are closed. A page that is
// opened for writing has none that are stale, since the host's writes would go unseen from then on.
#ifndef LIGHTER_CHECK_HOST_MARKS_H
#define LIGHTER_CHECK_HOST_MARKS_H

#include "check/finding.h"
#include "check/heap.h"
#include "check/host/pages.h"

typedef enum {
  LT_MARK_STALE,     // a kernel has written the block whose original this is
  LT_MARK_UNDEFINED, // a copy has brought poison here
  LT_MARK_PENDING,   // a deferred copy has written here, and has not been waited for
} lt_mark_kind;

typedef struct lt_host_mark {
  lt_link link;
  lt_host_object *object;
  lt_mark_kind kind;
  lt_range bytes;
  const char *name;

  // If stale.
  lt_checked_device *device;
  lt_check_block *block;
  unsigned char *agreed; // the device's bytes when the two sides last agreed
  lt_link in_reopened;
  bool is_reopened; // in part, since it was last closed
  pid_t thread;     // that mapped it

  lt_origin origin;          // of the copy, if undefined
  struct lt_pending *writer; // if pending
} lt_host_mark;

#define LT_FOR_EACH_MARK(mark, object)                                                             \
  for (lt_host_mark * (mark) = (lt_host_mark *)(object)->marks.first, *following = NULL;           \
       (mark) && (following = (lt_host_mark *)(mark)->link.next, true); (mark) = following)

// How a read is known, which says how far to trust that it uses all its bytes.
typedef enum {
  LT_READ_OF_VALUE,   // a load of up to 8 bytes in the program's own code
  LT_READ_IN_BULK,    // a wider one, or a buffer that is handed on; it may include padding
  LT_READ_IN_LIBRARY, // it may also run past the end of a string
  LT_READ_NONE,       // a write
} lt_read_kind;

typedef struct {
  lt_host_mark *mark; // null if there is none
  uintptr_t address;
} lt_suspect;

lt_suspect lt_marks_find(lt_host_object *object, lt_range range, lt_read_kind kind);

// Reports the read, from `pc` or else from the caller, and clears the mark's bytes of suspicion.
// The object may be gone afterwards.
void lt_marks_report(lt_suspect suspect, uintptr_t pc, const char *routine, bool is_write);

// The host has values of its own there now.
void lt_marks_note_host_write(lt_host_object *object, lt_range range);

// Lowers the protection of the pages that the range touches.
void lt_marks_open(lt_host_object *object, lt_range range, lt_host_access access);

// The page of this address, after it has been opened and used.
void lt_marks_close_if_suspect(lt_host_object *object, uintptr_t address);

// For a call that is about to use the range without faults. It judges the read, if any.
void lt_marks_hand_over(lt_range range, const lt_buffer *buffer);

// A kernel is about to write the block for the first time in a launch.
void lt_marks_note_writer(lt_checked_device *device, lt_check_block *block);
void lt_marks_note_launch(const lt_check_launch *launch);

// Null if there is no room.
lt_host_mark *lt_marks_add(lt_mark_kind kind, lt_range bytes, const char *name);
void lt_marks_remove(lt_host_mark *mark);
void lt_marks_note_freed(lt_range allocation);

#endif
