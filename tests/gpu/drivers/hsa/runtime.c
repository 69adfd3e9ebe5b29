#include "runtime.h"

#include "faults.h"
#include "machine.h"

#include <stdlib.h>
#include <time.h>

typedef struct {
  handle_kind kind;
  uint32_t generation, next_closed;
  void *object;
} handle_entry;

// A handle is its entry's generation above this plus its index.
enum { FIRST_HANDLE = 0x48000000, GENERATION_SHIFT = 32 };

static const char *const kind_names[] = {"signal",      "queue",      "code object reader",
                                         "code object", "executable", "symbol"};
static handle_entry *handles;
static uint32_t handle_count, handle_capacity, last_closed = UINT32_MAX;
static unsigned users;

void *allocate(size_t size) {
  void *memory = calloc(1, size);
  if (!memory) abort();
  return memory;
}

static uint32_t add_entry(void) {
  if (handle_count == handle_capacity) {
    handle_capacity = 2 * handle_capacity + 256;
    handle_entry *grown = realloc(handles, handle_capacity * sizeof *handles);
    if (!grown) abort();
    handles = grown;
  }
  handles[handle_count].generation = 0;
  return handle_count++;
}

uint64_t open_handle(handle_kind kind, void *object) {
  uint32_t index = last_closed == UINT32_MAX ? add_entry() : last_closed;
  if (index == last_closed) last_closed = handles[index].next_closed;
  if (kind != SYMBOL) core_count(kind_names[kind], 1);
  handles[index].kind = kind;
  handles[index].object = object;
  return (uint64_t)handles[index].generation << GENERATION_SHIFT | (FIRST_HANDLE + index);
}

void close_handle(handle_kind kind, uint64_t handle) {
  uint32_t index = (uint32_t)handle - FIRST_HANDLE;
  if (kind != SYMBOL) core_count(kind_names[kind], -1);
  handles[index] = (handle_entry){kind, handles[index].generation + 1, last_closed, NULL};
  last_closed = index;
}

void *look_up(handle_kind kind, uint64_t handle) {
  uint32_t index = (uint32_t)handle - FIRST_HANDLE;
  bool is_open = index < handle_count && handles[index].kind == kind &&
                 handles[index].generation == handle >> GENERATION_SHIFT;
  return is_open ? handles[index].object : NULL;
}

bool is_chosen(const char *variable, unsigned *count) {
  const char *chosen = getenv(variable);
  return ++*count == (chosen ? strtoul(chosen, NULL, 10) : 0);
}

uint64_t ticks(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * TICKS_PER_SECOND + (uint64_t)now.tv_nsec;
}

// The real one has static objects, of which some are made as it loads and some in hsa_init.
static _Atomic bool has_ended;

static void destroy_statics(void) { has_ended = true; }

__attribute__((constructor)) static void make_statics(void) { atexit(destroy_statics); }

bool is_initialized(void) {
  if (has_ended) core_reject("the runtime's static objects have been destroyed");
  else if (!users) core_reject("the runtime is not initialized");
  return users && !has_ended;
}

hsa_status_t hsa_init(void) {
  CORE_CALL(HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  // The real one answers so where the kernel's driver is missing.
  if (has_ended || !describe_machine()) return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  if (!users++) make_statics();
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_shut_down(void) {
  if (has_ended) return HSA_STATUS_SUCCESS;
  ENTER(HSA_STATUS_ERROR);
  if (!--users) forget_event_handlers();
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_system_get_info(hsa_system_info_t attribute, void *value) {
  ENTER(HSA_STATUS_ERROR);
  REQUIRE(value, INVALID_ARGUMENT, "no place for the value");
  switch (attribute) {
  case HSA_SYSTEM_INFO_VERSION_MAJOR:
  case HSA_SYSTEM_INFO_VERSION_MINOR: ANSWER(uint16_t, 1);
  case HSA_SYSTEM_INFO_TIMESTAMP: ANSWER(uint64_t, ticks());
  case HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY: ANSWER(uint64_t, TICKS_PER_SECOND);
  case HSA_SYSTEM_INFO_SIGNAL_MAX_WAIT: ANSWER(uint64_t, UINT64_MAX);
  case HSA_SYSTEM_INFO_ENDIANNESS: ANSWER(hsa_endianness_t, HSA_ENDIANNESS_LITTLE);
  case HSA_SYSTEM_INFO_MACHINE_MODEL: ANSWER(hsa_machine_model_t, HSA_MACHINE_MODEL_LARGE);
  case HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED: ANSWER(bool, true);
  case HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT: ANSWER(bool, every_gpu_has_xnack());
  default: return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
}

#define NAMED(status) {HSA_STATUS_##status, "HSA_STATUS_" #status}
static const struct {
  int status;
  const char *name;
} statuses[] = {NAMED(SUCCESS),
                NAMED(INFO_BREAK),
                NAMED(ERROR),
                NAMED(ERROR_INVALID_ARGUMENT),
                NAMED(ERROR_INVALID_QUEUE_CREATION),
                NAMED(ERROR_INVALID_ALLOCATION),
                NAMED(ERROR_INVALID_AGENT),
                NAMED(ERROR_INVALID_SIGNAL),
                NAMED(ERROR_INVALID_QUEUE),
                NAMED(ERROR_OUT_OF_RESOURCES),
                NAMED(ERROR_INVALID_PACKET_FORMAT),
                NAMED(ERROR_NOT_INITIALIZED),
                NAMED(ERROR_INCOMPATIBLE_ARGUMENTS),
                NAMED(ERROR_INVALID_ISA),
                NAMED(ERROR_INVALID_CODE_OBJECT),
                NAMED(ERROR_INVALID_EXECUTABLE),
                NAMED(ERROR_FROZEN_EXECUTABLE),
                NAMED(ERROR_INVALID_SYMBOL_NAME),
                NAMED(ERROR_VARIABLE_UNDEFINED),
                NAMED(ERROR_EXCEPTION),
                NAMED(ERROR_INVALID_EXECUTABLE_SYMBOL),
                NAMED(ERROR_INVALID_CODE_OBJECT_READER),
                NAMED(ERROR_INVALID_MEMORY_POOL)};

hsa_status_t hsa_status_string(hsa_status_t status, const char **status_string) {
  CORE_CALL(HSA_STATUS_ERROR);
  REQUIRE(status_string, INVALID_ARGUMENT, "no place for the text");
  for (size_t i = 0; i < sizeof statuses / sizeof *statuses; i++) {
    if (statuses[i].status != (int)status) continue;
    *status_string = statuses[i].name;
    return HSA_STATUS_SUCCESS;
  }
  return HSA_STATUS_ERROR_INVALID_ARGUMENT;
}
