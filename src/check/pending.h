// What traced tasks have written that the program has not waited for; host.h says which tasks those
// are. Under the checker's lock.
#ifndef LIGHTER_CHECK_PENDING_H
#define LIGHTER_CHECK_PENDING_H

#include "base/list.h"
#include "check/finding.h"

// Bytes of a block, or of the host's.
typedef struct lt_pending {
  lt_link link;
  uint64_t trace;
  lt_origin origin;
  bool is_kernel;
  bool is_passed_on; // a copy has brought them here from the host's pending bytes
  const char *name;
  lt_range bytes;
  unsigned char *changed;      // a byte for each, nonzero if it is pending; null if all are
  unsigned char *before;       // instead, while the kernel runs
  const lt_check_block *block; // or null
  struct lt_host_mark *mark;   // or null
} lt_pending;

extern lt_list lt_all_pending;

#define LT_FOR_EACH_PENDING(each)                                                                  \
  for (lt_pending * (each) = (lt_pending *)lt_all_pending.first, *following = NULL;                \
       (each) && (following = (lt_pending *)(each)->link.next, true); (each) = following)

// The first byte of the range that is pending, if the calling task is unordered with it; else 0.
uintptr_t lt_pending_find_in(const lt_pending *writer, lt_range range);

// The same among all of a block's. For a copy, what was only passed on does not count.
uintptr_t lt_pending_find(const lt_check_block *block, lt_range range);
lt_pending *lt_pending_find_writer(const lt_check_block *block, lt_range range, bool is_for_copy);

// Makes it an unordered access.
void lt_pending_explain(lt_finding *finding, const lt_pending *writer, const char *user,
                        bool writes);

#endif
