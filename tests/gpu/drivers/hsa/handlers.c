// Functions that the runtime calls once a signal meets a condition.
#include "work.h"

typedef struct {
  work base;
  hsa_amd_signal_handler function;
  void *argument;
} handler;

static outcome call_handler(work *base) {
  handler *self = (handler *)base;
  return self->function(base->awaited[0]->value, self->argument) ? GOES_ON : FINISHED;
}

hsa_status_t hsa_amd_signal_async_handler(hsa_signal_t signal, hsa_signal_condition_t condition,
                                          hsa_signal_value_t value, hsa_amd_signal_handler function,
                                          void *argument) {
  ENTER(HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  const signal_state *state = look_up(SIGNAL, signal.handle);
  REQUIRE(state && !state->is_for_gpus_only, INVALID_SIGNAL, "no such signal that can interrupt");
  REQUIRE(function, INVALID_ARGUMENT, "no handler");
  handler *added = allocate(sizeof *added);
  *added = (handler){
      {.run = call_handler, .condition = condition, .compared = value}, function, argument};
  submit_work(&added->base, 1, &signal, (hsa_signal_t){0});
  return HSA_STATUS_SUCCESS;
}
