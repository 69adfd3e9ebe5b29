#include "runtime/link/needs.h"

static uint64_t walks;

void lt_needs_enlist(lt_load *load) {
  if (!load->is_linked) lt_list_append(&load->device->linked, &load->in_linked);
  load->is_linked = true;
}

lt_status lt_needs_add(lt_load *load, lt_load *other, bool is_called) {
  LT_FOR_EACH(lt_needed_load, need, load->needs) {
    if (need->load != other) continue;
    need->is_called |= is_called;
    return LT_OK;
  }
  if (!LT_VECTOR_RESERVE(load->needs, 1)) return lt_out_of_memory();
  LT_VECTOR_NEXT(load->needs) = (lt_needed_load){other, is_called};
  lt_needs_enlist(load);
  return LT_OK;
}

void lt_needs_drop(lt_load *load) {
  if (load->is_linked) lt_list_remove(&load->device->linked, &load->in_linked);
  load->is_linked = false;
  LT_VECTOR_FREE(load->needs);
}

static lt_status check_from(const lt_load *caller, lt_load *callee,
                            lt_status (*check)(const lt_load *, const lt_load *)) {
  if (callee->visit == walks) return LT_OK;
  callee->visit = walks;
  LT_TRY(check(caller, callee));
  LT_FOR_EACH(const lt_needed_load, need, callee->needs)
    if (need->is_called) LT_TRY(check_from(caller, need->load, check));
  return LT_OK;
}

lt_status lt_needs_check_callees(lt_load *load,
                                 lt_status (*check)(const lt_load *, const lt_load *)) {
  walks++;
  return check_from(load, load, check);
}

static void mark_needs(const lt_load *load) {
  LT_FOR_EACH(const lt_needed_load, need, load->needs) {
    if (!need->load->is_retired || need->load->visit == walks) continue;
    need->load->visit = walks;
    mark_needs(need->load);
  }
}

// Libraries may call each other, so counting would not do.
lt_load *lt_needs_take_unneeded(lt_device *device) {
  lt_load *unneeded = NULL, **last = &unneeded;
  if (!device->retired) return NULL;
  walks++;
  LT_FOR_EACH_LINKED(load, device)
  if (!load->is_retired) mark_needs(load);
  for (lt_load **link = &device->retired, *load; (load = *link);) {
    if (load->visit == walks) {
      link = &load->next;
      continue;
    }
    *link = load->next;
    // What its destructors need has to stay until they have run.
    load->is_retired = false;
    load->next = NULL;
    *last = load;
    last = &load->next;
  }
  return unneeded;
}
