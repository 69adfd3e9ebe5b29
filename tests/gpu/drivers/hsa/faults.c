#include "faults.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

// The header allows one, but ROCm's runtime keeps a list, and HIP and OpenMP both register.
enum { MOST_HANDLERS = 8 };

typedef struct {
  hsa_amd_system_event_callback_t functions[MOST_HANDLERS];
  void *data[MOST_HANDLERS];
  size_t count;
} handler_list;

typedef struct {
  queue_callback callback;
  hsa_queue_t *source; // null for a memory fault
  hsa_status_t status;
  hsa_amd_event_t event;
  handler_list handlers;
} fault;

static handler_list handlers;
static bool has_reported_memory_fault; // ROCm's runtime then stops listening, for every GPU

hsa_status_t hsa_amd_register_system_event_handler(hsa_amd_system_event_callback_t function,
                                                   void *data) {
  ENTER(HSA_STATUS_ERROR);
  REQUIRE(function, INVALID_ARGUMENT, "no callback");
  if (handlers.count == MOST_HANDLERS) return HSA_STATUS_ERROR;
  handlers.functions[handlers.count] = function;
  handlers.data[handlers.count++] = data;
  return HSA_STATUS_SUCCESS;
}

void forget_event_handlers(void) {
  handlers.count = 0;
  has_reported_memory_fault = false;
}

static void *deliver(void *argument) {
  fault raised = *(fault *)argument;
  free(argument);
  bool is_taken = raised.callback.function != NULL;
  if (is_taken) raised.callback.function(raised.status, raised.source, raised.callback.data);
  for (size_t i = 0; i < raised.handlers.count; i++)
    is_taken |= !raised.handlers.functions[i](&raised.event, raised.handlers.data[i]);
  if (is_taken) return NULL;
  fprintf(stderr, "stand-in: nobody took the %s\n",
          raised.source ? "queue's error" : "memory fault");
  abort();
}

static void raise_fault(fault raised) {
  fault *copy = allocate(sizeof *copy);
  *copy = raised;
  pthread_t thread;
  if (pthread_create(&thread, NULL, deliver, copy)) abort();
  pthread_detach(thread);
}

void raise_queue_error(queue *source, hsa_status_t status) {
  raise_fault((fault){.callback = source->callback, .source = &source->shown, .status = status});
}

void raise_memory_fault(const agent *gpu, uintptr_t address) {
  if (has_reported_memory_fault) return;
  has_reported_memory_fault = true;
  hsa_amd_event_t event = {
      .event_type = HSA_AMD_GPU_MEMORY_FAULT_EVENT,
      .memory_fault = {handle_of(gpu), address, HSA_AMD_MEMORY_FAULT_PAGE_NOT_PRESENT}};
  raise_fault((fault){.event = event, .handlers = handlers});
}
