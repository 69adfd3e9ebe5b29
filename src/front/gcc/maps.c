#include "front/gcc/maps.h"

#include "base/object.h"
#include "base/stack.h"

enum { MOST_PARAMETERS = 65536, MOST_ITEMS_PER_MAP = 2, DIRECTION = LT_GCC_TO | LT_GCC_FROM };
_Static_assert((int)LT_GCC_TO == (int)LT_ITEM_TO && (int)LT_GCC_FROM == (int)LT_ITEM_FROM,
               "directions need no translation");

typedef struct {
  const lt_gcc_call *call;
  const lt_gcc_maps *maps;
  lt_plan *plan;
  uint32_t parameter;  // the flag, in a target construct
  uint32_t dialect;    // flags of every item but a pointer
  uint32_t counting;   // and of those that count
  bool has_descriptor; // so far
  size_t members_end;  // of the latest struct
} reader;

static uintptr_t address_at(const lt_gcc_maps *maps, size_t index) {
  return (uintptr_t)maps->addresses[index];
}

static lt_item item_at(const reader *read, size_t index, uint32_t flags) {
  uintptr_t address = address_at(read->maps, index);
  return (lt_item){.base = address,
                   .begin = address,
                   .size = read->maps->sizes[index],
                   .name = read->call->names ? read->call->names[index] : NULL,
                   .flags = flags | read->dialect};
}

static void add_value(const reader *read, size_t index) {
  lt_item value = item_at(read, index, LT_ITEM_LITERAL | LT_ITEM_PARAMETER);
  value.size = sizeof(void *);
  if (read->parameter) lt_plan_add(read->plan, value);
}

// An absent argument and an unallocated array have a null address.
static void add_storage(const reader *read, size_t index, uint32_t flags) {
  if (!(flags & LT_ITEM_ROLES)) flags |= read->counting;
  // An empty array is never put on the device.
  if (read->call->is_openacc && !read->maps->sizes[index])
    flags &= ~(uint32_t)(LT_ITEM_PRESENT | LT_ITEM_TALLIED);
  if (address_at(read->maps, index))
    lt_plan_add(read->plan, item_at(read, index, flags | read->parameter));
  else add_value(read, index);
}

// It is counted and translated if it is present, and else left as it is.
static void add_reference(const reader *read, size_t index, uint32_t flags) {
  lt_item item = item_at(read, index, flags | read->parameter);
  item.size = 0;
  if (!(flags & LT_ITEM_ROLES)) item.flags |= read->counting & LT_ITEM_HOLD;
  lt_plan_add(read->plan, item);
}

static bool is_detachment(unsigned kind) {
  return kind == LT_GCC_DETACH || kind == LT_GCC_FINAL_DETACH;
}

static uintptr_t value_of_pointer(const lt_gcc_maps *maps, size_t index) {
  uintptr_t value = 0;
  if (maps->addresses[index]) memcpy(&value, maps->addresses[index], sizeof value);
  return value;
}

// As a reference to a pointer is, which follows it directly.
static bool is_pointed_at(const lt_gcc_maps *maps, size_t index) {
  return index + 1 < maps->count && lt_gcc_is_pointer(lt_gcc_kind(maps, index + 1)) &&
         value_of_pointer(maps, index + 1) + maps->sizes[index + 1] == address_at(maps, index);
}

bool lt_gcc_maps_is_reached_indirectly(const lt_gcc_maps *maps, size_t index) {
  unsigned next = index + 1 < maps->count ? lt_gcc_kind(maps, index + 1) : LT_GCC_ALLOC;
  return next == LT_GCC_DESCRIPTOR || (next == LT_GCC_POINTER && is_pointed_at(maps, index));
}

// So that p finds p[4:2] later. A kernel is given the section's own address.
static void note_base(const reader *read, uintptr_t pointer, uintptr_t target) {
  lt_plan *plan = read->plan;
  for (size_t back = 1; !read->parameter && back <= LT_MIN(plan->items.count, 3); back++) {
    lt_item *item = &plan->items.at[plan->items.count - back];
    if (!(item->flags & LT_ITEM_ROLES) && item->begin == target && pointer && pointer < target)
      item->base = pointer;
  }
}

// The size of the descriptor that starts with this pointer, or 0. It is nearly always just before.
static size_t descriptor_size(const reader *read, size_t index) {
  for (size_t other = index; read->has_descriptor && other-- > 0;)
    if (lt_gcc_kind(read->maps, other) == LT_GCC_DESCRIPTOR &&
        address_at(read->maps, other) == address_at(read->maps, index))
      return read->maps->sizes[other];
  return 0;
}

// For s.p[0:n], GCC also lists s.p itself. `finalize` is not meant for the struct that has it.
static bool is_detached(const reader *read, size_t index) {
  for (size_t other = 0; read->call->is_openacc && other < read->maps->count; other++)
    if (is_detachment(lt_gcc_kind(read->maps, other)) &&
        address_at(read->maps, other) == address_at(read->maps, index))
      return true;
  return false;
}

static void add_detachment(const reader *read, size_t index) {
  uint32_t flags = LT_ITEM_ATTACH | LT_ITEM_TALLIED;
  if (lt_gcc_kind(read->maps, index) == LT_GCC_FINAL_DETACH) flags |= LT_ITEM_DELETE;
  lt_plan_add(
      read->plan,
      (lt_item){.base = address_at(read->maps, index), .size = sizeof(void *), .flags = flags});
}

static void add_pointer(const reader *read, size_t index) {
  const lt_gcc_maps *maps = read->maps;
  unsigned kind = lt_gcc_kind(maps, index);
  if (read->call->is_openacc && is_detachment(kind)) add_detachment(read, index);
  if (!lt_plan_is_entry(read->plan)) return;
  uintptr_t holder = address_at(maps, index), value = value_of_pointer(maps, index);
  if (!holder) {
    add_value(read, index);
    return;
  }
  lt_item attachment = {.base = holder,
                        .begin = value ? value + maps->sizes[index] : 0,
                        .size = sizeof(void *),
                        .flags = LT_ITEM_ATTACH | LT_ITEM_REFRESH};
  size_t described = descriptor_size(read, index);
  if (described) attachment.size = described;
  if (read->call->is_openacc && (kind == LT_GCC_ATTACH || kind == LT_GCC_ATTACH_TO_EMPTY))
    attachment.flags |= LT_ITEM_TALLIED;
  if (kind == LT_GCC_ALWAYS_POINTER) attachment.flags |= LT_ITEM_ALWAYS;
  note_base(read, value, attachment.begin);
  lt_plan_add(read->plan, attachment);
  if (!read->parameter) return;
  if (kind != LT_GCC_POINTER && kind != LT_GCC_POINTER_TO_EMPTY) {
    add_value(read, index);
  } else if (described || index < read->members_end) {
    add_reference(read, index, 0);
  } else if (is_pointed_at(maps, index)) {
    lt_item storage = item_at(read, index, LT_ITEM_PARAMETER | LT_ITEM_DESCRIBES);
    storage.size = sizeof(void *);
    lt_plan_add(read->plan, storage);
  } else {
    // The variable tends to be a temporary, whose place on the stack is soon another's.
    attachment.flags = LT_ITEM_ATTACH | LT_ITEM_PRIVATE | LT_ITEM_PARAMETER;
    lt_plan_add(read->plan, attachment);
  }
}

// Each target construct brings its own, so `enter data` need not leave one from the stack behind,
// where the next procedure's variables would overlap it.
static void add_descriptor(reader *read, size_t index) {
  const lt_gcc_call *call = read->call;
  read->has_descriptor = true;
  // GCC 12 lists a component's after the members of its struct, and then attaches it.
  bool is_member =
      index < read->members_end || (call->is_openacc && index + 1 < read->maps->count &&
                                    lt_gcc_kind(read->maps, index + 1) == LT_GCC_ATTACH);
  bool is_passing = call->kind == LT_CONSTRUCT_ENTER && !call->is_region && !is_member &&
                    lt_stack_holds(address_at(read->maps, index));
  if (is_passing || call->kind == LT_CONSTRUCT_UPDATE) return;
  add_storage(read, index, LT_ITEM_DESCRIBES | (lt_plan_is_entry(read->plan) ? LT_ITEM_TO : 0));
}

static lt_status add_struct(reader *read, size_t index) {
  const lt_gcc_maps *maps = read->maps;
  if (maps->sizes[index] >= maps->count - index) return lt_fail("its list of maps is damaged");
  read->members_end = index + 1 + maps->sizes[index];
  if (!lt_plan_is_entry(read->plan)) return LT_OK;
  uintptr_t begin = UINTPTR_MAX, end = 0;
  for (size_t member = index + 1; member < read->members_end; member++) {
    size_t size =
        lt_gcc_is_pointer(lt_gcc_kind(maps, member)) ? sizeof(void *) : maps->sizes[member];
    if (!size || !address_at(maps, member)) continue;
    begin = LT_MIN(begin, address_at(maps, member));
    end = LT_MAX(end, address_at(maps, member) + size);
  }
  lt_item whole =
      item_at(read, index, LT_ITEM_ENCLOSES | read->parameter | (read->counting & LT_ITEM_HOLD));
  whole.size = end ? end - begin : 0;
  if (end) whole.begin = begin;
  lt_plan_add(read->plan, whole);
  return LT_OK;
}

static lt_status add_data(const reader *read, size_t index, unsigned kind) {
  uint32_t flags = kind & DIRECTION;
  switch (kind & ~(unsigned)DIRECTION) {
  case LT_GCC_ALLOC: break;
  case LT_GCC_ALWAYS: flags |= LT_ITEM_ALWAYS; break;
  case LT_GCC_IMPLICIT: flags |= LT_ITEM_IMPLICIT; break;
  case LT_GCC_ALWAYS_PRESENT: flags |= LT_ITEM_ALWAYS | LT_ITEM_PRESENT; break;
  case LT_GCC_FORCE:
    if (read->plan->kind == LT_CONSTRUCT_UPDATE) flags |= LT_ITEM_PRESENT;
    else if (read->plan->kind == LT_CONSTRUCT_EXIT) flags |= LT_ITEM_DELETE;
    break;
  default: return lt_fail("it has a map of the kind %#x, which GCC 12 to 15 do not make", kind);
  }
  // A constant that was passed as a Fortran argument is mapped like any variable.
  if ((flags & LT_ITEM_FROM) && lt_address_is_constant(address_at(read->maps, index)))
    flags &= ~(uint32_t)LT_ITEM_FROM;
  add_storage(read, index, flags);
  return LT_OK;
}

static void add_query(const reader *read, size_t index) {
  uint32_t flags = LT_ITEM_QUERY | (read->parameter ? 0 : LT_ITEM_RETURNED);
  if (read->call->is_openacc && lt_gcc_kind(read->maps, index) == LT_GCC_USE_DEVICE &&
      address_at(read->maps, index))
    flags |= LT_ITEM_PRESENT;
  add_reference(read, index, flags);
}

static lt_status add_map(reader *read, size_t index) {
  unsigned kind = lt_gcc_kind(read->maps, index);
  if (lt_gcc_is_pointer(kind)) {
    add_pointer(read, index);
    return LT_OK;
  }
  switch (kind) {
  case LT_GCC_STRUCT:
  case LT_GCC_UNORDERED_STRUCT: return add_struct(read, index);
  case LT_GCC_DESCRIPTOR: add_descriptor(read, index); break;
  case LT_GCC_PRESENT:
    // In `declare`, nothing would take a count back.
    if (read->call->is_declared) add_reference(read, index, LT_ITEM_QUERY | LT_ITEM_PRESENT);
    else add_storage(read, index, LT_ITEM_PRESENT);
    break;
  case LT_GCC_DELETE:
    add_storage(read, index, is_detached(read, index) ? 0 : LT_ITEM_DELETE);
    break;
  case LT_GCC_RELEASE: add_storage(read, index, 0); break;
  // GCC makes no call at its end, so it must not be held.
  case LT_GCC_DEVICE_RESIDENT:
    lt_plan_add(read->plan, item_at(read, index, read->parameter));
    break;
  case LT_GCC_FIRSTPRIVATE: add_storage(read, index, LT_ITEM_PRIVATE | LT_ITEM_TO); break;
  case LT_GCC_VALUE: add_value(read, index); break;
  case LT_GCC_DEVICE_POINTER:
    if (lt_gcc_maps_is_reached_indirectly(read->maps, index)) add_value(read, index);
    else if (read->parameter) add_storage(read, index, LT_ITEM_PRIVATE | LT_ITEM_TO);
    break;
  case LT_GCC_EMPTY:
  case LT_GCC_IF_PRESENT: add_reference(read, index, 0); break;
  case LT_GCC_DELETE_EMPTY: add_reference(read, index, LT_ITEM_DELETE); break;
  case LT_GCC_USE_DEVICE:
  case LT_GCC_USE_DEVICE_IF_PRESENT: add_query(read, index); break;
  default: return add_data(read, index, kind);
  }
  return LT_OK;
}

lt_status lt_gcc_maps_read(const lt_gcc_call *call, lt_plan *plan) {
  const lt_gcc_maps *maps = &call->maps;
  reader read = {call, maps, plan, .parameter = call->kernel ? LT_ITEM_PARAMETER : 0};
  if (call->is_openacc) {
    read.dialect = LT_ITEM_OPENACC;
    if (call->is_region || call->is_declared) read.counting = LT_ITEM_HOLD;
    else if (!call->kernel) read.counting = LT_ITEM_TALLIED;
  }
  if (maps->count > (call->kernel ? MOST_PARAMETERS : LT_MAX_ITEMS / MOST_ITEMS_PER_MAP))
    return lt_fail("it has %zu maps, which is more than the limit", maps->count);
  if (!LT_VECTOR_RESERVE(plan->items, MOST_ITEMS_PER_MAP * maps->count)) return lt_out_of_memory();
  for (size_t i = 0; i < maps->count; i++) LT_TRY(add_map(&read, i));
  return LT_OK;
}

void lt_gcc_maps_return(const lt_gcc_call *call, const lt_plan *plan) {
  size_t index = 0;
  LT_FOR_EACH(const lt_item, item, plan->items) {
    if (!(item->flags & LT_ITEM_RETURNED)) continue;
    while (lt_gcc_kind(&call->maps, index) != LT_GCC_USE_DEVICE &&
           lt_gcc_kind(&call->maps, index) != LT_GCC_USE_DEVICE_IF_PRESENT)
      index++;
    call->maps.addresses[index++] = (void *)item->base;
  }
}

// What was not present at the start has not been counted.
bool lt_gcc_item_at_end(lt_item *item) {
  item->flags &= ~(uint32_t)LT_ITEM_PRESENT;
  if (!lt_item_has_counted_attachment(item))
    return !(item->flags & LT_ITEM_ROLES) && item->touch != LT_NO_TOUCH;
  item->size = sizeof(void *); // the rest of a descriptor is as it was
  return true;
}
