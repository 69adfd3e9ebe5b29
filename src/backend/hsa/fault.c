#include "backend/hsa/context.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

void lt_hsa_fault_record(lt_gpu_context *context, const char *format, ...) {
  char *text;
  va_list arguments;
  va_start(arguments, format);
  if (vasprintf(&text, format, arguments) < 0) text = NULL;
  va_end(arguments);
  const char *none = NULL;
  if (!atomic_compare_exchange_strong(&context->fault, &none, text ? text : "the GPU has failed"))
    free(text);
}

void lt_hsa_fault_in_queue(lt_hsa_result result, lt_hsa_ring *ring, void *context) {
  (void)ring;
  lt_gpu_context *owner = context;
  lt_hsa_fault_record(owner, "the GPU stopped a kernel: %s",
                      lt_hsa_library_explain(owner->hsa, result));
}

static const char *reason_of(uint32_t mask) {
  if (mask & (LT_HSA_AMD_MEMORY_FAULT_DRAMECC | LT_HSA_AMD_MEMORY_FAULT_SRAMECC))
    return "the memory has an error that ECC cannot correct";
  if (mask & LT_HSA_AMD_MEMORY_FAULT_PAGE_NOT_PRESENT) return "nothing is mapped there for it";
  if (mask & LT_HSA_AMD_MEMORY_FAULT_READ_ONLY) return "the page is read-only";
  if (mask & LT_HSA_AMD_MEMORY_FAULT_NX) return "the page is not executable";
  return "the driver gives no reason";
}

// An error leaves the event to the library, as it must for a GPU that only others have used.
static lt_hsa_result handle_event(const lt_hsa_event *event, void *argument) {
  const lt_hsa_system *system = argument;
  bool is_reset = event->event_type == LT_HSA_AMD_GPU_HW_EXCEPTION_EVENT;
  if (!is_reset && event->event_type != LT_HSA_AMD_GPU_MEMORY_FAULT_EVENT)
    return LT_HSA_STATUS_ERROR;
  for (size_t i = 0; i < system->gpus.count; i++) {
    lt_gpu_context *context = &system->contexts[i];
    if (context->agent.handle != event->memory_fault.agent.handle || !context->is_open) continue;
    if (is_reset)
      lt_hsa_fault_record(context, "the GPU was reset after a hang or a hardware error");
    else
      lt_hsa_fault_record(context, "the GPU had a memory fault at 0x%" PRIx64 ": %s",
                          event->memory_fault.virtual_address,
                          reason_of(event->memory_fault.fault_reason_mask));
    return LT_HSA_STATUS_SUCCESS;
  }
  return LT_HSA_STATUS_ERROR;
}

lt_status lt_hsa_fault_watch(const lt_hsa_system *system) {
  static bool is_watching;
  if (is_watching) return LT_OK;
  const lt_hsa_library *hsa = &system->library;
  LT_TRY(lt_hsa_check(hsa, hsa->amd_register_system_event_handler(handle_event, (void *)system),
                      "watch for the GPU's faults"));
  is_watching = true;
  return LT_OK;
}
