// The part of OpenMP's tool interface that concerns devices. Lighter builds without omp-tools.h; a
// test compares all of this with it, by name.
#ifndef LIGHTER_OBSERVE_OMPT_INTERFACE_H
#define LIGHTER_OBSERVE_OMPT_INTERFACE_H

#include <stddef.h>
#include <stdint.h>

enum {
  LT_OMPT_CALLBACK_TARGET = 8,
  LT_OMPT_CALLBACK_TARGET_DATA_OP = 9,
  LT_OMPT_CALLBACK_TARGET_SUBMIT = 10,
  LT_OMPT_CALLBACK_DEVICE_INITIALIZE = 12,
  LT_OMPT_CALLBACK_DEVICE_FINALIZE = 13,
  LT_OMPT_CALLBACK_DEVICE_LOAD = 14,
  LT_OMPT_CALLBACK_TARGET_MAP = 22,
  LT_OMPT_CALLBACK_TARGET_EMI = 33,
  LT_OMPT_CALLBACK_TARGET_DATA_OP_EMI = 34,
  LT_OMPT_CALLBACK_TARGET_SUBMIT_EMI = 35,
  LT_OMPT_CALLBACK_TARGET_MAP_EMI = 36,
};

enum { LT_OMPT_SCOPE_BEGIN = 1, LT_OMPT_SCOPE_END = 2, LT_OMPT_SCOPE_BEGINEND = 3 };

enum {
  LT_OMPT_TARGET = 1,
  LT_OMPT_TARGET_ENTER_DATA = 2,
  LT_OMPT_TARGET_EXIT_DATA = 3,
  LT_OMPT_TARGET_UPDATE = 4,
  LT_OMPT_TARGET_NOWAIT = 9,
  LT_OMPT_TARGET_ENTER_DATA_NOWAIT = 10,
  LT_OMPT_TARGET_EXIT_DATA_NOWAIT = 11,
  LT_OMPT_TARGET_UPDATE_NOWAIT = 12,
};

enum {
  LT_OMPT_TARGET_DATA_ALLOC = 1,
  LT_OMPT_TARGET_DATA_TRANSFER_TO_DEVICE = 2,
  LT_OMPT_TARGET_DATA_TRANSFER_FROM_DEVICE = 3,
  LT_OMPT_TARGET_DATA_DELETE = 4,
  LT_OMPT_TARGET_DATA_ASSOCIATE = 5,
  LT_OMPT_TARGET_DATA_DISASSOCIATE = 6,
};

enum {
  LT_OMPT_TARGET_MAP_FLAG_TO = 0x1,
  LT_OMPT_TARGET_MAP_FLAG_FROM = 0x2,
  LT_OMPT_TARGET_MAP_FLAG_ALLOC = 0x4,
  LT_OMPT_TARGET_MAP_FLAG_RELEASE = 0x8,
  LT_OMPT_TARGET_MAP_FLAG_DELETE = 0x10,
  LT_OMPT_TARGET_MAP_FLAG_IMPLICIT = 0x20,
  LT_OMPT_TARGET_MAP_FLAG_ALWAYS = 0x40,
  LT_OMPT_TARGET_MAP_FLAG_PRESENT = 0x80,
  LT_OMPT_TARGET_MAP_FLAG_CLOSE = 0x100,
  LT_OMPT_TARGET_MAP_FLAG_SHARED = 0x200,
};

enum {
  LT_OMPT_SET_ERROR = 0,
  LT_OMPT_SET_NEVER = 1,
  LT_OMPT_SET_SOMETIMES = 3,
  LT_OMPT_SET_ALWAYS = 5,
};

enum {
  LT_OMPT_NATIVE_DATA_MOTION_EXPLICIT = 0x1,
  LT_OMPT_NATIVE_DATA_MOTION_IMPLICIT = 0x2,
  LT_OMPT_NATIVE_KERNEL_INVOCATION = 0x4,
  LT_OMPT_NATIVE_KERNEL_EXECUTION = 0x8,
};

enum { LT_OMPT_RECORD_OMPT = 1, LT_OMPT_RECORD_NATIVE = 2, LT_OMPT_RECORD_INVALID = 3 };
enum { LT_OMPT_RECORD_NATIVE_EVENT = 2 };
enum { LT_OMPT_ID_NONE = 0, LT_OMPT_HWID_NONE = 0, LT_OMPT_ADDR_NONE = -1 };

typedef union {
  uint64_t value;
  void *ptr;
} lt_ompt_data;

typedef struct {
  unsigned kind, endpoint;
  int device_num;
  uint64_t task_id, target_id;
  const void *codeptr_ra;
} lt_ompt_record_target;

typedef struct {
  uint64_t host_op_id;
  unsigned optype;
  void *src_addr;
  int src_device_num;
  void *dest_addr;
  int dest_device_num;
  size_t bytes;
  uint64_t end_time;
  const void *codeptr_ra;
} lt_ompt_record_target_data_op;

typedef struct {
  uint64_t target_id;
  unsigned nitems;
  void **host_addr, **device_addr;
  size_t *bytes;
  unsigned *mapping_flags;
  const void *codeptr_ra;
} lt_ompt_record_target_map;

typedef struct {
  uint64_t host_op_id;
  unsigned requested_num_teams, granted_num_teams;
  uint64_t end_time;
} lt_ompt_record_target_kernel;

typedef struct {
  unsigned rclass;
  const char *type;
  uint64_t start_time, end_time, hwid;
} lt_ompt_record_abstract;

// Lighter's native record. Its place in a buffer is that of any other, with a `type` of 0.
typedef struct {
  lt_ompt_record_abstract abstract;
  uint64_t host_op_id;
} lt_ompt_native;

typedef struct {
  unsigned type;
  uint64_t time, thread_id, target_id;
  union {
    lt_ompt_record_target target;
    lt_ompt_record_target_data_op target_data_op;
    lt_ompt_record_target_map target_map;
    lt_ompt_record_target_kernel target_kernel;
    lt_ompt_native native;
  } record;
} lt_ompt_record_ompt;

typedef void lt_ompt_function(void);

typedef void lt_ompt_callback_device_initialize(int device, const char *type, void *handle,
                                                lt_ompt_function *(*lookup)(const char *),
                                                const char *documentation);
typedef void lt_ompt_callback_device_finalize(int device);
typedef void lt_ompt_callback_device_load(int device, const char *file, int64_t offset_in_file,
                                          void *address_in_file, size_t size, void *on_host,
                                          void *on_device, uint64_t module);

typedef void lt_ompt_callback_target(unsigned kind, unsigned endpoint, int device,
                                     lt_ompt_data *task, uint64_t target, const void *caller);
typedef void lt_ompt_callback_target_emi(unsigned kind, unsigned endpoint, int device,
                                         lt_ompt_data *task, lt_ompt_data *target_task,
                                         lt_ompt_data *target, const void *caller);
typedef void lt_ompt_callback_target_data_op(uint64_t target, uint64_t operation, unsigned kind,
                                             void *from, int from_device, void *to, int to_device,
                                             size_t size, const void *caller);
typedef void lt_ompt_callback_target_data_op_emi(unsigned endpoint, lt_ompt_data *target_task,
                                                 lt_ompt_data *target, uint64_t *operation,
                                                 unsigned kind, void *from, int from_device,
                                                 void *to, int to_device, size_t size,
                                                 const void *caller);
typedef void lt_ompt_callback_target_submit(uint64_t target, uint64_t operation, unsigned teams);
typedef void lt_ompt_callback_target_submit_emi(unsigned endpoint, lt_ompt_data *target,
                                                uint64_t *operation, unsigned teams);

typedef void lt_ompt_callback_buffer_request(int device, void **buffer, size_t *size);
typedef void lt_ompt_callback_buffer_complete(int device, void *buffer, size_t size, uint64_t first,
                                              int is_owned);

#endif
