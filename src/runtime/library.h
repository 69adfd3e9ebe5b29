// What one executable or shared library registers: its device images and their symbols.
#ifndef LIGHTER_RUNTIME_LIBRARY_H
#define LIGHTER_RUNTIME_LIBRARY_H

#include "base/batch.h"
#include "base/btree.h"
#include "base/object.h"
#include "base/source.h"
#include "base/vector.h"
#include "image/choice.h"
#include "image/definitions.h"
#include "image/outline.h"
#include "image/shared_object.h"

typedef enum {
  LT_SYMBOL_KERNEL,      // `host` is the region id
  LT_SYMBOL_VARIABLE,    // declare target enter
  LT_SYMBOL_LINK,        // a cell that is attached to a declare target link variable
  LT_SYMBOL_REFERENCE,   // a cell that points at the host's variable, under unified shared memory
  LT_SYMBOL_FUNCTION,    // declare target indirect; the image has a cell with the device's address
  LT_SYMBOL_VTABLE,      // likewise
  LT_SYMBOL_CONSTRUCTOR, // of a declare target variable, up to clang 17
  LT_SYMBOL_DESTRUCTOR,
  LT_SYMBOL_STORAGE, // of a twin, whose code names it: what is mapped within it must lie there
} lt_symbol_kind;

typedef struct {
  lt_symbol_kind kind;
  uintptr_t host;
  size_t size;
  const char *name;
  uintptr_t host_value; // of a cell
} lt_symbol;

static inline bool lt_symbol_is_code(const lt_symbol *symbol) {
  return symbol->kind == LT_SYMBOL_FUNCTION || symbol->kind == LT_SYMBOL_VTABLE;
}

// Of a function, only the address counts.
static inline size_t lt_symbol_extent(const lt_symbol *symbol) {
  return symbol->kind == LT_SYMBOL_FUNCTION ? 1 : symbol->size;
}

// What has been learnt of an image. Guarded by the registry's lock.
typedef struct {
  bool is_done; // the back end's check, which left the facts
  void *facts;
  lt_shared_object *object;   // of a CPU image; its `elf` is the original's
  lt_definitions definitions; // read when another image imports something
} lt_image_check;

// What a bitcode image has been compiled into. It owns its bytes.
typedef struct lt_compiled {
  lt_image image;
  lt_image_check check;
  struct lt_compiled *next;
  void (*release)(struct lt_compiled *compiled); // what else its maker keeps with it
} lt_compiled;

// The requires directives of some compilation units, as LT_REQUIRES_ bits.
typedef struct {
  uint64_t of_any, of_all;
  bool has_units;
} lt_unit_requirements;

// Whether a twin's device code names a static variable.
typedef enum { LT_UNNAMED, LT_PERHAPS_NAMED, LT_NAMED } lt_naming;

// A library that is opened later may call more of the code.
typedef struct {
  _Atomic lt_naming naming;
  _Atomic bool is_link;          // as the program has shown
  _Atomic bool was_made_present; // on some device
} lt_static_use;

typedef struct lt_library {
  const void *descriptor;
  lt_unit_requirements requirements;
  bool has_kernels, has_old_entries, states_requirements_by_call;
  LT_VECTOR(lt_symbol) symbols; // with copies of their names, which a dlclose cannot take away
  // Their bytes may be read only while it is registered, under the registry's lock.
  LT_VECTOR(lt_image) images;
  LT_VECTOR(lt_image_check) checks; // parallel to the images
  lt_status unusable_image;         // why the first image that could not be opened was left out

  // If its one image is a twin (image/twin.h), which lists no kernels.
  struct {
    lt_bytes file;         // a mapping, which the library owns; empty if it is no twin
    lt_range host;         // where the original is loaded
    uintptr_t bias;        // of that
    lt_btree names;        // of its symbols by their addresses in the file, once any is asked for
    lt_range code, tables; // of the host's, if kernels may be given pointers to those

    // Where no table lists its `declare target` variables.
    lt_landmarks statics;      // with names in `file`
    lt_static_use *uses;       // parallel to them; null if there is a table
    _Atomic bool may_name_any; // also what has no symbol
  } twin;

  // Guarded by the registry's lock.
  uint64_t serial;
  int registrations, users;
  struct lt_load *loads;
  lt_compiled *compiled;
} lt_library;

// Null when out of memory.
lt_library *lt_library_create(const void *descriptor);
void lt_library_destroy(lt_library *library);

// A damaged image is no failure here: another one may serve.
LT_MUST_USE lt_status lt_library_add_image(lt_library *library, lt_bytes bytes);
LT_MUST_USE lt_status lt_library_add_symbol(lt_library *library, lt_symbol symbol);

// Takes over the mapping, also on failure.
LT_MUST_USE lt_status lt_library_add_twin(lt_library *library, lt_bytes file,
                                          const lt_object *host);

// The symbol of a twin at that address of the host's; empty if there is none. Under the registry's
// lock, once it is registered.
const char *lt_library_symbol_at(lt_library *library, uintptr_t host);

static inline void lt_units_add(lt_unit_requirements *units, uint64_t requirements) {
  units->of_any |= requirements;
  units->of_all = units->has_units ? units->of_all & requirements : requirements;
  units->has_units = true;
}

static inline lt_images lt_library_images(const lt_library *library) {
  return (lt_images){library->images.at, library->images.count};
}

static inline bool lt_library_runs_on(const lt_library *library, lt_target device) {
  return lt_choice_next(lt_library_images(library), device, NULL) != NULL;
}

// For one of its images, or one that was compiled from them.
static inline lt_image_check *lt_library_check(const lt_library *library, const lt_image *image) {
  return image->is_compiled ? &((lt_compiled *)image)->check
                            : &library->checks.at[image - library->images.at];
}

// The rest needs the registry's lock.

// The file that it came from.
lt_label lt_library_name(const lt_library *library);

// What one of its images defines. It is registered.
LT_MUST_USE lt_status lt_library_definitions(lt_library *library, const lt_image *image,
                                             const lt_definitions **definitions);

// Whether it is part of the executable or shared library that holds `address`.
bool lt_library_is_beside(const lt_library *library, uintptr_t address);

#endif
