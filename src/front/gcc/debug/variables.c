#include "front/gcc/debug/variables.h"

#include "base/intern.h"

#include <stdio.h>
#include <string.h>

enum { DEEPEST = 32 };

static bool find_type(Dwarf_Die *entry, Dwarf_Die *type) {
  return lt_debug_follow(entry, DW_AT_type, type) && dwarf_peel_type(type, type) == 0;
}

static lt_shape shape_of(Dwarf_Die *type) {
  switch (dwarf_tag(type)) {
  case DW_TAG_pointer_type: return LT_SHAPE_POINTER;
  case DW_TAG_string_type: return LT_SHAPE_ARRAY;
  case DW_TAG_array_type:
    return dwarf_hasattr(type, DW_AT_data_location) ? LT_SHAPE_DESCRIBED : LT_SHAPE_ARRAY;
  case DW_TAG_structure_type:
  case DW_TAG_class_type:
  case DW_TAG_union_type: return LT_SHAPE_STRUCT;
  default: return LT_SHAPE_SCALAR;
  }
}

static void load(lt_debug_location *at) {
  if (!at->has_value) at->has_value = lt_debug_read_word(at->address, &at->value);
}

static lt_debug_location target_of(lt_debug_location at) {
  load(&at);
  return (lt_debug_location){.address = at.has_value ? at.value : 0};
}

// `entry` has the type. A reference stands for what it refers to.
static lt_variable describe(const char *name, Dwarf_Die *entry, lt_debug_location at) {
  lt_variable found = {.name = name, .at = at, .word = SIZE_MAX};
  Dwarf_Word size;
  if (!find_type(entry, &found.type)) return found;
  int tag = dwarf_tag(&found.type);
  if (tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type) {
    found.at = target_of(at);
    if (!find_type(&found.type, &found.type)) return found;
  }
  found.shape = shape_of(&found.type);
  if (found.shape != LT_SHAPE_DESCRIBED && dwarf_aggregate_size(&found.type, &size) == 0)
    found.size = size;
  if (found.shape == LT_SHAPE_POINTER || found.shape == LT_SHAPE_DESCRIBED ||
      (found.shape == LT_SHAPE_SCALAR && found.size == sizeof(void *)))
    load(&found.at);
  return found;
}

// Of gfortran's own variables, x.0 leads to the data of x. The rest are bounds and strides.
static void add(lt_variables *list, Dwarf_Die *entry, lt_debug_location at, size_t word) {
  const char *name = dwarf_diename(entry), *dot = name ? strchr(name, '.') : NULL;
  if (!name || name == dot || !LT_VECTOR_RESERVE(*list, 1)) return;
  lt_variable found = describe(name, entry, at);
  found.word = word;
  if (dot) {
    char plain[128];
    if (found.shape != LT_SHAPE_POINTER && found.shape != LT_SHAPE_ARRAY) return;
    snprintf(plain, sizeof plain, "%.*s", (int)(dot - name), name);
    if (!(found.name = lt_intern(plain))) return;
  }
  LT_VECTOR_NEXT(*list) = found;
}

static bool is_variable(Dwarf_Die *entry) {
  int tag = dwarf_tag(entry);
  return (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) &&
         !dwarf_hasattr(entry, DW_AT_declaration);
}

// A copy of a function may leave out the variables that it has lost.
static void add_scope(const lt_debug_frame *frame, Dwarf_Die *scope, lt_variables *list) {
  Dwarf_Die origin;
  LT_FOR_EACH_CHILD(child, scope)
  if (is_variable(&child)) add(list, &child, lt_debug_locate(frame, &child), SIZE_MAX);
  if (!lt_debug_follow(scope, DW_AT_abstract_origin, &origin)) return;
  LT_FOR_EACH_CHILD(child, &origin)
  if (is_variable(&child)) add(list, &child, lt_debug_locate(frame, &child), SIZE_MAX);
}

static bool enter_scope(Dwarf_Die *scope, uintptr_t pc, Dwarf_Die *inner, unsigned depth) {
  LT_FOR_EACH_CHILD(child, scope) {
    int tag = dwarf_tag(&child);
    if (tag != DW_TAG_lexical_block && tag != DW_TAG_inlined_subroutine) continue;
    bool has_code = dwarf_hasattr(&child, DW_AT_low_pc) || dwarf_hasattr(&child, DW_AT_ranges);
    if (has_code ? dwarf_haspc(&child, pc) == 1
                 : depth < DEEPEST && enter_scope(&child, pc, inner, depth + 1)) {
      *inner = child;
      return true;
    }
  }
  return false;
}

const char *lt_variables_of_caller(const lt_debug_frame *frame, Dwarf_Die *function,
                                   lt_variables *list) {
  Dwarf_Die scopes[DEEPEST] = {*function}, inner;
  size_t count = 1;
  while (count < DEEPEST && enter_scope(&scopes[count - 1], frame->pc, &inner, 0)) {
    if (dwarf_tag(&inner) == DW_TAG_inlined_subroutine) count = 0;
    scopes[count++] = inner;
  }
  while (count) add_scope(frame, &scopes[--count], list);
  return dwarf_diename(scopes);
}

void lt_variables_of_kernel(Dwarf_Die *kernel, lt_variables *list) {
  Dwarf_Die argument = {0};
  LT_FOR_EACH_CHILD(child, kernel) {
    if (dwarf_tag(&child) == DW_TAG_formal_parameter) argument = child;
    else if (argument.addr && dwarf_tag(&child) == DW_TAG_variable)
      add(list, &child, (lt_debug_location){0}, lt_debug_find_word(&argument, &child));
  }
}

lt_variable lt_variable_of_static(const lt_debug_static *known, uintptr_t bias) {
  lt_debug_location at = {.address = known->address + bias};
  Dwarf_Die entry = known->entry;
  return entry.addr ? describe(known->name, &entry, at)
                    : (lt_variable){.name = known->name, .size = known->size, .at = at};
}

static void add_members(const lt_variable *whole, lt_variables *list, unsigned depth) {
  Dwarf_Die type = whole->type;
  if (whole->shape != LT_SHAPE_STRUCT || depth == DEEPEST) return;
  LT_FOR_EACH_CHILD(child, &type) {
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    if (dwarf_formudata(dwarf_attr(&child, DW_AT_data_member_location, &attribute), &offset) != 0)
      continue;
    lt_debug_location at = {.address = whole->at.address ? whole->at.address + offset : 0};
    lt_variable member = describe(dwarf_diename(&child), &child, at);
    if (!member.name) add_members(&member, list, depth + 1);
    else if (LT_VECTOR_RESERVE(*list, 1)) LT_VECTOR_NEXT(*list) = member;
  }
}

void lt_variables_of_members(const lt_variable *whole, lt_variables *list) {
  lt_variable target = *whole;
  if (whole->shape == LT_SHAPE_POINTER) target = describe("", &target.type, target_of(whole->at));
  add_members(&target, list, 0);
}
