// A device that a worker runs, and the images and kernels loaded on it.
#ifndef LIGHTER_BACKEND_REMOTE_DEVICE_H
#define LIGHTER_BACKEND_REMOTE_DEVICE_H

#include "backend/remote/transport.h"
#include "base/mutex.h"

// Called on the thread that waits for the faulting request. False leaves the fault to be fatal.
typedef bool lt_fault_judge(void *argument, const lt_fault *fault, lt_verdict *verdict);

typedef struct {
  const lt_transport *transport;
  lt_link *link;
  lt_device_place place;
  uint16_t machine;
  int rank, index; // of its worker in an MPI job, or else 0; and among that worker's devices
  _Atomic(lt_status) fatal_fault; // why the worker was told to end
  lt_fault_judge *judge;          // optional
  void *judge_argument;

  // For surroundings.c: what the worker is kept up with, and what it was last told.
  atomic_uint followed;
  lt_mutex surroundings_lock;
  uint64_t folder_hash, environment_hash;
} lt_remote_device;

typedef struct lt_remote_kernel {
  lt_wire_kernel found;
  atomic_bool has_told_place;
  struct lt_remote_kernel *next; // in its image
  char name[];
} lt_remote_kernel;

typedef struct {
  lt_remote_device *device;
  lt_wire_image loaded;
  lt_remote_kernel *kernels;
} lt_remote_image;

#endif
