// What a thread keeps between constructs, so that a steady launch needs no allocation and no lock.
#ifndef LIGHTER_RUNTIME_WORKSPACE_H
#define LIGHTER_RUNTIME_WORKSPACE_H

#include "runtime/code.h"
#include "runtime/construct.h"

typedef struct {
  uintptr_t region;
  const lt_device *device;
  uint64_t generation; // of the registry
  lt_found_kernel found;
  bool makes_entries; // as of its last launch
} lt_known_kernel;

enum { LT_KNOWN_KERNELS = 128 };

typedef struct lt_workspace {
  lt_construct construct;
  struct lt_workspace *next_spare;
  lt_known_kernel kernels[LT_KNOWN_KERNELS];
} lt_workspace;

// A list, because a kernel may call host code that offloads in turn.
extern LT_THREAD_LOCAL lt_workspace *lt_spare_workspaces;

lt_workspace *lt_workspace_create(void);

// Null when out of memory.
static inline lt_workspace *lt_workspace_take(void) {
  lt_workspace *workspace = lt_spare_workspaces;
  if (LT_UNLIKELY(!workspace)) return lt_workspace_create();
  lt_spare_workspaces = workspace->next_spare;
  return workspace;
}

static inline void lt_workspace_return(lt_workspace *workspace) {
  lt_construct_trim(&workspace->construct);
  workspace->next_spare = lt_spare_workspaces;
  lt_spare_workspaces = workspace;
}

static inline LT_MUST_USE lt_status lt_workspace_find_kernel(lt_workspace *workspace,
                                                             lt_device *device, uintptr_t region,
                                                             lt_known_kernel **found) {
  // Region ids are neighbouring bytes.
  lt_known_kernel *known =
      &workspace->kernels[(region + 37 * (size_t)device->number) % LT_KNOWN_KERNELS];
  uint64_t generation = lt_registry_generation;
  if (LT_UNLIKELY(known->region != region || known->device != device ||
                  known->generation != generation)) {
    LT_TRY(lt_code_find_kernel(device, region, &known->found));
    *known = (lt_known_kernel){region, device, generation, known->found, false};
  }
  *found = known;
  return LT_OK;
}

#endif
