// A recorded launch, set up on a device.
//
// On a CPU it is *in place*: data and images have the addresses that they had, so every pointer is
// valid. A GPU's driver and the checker choose addresses themselves. There the pointers that the
// runtime or the loader made are moved, and a launch with any others is refused.
#ifndef LIGHTER_REPLAY_STAGE_H
#define LIGHTER_REPLAY_STAGE_H

#include "../lighter/recording.h"
#include "../lighter/replay_request.h"
#include "backend/backend.h"

typedef struct {
  lt_image file;
  lt_backend_image *loaded;
  lt_image_extras extras;
  uintptr_t bias;  // as recorded
  lt_range span;   // likewise; empty for a GPU's
  uintptr_t shift; // from there to here

  // By their recorded addresses: what belongs to this process's loader and OpenMP runtime, and the
  // pointers that the loader fills.
  LT_VECTOR(lt_range) kept;
  LT_VECTOR(Elf64_Rela) relocations;
} lt_staged_image;

typedef struct {
  uintptr_t recorded, here;
} lt_moved_pointer;

typedef struct {
  const lt_replay_request *request;
  lt_launch_file file;
  char folder[PATH_MAX];
  const lt_backend *backend;
  lt_backend_device *device;
  atomic_int device_count;
  bool is_in_place;
  lt_staged_image *images;
  uintptr_t *shifts;          // of the regions
  lt_moved_pointer *pointers; // those that the recording lists, unless it is in place
  LT_VECTOR(lt_memory) blocks;
  void *kernel;
  unsigned char *saved, *live; // a piece each
} lt_stage;

// These come in this order, once `request` and `file` are set.

// Reads the images, and checks all checksums.
LT_MUST_USE lt_status lt_stage_read(lt_stage *stage);

// Claims the addresses of a launch that is to be in place. `*is_taken` says that it has failed
// because this process has something of its own there.
LT_MUST_USE lt_status lt_stage_claim(lt_stage *stage, bool *is_taken);

LT_MUST_USE lt_status lt_stage_set_up(lt_stage *stage);

void lt_stage_release_blocks(lt_stage *stage);

// The region that holds a recorded address, or null.
const lt_recorded_region *lt_stage_region_at(const lt_stage *stage, uintptr_t address);

// What is added to a recorded address here. False if it is in no region or image.
bool lt_stage_shift_at(const lt_stage *stage, uintptr_t address, uintptr_t *shift);

#endif
