#include "signals.h"

#include "machine.h"
#include "queues.h"
#include "work.h"

#include <stdlib.h>

// A look or two does not count as waiting, or a caller that skips met dependencies would never
// have any.
enum { POLLS_BEFORE_PROGRESS = 3 };

bool holds(hsa_signal_value_t value, hsa_signal_condition_t condition,
           hsa_signal_value_t compared) {
  switch (condition) {
  case HSA_SIGNAL_CONDITION_EQ: return value == compared;
  case HSA_SIGNAL_CONDITION_NE: return value != compared;
  case HSA_SIGNAL_CONDITION_LT: return value < compared;
  default: return value >= compared;
  }
}

static hsa_status_t create_signal(signal_state initial, uint32_t count,
                                  const hsa_agent_t *consumers, hsa_signal_t *signal) {
  REQUIRE(signal && (consumers || !count), INVALID_ARGUMENT, "a null pointer");
  uint32_t seen = 0;
  for (uint32_t i = 0; i < count; i++) {
    const agent *consumer = find_agent(consumers[i]);
    REQUIRE(consumer && !(seen >> consumer->index & 1), INVALID_ARGUMENT,
            "a consumer is unknown or listed twice");
    seen |= 1U << consumer->index;
  }
  signal_state *created = allocate(sizeof *created);
  *created = initial;
  signal->handle = open_handle(SIGNAL, created);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_signal_create(hsa_signal_value_t value, uint32_t count,
                               const hsa_agent_t *consumers, hsa_signal_t *signal) {
  ENTER(HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  return create_signal((signal_state){.value = value}, count, consumers, signal);
}

hsa_status_t hsa_amd_signal_create(hsa_signal_value_t value, uint32_t count,
                                   const hsa_agent_t *consumers, uint64_t attributes,
                                   hsa_signal_t *signal) {
  ENTER(HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  signal_state initial = {.value = value,
                          .is_for_gpus_only = attributes & HSA_AMD_SIGNAL_AMD_GPU_ONLY};
  return create_signal(initial, count, consumers, signal);
}

hsa_status_t hsa_signal_destroy(hsa_signal_t signal) {
  ENTER(HSA_STATUS_ERROR);
  signal_state *state = look_up(SIGNAL, signal.handle);
  REQUIRE(signal.handle, INVALID_ARGUMENT, "the handle is 0");
  REQUIRE(state && !state->doorbell_of, INVALID_SIGNAL, "no such signal");
  REQUIRE(!state->producers && !state->watchers, INVALID_SIGNAL, "unfinished work uses the signal");
  close_handle(SIGNAL, signal.handle);
  free(state);
  return HSA_STATUS_SUCCESS;
}

// These calls return no status, and the real ones would crash.
static signal_state *existing(hsa_signal_t signal) {
  signal_state *state = look_up(SIGNAL, signal.handle);
  if (state) return state;
  core_reject("an operation on a signal that does not exist");
  abort();
}

static void store(hsa_signal_t signal, hsa_signal_value_t value) {
  signal_state *state = existing(signal);
  if (state->doorbell_of) {
    ring_doorbell(state->doorbell_of, (uint64_t)value);
    return;
  }
  if (!state->value && value && state->watchers)
    core_reject("a signal is set again before the work that waits for it has seen 0");
  state->value = value;
  state->hides_writes = false;
}

static hsa_signal_value_t wait_for(hsa_signal_t signal, hsa_signal_condition_t condition,
                                   hsa_signal_value_t compared, uint64_t timeout) {
  uint64_t start = ticks();
  signal_state *state = existing(signal);
  if (state->doorbell_of) core_reject("a doorbell is read");
  if (!timeout && ++state->polls < POLLS_BEFORE_PROGRESS) return state->value;
  while (!holds(state->value, condition, compared)) {
    if (!advance_work(state->newest_producer)) {
      if (ticks() - start >= timeout) break;
      core_pause();
    }
    state = existing(signal);
  }
  state = existing(signal);
  if (state->hides_writes) core_reject("the host waits for a kernel that has no system release");
  return state->value;
}

#define SIGNAL_READERS(order)                                                                      \
  hsa_signal_value_t hsa_signal_load_##order(hsa_signal_t signal) {                                \
    ENTER_WITHOUT_STATUS();                                                                        \
    return wait_for(signal, HSA_SIGNAL_CONDITION_LT, 1, 0);                                        \
  }                                                                                                \
  hsa_signal_value_t hsa_signal_wait_##order(                                                      \
      hsa_signal_t signal, hsa_signal_condition_t condition, hsa_signal_value_t compared,          \
      uint64_t timeout, IGNORED hsa_wait_state_t hint) {                                           \
    ENTER_WITHOUT_STATUS();                                                                        \
    return wait_for(signal, condition, compared, timeout);                                         \
  }
SIGNAL_READERS(relaxed)
SIGNAL_READERS(scacquire)

#define SIGNAL_WRITER(name, result)                                                                \
  void hsa_signal_##name(hsa_signal_t signal, hsa_signal_value_t value) {                          \
    ENTER_WITHOUT_STATUS();                                                                        \
    store(signal, result);                                                                         \
  }
SIGNAL_WRITER(store_relaxed, value)
SIGNAL_WRITER(store_screlease, value)
SIGNAL_WRITER(silent_store_relaxed, value)
SIGNAL_WRITER(silent_store_screlease, value)
SIGNAL_WRITER(add_relaxed, existing(signal)->value + value)
SIGNAL_WRITER(add_screlease, existing(signal)->value + value)
SIGNAL_WRITER(subtract_relaxed, existing(signal)->value - value)
SIGNAL_WRITER(subtract_screlease, existing(signal)->value - value)
