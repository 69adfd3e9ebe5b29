// The programs and shared libraries that the dynamic loader has mapped into this process.
#ifndef LIGHTER_BASE_OBJECT_H
#define LIGHTER_BASE_OBJECT_H

#include "base/mutex.h"
#include "base/status.h"

#include <limits.h>
#include <link.h>

typedef struct {
  const char *path; // empty for the program itself
  uintptr_t bias;   // added to the addresses in its headers
  const ElfW(Phdr) *segments;
  size_t segment_count;
} lt_object;

// How the name of a CPU device's image starts, where it is loaded from a file.
#define LT_IMAGE_FILE_NAME "lighter-image"

bool lt_object_is_image(const lt_object *object);

bool lt_object_containing(uintptr_t address, lt_object *object);

// Visits each, in the order of their loading, until `visit`, which may be null, returns false. It
// must not call the loader. Returns a number that grows with every object that is loaded.
uint64_t lt_objects_visit(bool (*visit)(const lt_object *object, void *argument), void *argument);

// The address of its dynamic section, which stands for it.
uintptr_t lt_object_identity(const lt_object *object);

// Held while that walks the loader's list. A fork takes it last, since glibc would leave the list
// locked in the child.
extern lt_mutex lt_object_walk_lock;

// The segment with all of `flags` (PF_R, PF_W, PF_X) that holds the range, or null.
const ElfW(Phdr) *lt_object_segment(const lt_object *object, uintptr_t address, size_t size,
                                    unsigned flags);

static inline bool lt_object_holds(const lt_object *object, uintptr_t address, size_t size,
                                   unsigned flags) {
  return lt_object_segment(object, address, size, flags) != NULL;
}

// Whether the address lies in a part that is read-only once the loader has done its work.
bool lt_object_is_constant(const lt_object *object, uintptr_t address);

// The same for any address, and quick for one that is in no object.
bool lt_address_is_constant(uintptr_t address);

// The address past its last segment.
uintptr_t lt_object_end(const lt_object *object);

// The value of a DT_ tag as it stands in memory, or 0.
uintptr_t lt_object_dynamic(const lt_object *object, long tag);

// A place that receives the address of a symbol.
typedef struct {
  const char *name;
  void **slot;
  bool is_own;       // the object defines it too, though another's definition may win
  bool is_versioned; // as what the linker found in the C library is
} lt_object_import;

// Visits those whose names have that prefix.
void lt_object_imports(const lt_object *object, const char *prefix,
                       void (*visit)(lt_object_import import, void *argument), void *argument);

// Opens or closes for writing the part that the loader made read-only after relocation.
LT_MUST_USE lt_status lt_object_unprotect(const lt_object *object);
void lt_object_protect(const lt_object *object);

// Keeps dlclose from ever unmapping it. Takes the loader's lock.
void lt_object_pin(const lt_object *object);

// The file of the library that holds the address, whatever the current folder has become. False for
// the program itself. These three take the loader's lock.
bool lt_object_path_of(const void *address, char path[PATH_MAX]);

// What the name means to the library that holds `user`, or 0. Unlike RTLD_DEFAULT, it does not keep
// the library that has the symbol from being unloaded.
uintptr_t lt_object_look_up(const void *user, const char *name);

// A file in the folder of the library or program that this code is part of.
void lt_object_path_beside_lighter(const char *name, char path[PATH_MAX]);

#endif
