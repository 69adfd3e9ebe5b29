#include "base/hooks.h"

#include "base/pages.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>

static void note_found(lt_object_import import, void *is_found) {
  (void)import;
  *(bool *)is_found = true;
}

bool lt_hooks_is_imported(const lt_object *object, const char *name) {
  bool is_found = false;
  lt_object_imports(object, name, note_found, &is_found);
  return is_found;
}

typedef struct {
  const lt_hook *hooks;
  size_t count;
  const lt_object *object, *newcomer;
  bool is_open, has_failed, was_bound;
} installation;

static void redirect(lt_object_import import, void *argument) {
  void **slot = import.slot;
  installation *state = argument;
  const lt_hook *hook = state->hooks, *end = hook + state->count;
  while (hook < end && strcmp(import.name, hook->name) != 0) hook++;
  if (hook == end || !hook->original || *slot == hook->replacement || state->has_failed) return;
  state->was_bound |= *slot == hook->original && state->newcomer &&
                      state->object->segments != state->newcomer->segments;
  if (!state->is_open) {
    lt_status status = lt_object_unprotect(state->object);
    state->is_open = !status;
    state->has_failed = status;
    lt_status_free(status);
  }
  if (state->is_open) *slot = hook->replacement;
}

static void install(const lt_object *object, installation *state) {
  state->object = object;
  state->is_open = false;
  // Most imports of a large program are ruled out by their first letters.
  char prefix[8] = "";
  memcpy(prefix, state->hooks->name, strnlen(state->hooks->name, sizeof prefix - 1));
  for (size_t i = 1; i < state->count; i++)
    if (strncmp(state->hooks[i].name, prefix, sizeof prefix - 1) != 0) *prefix = '\0';
  lt_object_imports(object, prefix, redirect, state);
  if (state->is_open) lt_object_protect(object);
}

void lt_hooks_install(const lt_object *object, const lt_hook *hooks, size_t count) {
  install(object, &(installation){.hooks = hooks, .count = count});
}

// Lighter's own calls must reach the library, and a device image may be having its imports bound
// just now. The library's calls of itself count too: libomp makes them for gcc's code.
static int install_in(struct dl_phdr_info *info, size_t size, void *argument) {
  (void)size;
  installation *state = argument;
  lt_object object = {info->dlpi_name, info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum};
  if (lt_object_holds(&object, (uintptr_t)install_in, 1, 0) || lt_object_is_image(&object))
    return 0;
  install(&object, state);
  return state->has_failed;
}

static bool rename_symbol(const lt_hook *hook) {
  Dl_info found;
  ElfW(Sym) *symbol = NULL;
  lt_object library;
  if (!dladdr1(hook->original, &found, (void **)&symbol, RTLD_DL_SYMENT) || !symbol ||
      strcmp(found.dli_sname, hook->name) != 0 ||
      !lt_object_containing((uintptr_t)symbol, &library))
    return false;
  if (!*library.path) return false; // linked into the program, whose calls pass through no table
  unsigned flags = lt_object_segment(&library, (uintptr_t)symbol, 1, 0)->p_flags;
  int access = PROT_READ | (flags & PF_W ? PROT_WRITE : 0) | (flags & PF_X ? PROT_EXEC : 0);
  ElfW(Addr) value = (uintptr_t)hook->replacement - library.bias;
  return lt_pages_patch((uintptr_t)&symbol->st_value, &value, sizeof value, access);
}

bool lt_hooks_install_everywhere(const lt_hook *hooks, size_t count, const lt_object *newcomer,
                                 bool *was_bound) {
  for (size_t i = 0; i < count; i++)
    if (hooks[i].original && !rename_symbol(&hooks[i])) return false;
  installation state = {.hooks = hooks, .count = count, .newcomer = newcomer};
  lt_mutex_lock(&lt_object_walk_lock);
  dl_iterate_phdr(install_in, &state);
  lt_mutex_unlock(&lt_object_walk_lock);
  *was_bound = state.was_bound;
  return !state.has_failed;
}
