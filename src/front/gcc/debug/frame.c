#include "front/gcc/debug/frame.h"

#include "base/object.h"

#include <sys/uio.h>
#include <unistd.h>
#include <unwind.h>

bool lt_debug_read_word(uintptr_t address, uintptr_t *word) {
  struct iovec to = {word, sizeof *word}, from = {(void *)address, sizeof *word};
  return address && process_vm_readv(getpid(), &to, 1, &from, 1, 0) == sizeof *word;
}

// The unwinder gives a frame the CFA of the one that it called, which is its own stack pointer.
static _Unwind_Reason_Code look_at_frame(struct _Unwind_Context *context, void *argument) {
  enum { RBX = 3, RBP = 6, RSP = 7, R12 = 12, R13, R14, R15 };
  static const int preserved[] = {RBX, RBP, R12, R13, R14, R15};
  lt_debug_frame *frame = argument;
  if (frame->known_registers) {
    frame->cfa = _Unwind_GetCFA(context);
    return _URC_END_OF_STACK;
  }
  if (_Unwind_GetIP(context) != frame->bias + frame->pc + 1) return _URC_NO_REASON;
  frame->registers[RSP] = _Unwind_GetCFA(context);
  frame->known_registers = 1U << RSP;
  for (size_t i = 0; i < LT_COUNT_OF(preserved); i++) {
    frame->registers[preserved[i]] = _Unwind_GetGR(context, preserved[i]);
    frame->known_registers |= 1U << preserved[i];
  }
  return _URC_NO_REASON;
}

lt_debug_frame lt_debug_frame_of(const void *return_address, uintptr_t bias) {
  lt_debug_frame frame = {.bias = bias, .pc = (uintptr_t)return_address - 1 - bias};
  lt_mutex_lock(&lt_object_walk_lock); // before glibc 2.35, unwinding walks the loader's list
  _Unwind_Backtrace(look_at_frame, &frame);
  lt_mutex_unlock(&lt_object_walk_lock);
  return frame;
}

static bool is_among(const Dwarf_Op *step, unsigned first) {
  return step->atom >= first && step->atom <= first + DW_OP_reg31 - DW_OP_reg0;
}

static bool read_register(const lt_debug_frame *frame, unsigned number, uintptr_t *value) {
  if (!(frame->known_registers >> number & 1)) return false;
  *value = frame->registers[number];
  return true;
}

// GCC's frame base is always the CFA.
static bool begin(const lt_debug_frame *frame, const Dwarf_Op *step, uintptr_t *value) {
  if (step->atom == DW_OP_addr) *value = frame->bias;
  else if (step->atom == DW_OP_fbreg && frame->cfa) *value = frame->cfa;
  else if (!is_among(step, DW_OP_breg0) || !read_register(frame, step->atom - DW_OP_breg0, value))
    return false;
  *value += step->number;
  return true;
}

// What leads to an address has a start, offsets and indirections. The rest computes numbers.
lt_debug_location lt_debug_locate(const lt_debug_frame *frame, Dwarf_Die *variable) {
  const lt_debug_location lost = {0};
  Dwarf_Attribute location;
  Dwarf_Op *steps;
  size_t count;
  uintptr_t value;
  if (!dwarf_attr_integrate(variable, DW_AT_location, &location) ||
      dwarf_getlocation_addr(&location, frame->pc, &steps, &count, 1) != 1 || !count)
    return lost;
  if (count == 1 && is_among(steps, DW_OP_reg0))
    return read_register(frame, steps->atom - DW_OP_reg0, &value)
               ? (lt_debug_location){0, value, true}
               : lost;
  if (!begin(frame, steps, &value)) return lost;
  for (const Dwarf_Op *step = steps + 1; step < steps + count; step++) {
    if (step->atom == DW_OP_stack_value && step == steps + count - 1)
      return (lt_debug_location){0, value, true};
    if (step->atom == DW_OP_plus_uconst) value += step->number;
    else if (step->atom != DW_OP_deref || !lt_debug_read_word(value, &value)) return lost;
  }
  return (lt_debug_location){.address = value};
}

static bool starts_at_entry(Dwarf_Attribute *location, Dwarf_Op *step) {
  Dwarf_Attribute inner;
  Dwarf_Op *steps;
  size_t count;
  return (step->atom == DW_OP_entry_value || step->atom == DW_OP_GNU_entry_value) &&
         dwarf_getlocation_attr(location, step, &inner) == 0 &&
         dwarf_getlocation(&inner, &steps, &count) == 0 && count == 1 && steps->atom == DW_OP_reg5;
}

// Whether the first step yields the argument, as that is kept at `pc`, plus an offset.
static bool starts_at_argument(Dwarf_Die *argument, Dwarf_Addr pc, Dwarf_Op **step,
                               const Dwarf_Op *end, size_t *offset) {
  Dwarf_Attribute location;
  Dwarf_Op *kept, *first = (*step)++;
  size_t count;
  if (!dwarf_attr(argument, DW_AT_location, &location) ||
      dwarf_getlocation_addr(&location, pc, &kept, &count, 1) != 1 || count != 1)
    return false;
  if (is_among(kept, DW_OP_reg0)) {
    *offset = first->number;
    return first->atom == kept->atom - DW_OP_reg0 + DW_OP_breg0;
  }
  return first->atom == kept->atom && first->number == kept->number && *step < end &&
         (*step)++->atom == DW_OP_deref;
}

size_t lt_debug_find_word(Dwarf_Die *argument, Dwarf_Die *variable) {
  Dwarf_Attribute location;
  Dwarf_Addr base, from, to;
  Dwarf_Op *step;
  size_t count;
  if (!dwarf_attr(variable, DW_AT_location, &location)) return SIZE_MAX;
  for (ptrdiff_t next = 0;
       (next = dwarf_getlocations(&location, next, &base, &from, &to, &step, &count)) > 0;) {
    if (!count || from == to) continue;
    const Dwarf_Op *end = step + count;
    size_t offset = 0;
    if (starts_at_entry(&location, step)) step++;
    else if (!starts_at_argument(argument, from, &step, end, &offset)) continue;
    if (step < end && step->atom == DW_OP_plus_uconst) offset += step++->number;
    while (step < end && step->atom == DW_OP_deref) step++;
    if (step == end && offset % sizeof(void *) == 0) return offset / sizeof(void *);
  }
  return SIZE_MAX;
}
