// A construct's maps, grouped by what they are about, and the variables whose addresses fit them.
#ifndef LIGHTER_FRONT_GCC_DEBUG_SUBJECTS_H
#define LIGHTER_FRONT_GCC_DEBUG_SUBJECTS_H

#include "front/gcc/debug/directive.h"
#include "front/gcc/debug/variables.h"
#include "front/gcc/naming.h"

typedef enum {
  LT_FIT_NONE,
  LT_FIT_VALUE,   // the variable points at it, as an alias would too
  LT_FIT_SYMBOL,  // it lies within a static variable of no known type
  LT_FIT_STORAGE, // it is the variable or lies within it, or the variable is its own pointer
  LT_FIT_KERNEL,  // the kernel takes the variable from it
} lt_fit;

// A map, with the descriptor and the pointers that follow it.
typedef struct {
  size_t first, end;
  unsigned kind;
  uintptr_t address, base; // the second is where its pointer points
  uintptr_t holder;        // the address of that pointer, or 0
  uintptr_t word;          // its contents, if it may be a copy of a pointer
  size_t size;

  char path[160]; // of the variable that fits best, such as "s.p"
  lt_fit fit;
  unsigned rank;
  bool is_in_doubt, is_descriptor;
  lt_gcc_type type;
  const lt_written_item *item;
} lt_subject;

// What is known of one construct.
typedef struct {
  const lt_gcc_call *call;
  const lt_debug_file *file;
  uintptr_t bias;
  bool is_fortran;
  Dwarf_Die unit;
  lt_variables locals, of_kernel;
  lt_directive directive;
  LT_VECTOR(lt_subject) subjects;
} lt_scene;

// Lists the subjects, each with its best variable.
void lt_subjects_find(lt_scene *scene);

lt_fit lt_subject_fit(const lt_subject *subject, const lt_variable *variable);

// The first of that name, or null.
const lt_variable *lt_variable_named(const lt_variables *list, const char *name, size_t length);

#endif
