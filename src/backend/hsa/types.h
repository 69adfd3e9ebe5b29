// The structures of HSA that Lighter uses, with the vendor's names for their fields. Its
// enumerations are all uint32_t here.
#ifndef LIGHTER_BACKEND_HSA_TYPES_H
#define LIGHTER_BACKEND_HSA_TYPES_H

#include "backend/hsa/constants.h"
#include "base/compiler.h"

typedef uint32_t lt_hsa_result;

#define LT_HSA_HANDLE(name)                                                                        \
  typedef struct {                                                                                 \
    uint64_t handle;                                                                               \
  } name

LT_HSA_HANDLE(lt_hsa_agent);
LT_HSA_HANDLE(lt_hsa_isa);
LT_HSA_HANDLE(lt_hsa_pool);
LT_HSA_HANDLE(lt_hsa_signal);
LT_HSA_HANDLE(lt_hsa_reader);
LT_HSA_HANDLE(lt_hsa_executable);
LT_HSA_HANDLE(lt_hsa_loaded_object);
LT_HSA_HANDLE(lt_hsa_symbol);

typedef struct {
  uint32_t x, y, z;
} lt_hsa_dim3;

typedef struct {
  void *base;
  size_t pitch, slice;
} lt_hsa_pitched;

typedef struct {
  uint32_t type, features;
  void *base_address;
  lt_hsa_signal doorbell_signal;
  uint32_t size, reserved1;
  uint64_t id;
} lt_hsa_ring;

typedef struct {
  uint16_t header, setup;
  uint16_t workgroup_size_x, workgroup_size_y, workgroup_size_z, reserved0;
  uint32_t grid_size_x, grid_size_y, grid_size_z; // in threads, not in teams
  uint32_t private_segment_size, group_segment_size;
  uint64_t kernel_object;
  void *kernarg_address;
  uint64_t reserved2;
  lt_hsa_signal completion_signal;
} lt_hsa_dispatch;

typedef struct {
  uint16_t header, reserved0;
  uint32_t reserved1;
  lt_hsa_signal dep_signal[5];
  uint64_t reserved2;
  lt_hsa_signal completion_signal;
} lt_hsa_barrier;

typedef union {
  lt_hsa_dispatch dispatch;
  lt_hsa_barrier barrier;
  uint32_t words[16];
} lt_hsa_packet;

// The event for a hardware exception has its agent in the same place.
typedef struct {
  uint32_t event_type;
  struct {
    lt_hsa_agent agent;
    uint64_t virtual_address;
    uint32_t fault_reason_mask;
  } memory_fault;
} lt_hsa_event;

#endif
