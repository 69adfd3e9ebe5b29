// What a loaded twin (image/twin.h) needs beyond other images: its kernels are found as they are
// launched, and some mappings must lie in its own variables.
#ifndef LIGHTER_RUNTIME_TWIN_H
#define LIGHTER_RUNTIME_TWIN_H

#include "runtime/loaded.h"

typedef struct {
  void *kernel; // the back end's
  char name[];
} lt_twin_kernel;

// These need the registry's lock.

// The one on that device whose original holds the address; null if there is none.
lt_load *lt_twin_at(const lt_device *device, uintptr_t host);

// `region` is the host's version of it. The result lasts as long as the load's image.
LT_MUST_USE lt_status lt_twin_find_kernel(lt_load *load, uintptr_t region,
                                          const lt_twin_kernel **found);
void lt_twin_forget_kernels(lt_load *load);

// For its symbols of the kind LT_SYMBOL_STORAGE.
LT_MUST_USE lt_status lt_twin_offer_storage(lt_load *load);
void lt_twin_withdraw_storage(const lt_load *load);

// Under the pool's lock. Sets the offset of a new entry, if that must lie in a twin.
bool lt_twin_place_entry(const lt_device *device, lt_entry *entry);

// What lies at an address in a twin's storage. It lasts while the library is loaded.
typedef struct {
  lt_range host;    // empty if no symbol gives its bounds
  uintptr_t offset; // to the device's
  const char *name;
  lt_naming naming;
  bool is_listed;     // by a table, as `link`
  lt_static_use *use; // null if it is listed, or has no symbol
} lt_twin_static;

// These take the locks that they need.

// False for any other address.
bool lt_twin_find_static(lt_device *device, uintptr_t host, lt_twin_static *found);

// For as long as the twin is loaded, as a listed variable is. Does nothing while a part is mapped.
void lt_twin_make_present(lt_device *device, lt_twin_static variable);

// Undoes that, if it was done.
void lt_twin_make_absent(lt_device *device, lt_twin_static variable);

#endif
