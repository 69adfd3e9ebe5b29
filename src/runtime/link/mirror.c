#include "runtime/link/mirror.h"

#include "runtime/link/globals.h"

static lt_status fetch(const lt_global *global, unsigned char *to, uintptr_t from, size_t size) {
  return lt_device_copy(global->load->device,
                        (lt_op){LT_OP_COPY_OUT, 0, (uintptr_t)to, from, size});
}

static lt_status send(const lt_global *global, uintptr_t to, const unsigned char *from,
                      size_t size) {
  return lt_device_copy(global->load->device, (lt_op){LT_OP_COPY_IN, 0, to, (uintptr_t)from, size});
}

lt_status lt_mirrors_create(lt_load *load) {
  LT_FOR_EACH(lt_global, global, load->globals) {
    if (!lt_global_is_away(global) || !global->device) continue;
    // With room for what is read from the copy, and from the home.
    global->mirrored = calloc(3, global->size);
    if (!global->mirrored) return lt_out_of_memory();
    LT_TRY(fetch(global, global->mirrored, global->device, global->size));
  }
  return LT_OK;
}

bool lt_mirrors_concern(const lt_load *load) {
  LT_FOR_EACH(const lt_global, global, load->globals)
    if (global->home && global->home->has_mirrors) return true;
  return false;
}

static bool mirrors_one_of(const lt_load *load, const lt_load *other) {
  LT_FOR_EACH(const lt_global, mirror, load->globals)
    LT_FOR_EACH(const lt_global, global, other->globals)
      if (mirror->mirrored && mirror->home == global->home) return true;
  return false;
}

lt_status lt_mirrors_check_call(const lt_load *caller, const lt_load *callee) {
  const lt_load *culprit = callee->why_mirrors ? callee : caller;
  if (caller == callee || !culprit->why_mirrors ||
      (culprit == caller && !mirrors_one_of(caller, callee)))
    return LT_OK;
  return lt_fail("its code calls %s, and the image of %s cannot share variables with another: %s",
                 lt_library_name(callee->library).text, lt_library_name(culprit->library).text,
                 lt_status_text(culprit->why_mirrors));
}

static lt_status fill(const lt_global *global) {
  unsigned char *known = global->mirrored, *fetched = known + global->size;
  LT_TRY(fetch(global, fetched, global->home->device, global->size));
  if (memcmp(known, fetched, global->size) == 0) return LT_OK;
  memcpy(known, fetched, global->size);
  return send(global, global->device, known, global->size);
}

// Only the bytes that changed, since a pointer or an update may have changed others at home.
static lt_status merge(const lt_global *global) {
  size_t first = 0, end = global->size;
  unsigned char *known = global->mirrored, *now = known + end, *merged = now + end;
  LT_TRY(fetch(global, now, global->device, end));
  while (first < end && known[first] == now[first]) first++;
  if (first == end) return LT_OK;
  while (known[end - 1] == now[end - 1]) end--;
  LT_TRY(fetch(global, merged + first, global->home->device + first, end - first));
  for (size_t i = first; i < end; i++)
    if (known[i] != now[i]) merged[i] = known[i] = now[i];
  return send(global, global->home->device + first, merged + first, end - first);
}

lt_status lt_mirrors_begin_turn(const lt_load *load) {
  pthread_mutex_lock(&load->device->turn);
  LT_FOR_EACH(const lt_global, global, load->globals)
    if (global->mirrored) LT_TRY(fill(global));
  return LT_OK;
}

lt_status lt_mirrors_end_turn(const lt_load *load, lt_status status) {
  LT_FOR_EACH(const lt_global, global, load->globals)
    if (global->mirrored && !status) status = merge(global);
  pthread_mutex_unlock(&load->device->turn);
  return status;
}
