// Copies and fills that the program asks for by address.
#ifndef LIGHTER_RUNTIME_TRANSFER_H
#define LIGHTER_RUNTIME_TRANSFER_H

#include "host/host.h"
#include "runtime/device.h"

enum { LT_BOX_MAX_RANK = 32 };

// One side of a copy. `pitches[i]` is the distance in bytes between neighbours along axis i.
typedef struct {
  lt_device *device; // null for the host
  uintptr_t address;
  size_t pitches[LT_BOX_MAX_RANK];
} lt_box_side;

// Rows of `width` bytes along `rank` axes, outermost first. A rank of 0 is a plain copy.
typedef struct {
  size_t width, rank;
  size_t counts[LT_BOX_MAX_RANK];
  lt_box_side to, from;
} lt_box;

// Given a task, these may leave their work to it, as lt_construct_defer does.
LT_MUST_USE lt_status lt_transfer_box(const lt_box *box, lt_task_run *task);
LT_MUST_USE lt_status lt_transfer_fill(lt_device *device, uintptr_t address, int byte, size_t size,
                                       lt_task_run *task);

#endif
