// What is known of a block's contents, page by page: whether they are defined, and how they stand
// to the host's. Under the checker's lock.
#ifndef LIGHTER_CHECK_SHADOW_H
#define LIGHTER_CHECK_SHADOW_H

#include "check/state.h"

// Fills undefined bytes. It is not a number as a float or a double, and no address as a pointer.
static const uint32_t lt_poison = 0x7ff7a5c3;

enum {
  LT_PAGE_DEFINED = 1, // some of it may have been copied in or written
  LT_PAGE_DIRTY = 2,   // some of it may not have come from the host's original
  LT_PAGE_OPEN = 4,    // since all were last closed
};

typedef struct {
  uint8_t state;
  uint16_t steps; // since all were last closed
} lt_page;

// What the latest kernel to write the block left in it.
typedef struct {
  uint64_t launch; // 0 once a later kernel has used it
  const char *kernel, *site;
  size_t frame_count;
  uintptr_t frames[4];      // of the first write that was seen
  lt_range fetched;         // all that has been copied out since lies within this
  bool is_by_item;          // the construct named the block
  bool is_only_one;         // the kernel wrote nothing else
  bool was_fetched_at_exit; // in part, by a construct that may end the mapping
  bool was_read_back;       // by the same kernel
} lt_result;

typedef struct lt_shadow {
  lt_need asked;
  uintptr_t first_page;
  size_t page_count;
  uint64_t epoch, touched_in, written_in; // the last two are launches
  uint64_t writable_since;                // the launch that opened a page for writing; 0 if none
  bool is_poisoned, was_copied_in, holds_pointers;
  bool is_working_state; // a kernel has used what an earlier one left in it
  bool is_reused;        // its pages were open from the start
  unsigned char *shadow; // of a small block: the host's bytes when the two last agreed
  const char *agreed_at; // the construct that last copied all of it, either way
  // The latest clauses that copied nothing, because it was present; for `from`, after which launch.
  lt_origin idle_to, idle_from;
  uint64_t idle_from_after;
  lt_result result;
  lt_page pages[];
} lt_shadow;

LT_MUST_USE bool lt_shadow_create(lt_check_block *block, size_t alignment);
void lt_shadow_destroy(lt_check_block *block);
void lt_shadow_reuse(lt_check_block *block);

// Once it is known what the block is for. With `will_be_filled`, a copy of all of it follows.
void lt_shadow_begin(const lt_checked_device *device, lt_check_block *block, bool will_be_filled);

static inline lt_page *lt_shadow_page(const lt_check_block *block, uintptr_t address) {
  return &block->shadow->pages[(address - block->shadow->first_page) / LT_PAGE];
}

// The part of the range that is in the block.
static inline lt_range lt_block_part(const lt_check_block *block, lt_range range) {
  uintptr_t begin = LT_MAX(range.address, block->begin);
  uintptr_t end = LT_MIN(range.address + range.size, block->end);
  return (lt_range){begin, end > begin ? end - begin : 0};
}

// Allows for what has happened unseen. Comes before any look at the pages' states.
void lt_shadow_catch_up(const lt_checked_device *device, lt_check_block *block);

// The range now equals the host's original, or holds something else.
void lt_shadow_note_agreement(lt_check_block *block, lt_range range, const void *bytes);
void lt_shadow_note_write(lt_check_block *block, lt_range range);

// Puts the host's values, or zeros, in place of the poison, so that it spreads no further.
void lt_shadow_cure(const lt_checked_device *device, const lt_check_block *block);

// Whether a byte differs from the host's for no reason that the runtime itself gave it.
bool lt_shadow_differs(const lt_checked_device *device, const lt_check_block *block,
                       uintptr_t address, unsigned char on_host);

// Each gives the address of the first such byte of the range, or 0.
uintptr_t lt_shadow_find_poison(const lt_checked_device *device, const lt_check_block *block,
                                lt_range range);
uintptr_t lt_shadow_find_stale(lt_checked_device *device, const lt_check_block *block,
                               lt_range range);
uintptr_t lt_shadow_find_unfetched(const lt_checked_device *device, const lt_check_block *block,
                                   lt_range range);

#endif
