#include "front/gcc/statics.h"

#include "base/log.h"
#include "map/permanent.h"
#include "runtime/dispatch.h"
#include "runtime/twin.h"

#define NO_TABLE "the program has no table of its declare target variables"

static bool seems_resident(lt_twin_static found) {
  return found.naming == LT_NAMED && found.use && !found.use->is_link;
}

static bool is_mapped(lt_device *device, uintptr_t host) {
  uintptr_t unused;
  return lt_map_look_up(&device->table, host, &unused);
}

static bool is_mapped_by(const lt_plan *plan, uintptr_t host) {
  LT_FOR_EACH(const lt_item, item, plan->items)
    if (lt_plan_is_entry(plan) && !(item->flags & (LT_ITEM_ROLES | LT_ITEM_PRESENT)) &&
        host - item->begin < item->size)
      return true;
  return false;
}

static lt_status need_present(lt_device *device, const lt_gcc_call *call, const lt_item *item,
                              lt_twin_static found) {
  static const char topic;
  if (found.naming && !found.host.size)
    return lt_fail(
        "a construct uses a static variable that is not mapped, and that kernels may name; "
        "the program has neither symbols nor a table of such variables, so link it "
        "without -s and do not strip it");
  if (found.naming) lt_twin_make_present(device, found);
  // Such a variable may still be reached through an argument.
  else if (found.host.size && (item->flags & (LT_ITEM_FROM | LT_ITEM_PRESENT)))
    lt_log_warning(call->site, &topic,
                   lt_fail("'%s' is not mapped, and no kernel names it; " NO_TABLE
                           ", so if it is one, map it with '%senter data' too",
                           found.name, call->is_openacc ? "acc " : "target "));
  return LT_OK;
}

// As a Fortran procedure's argument is.
static bool is_pointed_at(const lt_plan *plan, uintptr_t host) {
  LT_FOR_EACH(const lt_item, item, plan->items)
    if ((item->flags & LT_ITEM_ATTACH) && item->begin == host) return true;
  return false;
}

// GCC leaves a whole variable out of the list if it is always present, but not what a pointer has.
static void note_whole_map(lt_device *device, const lt_gcc_call *call, lt_twin_static found) {
  static const char topic;
  found.use->is_link = true;
  if (!found.use->was_made_present) return;
  if (found.naming != LT_NAMED) lt_twin_make_absent(device, found);
  else if (!call->is_openacc)
    lt_log_warning(
        NULL, &topic,
        lt_fail("a map does not copy '%s', which is wrong if it is declare target link; " NO_TABLE
                " to tell by, so write 'always' in that map, or use 'target update' instead",
                found.name));
}

static void note_map(lt_device *device, const lt_gcc_call *call, const lt_plan *plan,
                     const lt_item *item, lt_twin_static found) {
  static const char topic;
  if (!found.use || (item->flags & (LT_ITEM_ALWAYS | LT_ITEM_DESCRIBES | LT_ITEM_ENCLOSES))) return;
  if (item->size == found.host.size) {
    if (!is_pointed_at(plan, item->begin)) note_whole_map(device, call, found);
  } else if (seems_resident(found) && (item->flags & (LT_ITEM_TO | LT_ITEM_FROM)) &&
             !call->is_openacc && !is_mapped(device, item->begin))
    lt_log_warning(
        NULL, &topic,
        lt_fail(
            "a map copies part of '%s', which is right only if it is declare target link; " NO_TABLE
            " to tell by, so write 'always' in that map, or use 'target "
            "update' instead",
            found.name));
}

lt_status lt_gcc_statics_prepare(lt_device *device, const lt_gcc_call *call, lt_plan *plan) {
  LT_FOR_EACH(lt_item, item, plan->items) {
    lt_twin_static found;
    uintptr_t host = item->flags & LT_ITEM_ATTACH ? item->base : item->begin;
    if ((item->flags & (LT_ITEM_PRIVATE | LT_ITEM_LITERAL)) ||
        !lt_twin_find_static(device, host, &found))
      continue;
    // Kernels would not see the host's.
    if (found.naming) item->flags |= LT_ITEM_APART, plan->item_flags |= LT_ITEM_APART;
    if (found.is_listed || plan->kind == LT_CONSTRUCT_EXIT) continue;
    bool is_use = plan->kind == LT_CONSTRUCT_UPDATE ||
                  (item->flags & (LT_ITEM_PRESENT | LT_ITEM_ATTACH)) ||
                  (!item->size && seems_resident(found));
    if (!is_use) note_map(device, call, plan, item, found);
    else if (!is_mapped(device, host) && !is_mapped_by(plan, host))
      LT_TRY(need_present(device, call, item, found));
  }
  return LT_OK;
}

void *lt_gcc_statics_address(const void *host, int number) {
  lt_twin_static found;
  lt_device *device =
      number >= 0 && number < lt_devices.count ? lt_devices.slots[number].opened : NULL;
  return device && lt_twin_find_static(device, (uintptr_t)host, &found) && seems_resident(found)
             ? (char *)host + found.offset
             : NULL;
}
