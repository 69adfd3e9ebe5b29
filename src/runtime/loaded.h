// One library's image on one device, and its ties to the others there.
//
// A load is *created* with no lock, by any thread that wants it. The winner is *installed*, which
// makes its symbols known, and then *started*, which runs its constructors. When its library goes
// it is *retired*: uninstalled, but whole for as long as an installed load needs it.
#ifndef LIGHTER_RUNTIME_LOADED_H
#define LIGHTER_RUNTIME_LOADED_H

#include "runtime/device.h"
#include "runtime/library.h"

typedef struct lt_load lt_load;

typedef struct lt_loaded_symbol {
  lt_load *load;
  struct lt_loaded_symbol *next_twin, *previous_twin; // a ring of the kernels with one region id
  void *kernel;                                       // null if the image lacks it
  uintptr_t device; // of a variable or function; 0 if the image lacks it
} lt_loaded_symbol;

// An image's definition of something that the host has once, however many libraries define it.
typedef struct lt_global {
  lt_load *load;
  const lt_symbol *symbol; // null if the host does not list it
  uintptr_t host, device;
  size_t size;
  uint64_t place;    // its address in the image's file; 0 if that is unknown or of no use
  bool is_variable;  // kernels may change it
  bool brings_value; // a definition that the host's linker prefers, with a value other than zero
  bool is_released;  // it has stopped counting among its home's users
  struct lt_global *home; // the definition that the device uses, which is the first that it loaded

  // These are the home's.
  int users;
  bool has_mirrors;
  lt_symbol bound; // what the present table has for it; zeroed while nothing
  bool binds_host_variable;

  unsigned char *mirrored; // what this image's copy holds, if its code cannot be led to the home
} lt_global;

// A slot for a symbol that is neither the image's own, nor the system's or OpenMP's.
typedef struct {
  char *name;
  uint64_t slot, addend;
  size_t symbol;
  lt_range host_object; // the one that has the host's version; empty if none has
  bool is_of_program;
  uint64_t provider; // the serial number of a library whose image has it; 0 if none is known
  bool is_bound;
} lt_foreign_import;

typedef struct {
  lt_load *load;
  bool is_called; // else only a variable lives there
} lt_needed_load;

struct lt_load {
  lt_library *library; // it is one of its users
  lt_device *device;
  lt_load *next; // of the same library, or among the retired
  const lt_image *source;
  lt_backend_image *image;
  lt_status failure; // kept for the launch that needs this library
  bool is_misfit; // the failure is that none of its images is for this device, or can be compiled
  bool is_installed, is_started, is_retired;
  lt_watched_image watched; // its id is 0 unless watchers were told of it
  lt_image_extras extras;
  lt_btree twin_kernels;              // see twin.h
  struct lt_specializer *specializer; // see compiled.h

  // Guarded by the registry's lock, once it is in the device's list.
  LT_VECTOR(lt_global) globals;
  LT_VECTOR(lt_foreign_import) imports;
  LT_VECTOR(lt_needed_load) needs;
  lt_link in_linked;
  bool is_linked;
  uint64_t visit;        // the last walk that has seen it
  uint64_t cleared_in;   // the registry's generation in which the host could run its regions
  lt_status why_mirrors; // null unless it has any

  lt_loaded_symbol symbols[]; // parallel to the library's
};

// These need the registry's lock.

// Null if the library is not installed there.
static inline lt_load *lt_load_on(const lt_library *library, const lt_device *device) {
  lt_load *load = library->loads;
  while (load && load->device != device) load = load->next;
  return load;
}

#define LT_FOR_EACH_LINKED(load, device)                                                           \
  for (lt_load *load = lt_linked_at((device)->linked.first); load;                                 \
       (load) = lt_linked_at((load)->in_linked.next))

static inline lt_load *lt_linked_at(lt_link *link) {
  return link ? LT_ITEM_OF(link, lt_load, in_linked) : NULL;
}

#endif
