#include "backend/host_calls.h"

#include "base/object.h"

#include <stdlib.h>

lt_host_call_handler *_Atomic lt_host_call_handlers;

lt_status lt_host_calls_register(lt_host_call_function *function) {
  lt_object object;
  if (lt_object_containing((uintptr_t)function, &object)) lt_object_pin(&object);
  lt_host_call_handler *added = calloc(1, sizeof *added), *known = NULL;
  if (!added) return lt_out_of_memory();
  added->function = function;
  for (lt_host_call_handler *_Atomic *link = &lt_host_call_handlers;
       !atomic_compare_exchange_strong(link, &known, added); link = &known->next, known = NULL) {
    if (known->function != function) continue;
    free(added);
    break;
  }
  return LT_OK;
}
