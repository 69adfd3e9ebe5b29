#include "front/gcc/names.h"

#include "base/dialect.h"
#include "base/intern.h"
#include "base/log.h"
#include "base/module.h"
#include "base/object.h"
#include "runtime/registry.h"

#include <errno.h>

// The optimizer may join the calls of two constructs, and a library's addresses go to the next.
typedef struct {
  const void *caller, *kernel;
  uint64_t kinds, generation;
  size_t count;
} construct_key;

typedef struct known {
  const struct known *next;
  construct_key key;
  lt_gcc_naming naming;
} known;

static const lt_gcc_namer *load_namer(void) {
  static const lt_gcc_namer *_Atomic loaded;
  static atomic_bool has_failed;
  if (loaded || has_failed) return loaded;
  const void *table = NULL;
  lt_status status = lt_module_load(LIGHTER_GCC_NAMES_FILE, LT_GCC_NAMER_SYMBOL, &table);
  if (status) has_failed = true;
  else loaded = table;
  lt_status_free(status);
  return table;
}

static const lt_gcc_naming *no_naming(const lt_gcc_call *call) {
  static const lt_gcc_naming none[] = {{.site = LT_SITE_OF_GCC}, {.site = LT_SITE_OF_OPENACC}};
  return &none[call->is_openacc];
}

static LT_COLD known *look_up(const lt_gcc_call *call, construct_key key) {
  known *found = calloc(1, sizeof *found + key.count * (sizeof(lt_gcc_type) + sizeof(char *)));
  if (!found) return NULL;
  found->key = key;
  lt_gcc_type *types = (lt_gcc_type *)(found + 1);
  found->naming = (lt_gcc_naming){no_naming(call)->site, (const char **)(types + key.count), types};
  const lt_gcc_namer *namer = load_namer();
  lt_object object;
  char path[PATH_MAX] = "/proc/self/exe";
  if (namer && lt_object_containing((uintptr_t)call->caller, &object) &&
      (!*object.path || lt_object_path_of(call->caller, path)))
    namer->find(call, path, object.bias, &found->naming);
  lt_dialect_note(found->naming.site);
  return found;
}

// Threads may race, and then both answers stay.
const lt_gcc_naming *lt_gcc_naming_of(const lt_gcc_call *call) {
  static const known *_Atomic lists[1024];
  const lt_gcc_maps *maps = &call->maps;
  construct_key key = {call->caller, (const void *)call->kernel,
                       maps->count ? lt_hash(maps->kinds, maps->count * sizeof *maps->kinds) : 0,
                       lt_registry_generation, maps->count};
  const known *_Atomic *list = &lists[lt_hash(&key, sizeof key) / 2 % LT_COUNT_OF(lists)];
  for (const known *each = *list; each; each = each->next)
    if (memcmp(&each->key, &key, sizeof key) == 0) return &each->naming;
  int saved_errno = errno;
  known *found = look_up(call, key);
  errno = saved_errno;
  if (!found) return no_naming(call);
  while (!atomic_compare_exchange_weak(list, &found->next, found)) continue;
  return &found->naming;
}

void lt_gcc_find_names(lt_gcc_call *call) {
  const lt_gcc_naming *naming = lt_gcc_naming_of(call);
  call->site = naming->site;
  call->names = naming->names;
}

void lt_gcc_give_held_warning(const lt_gcc_call *call) {
  lt_held_warning held = lt_log_held;
  lt_log_held.failure = LT_OK;
  lt_log_warning(lt_gcc_naming_of(call)->site, held.topic, held.failure);
}
