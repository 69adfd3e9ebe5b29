// Seeing the program's calls of another library. That may precede Lighter in the search
// for names, so Lighter cannot just define them. The caller is in a constructor, where no other
// library is being loaded, or has the object to itself.
#ifndef LIGHTER_BASE_HOOKS_H
#define LIGHTER_BASE_HOOKS_H

#include "base/object.h"

typedef struct {
  const char *name;
  void *original, *replacement; // the former is null if the library lacks it
} lt_hook;

#define LT_HOOK(name, replacement) {#name, (void *)name, (void *)replacement}

bool lt_hooks_is_imported(const lt_object *object, const char *name);

// Redirects all these calls of the object's, or none if its table cannot be written.
void lt_hooks_install(const lt_object *object, const lt_hook *hooks, size_t count);

// Redirects the calls of every object, also of those to come, by changing the addresses in the
// library's table of symbols. False if some may still escape. Tells whether an object other than
// `newcomer` had been bound to one of them.
bool lt_hooks_install_everywhere(const lt_hook *hooks, size_t count, const lt_object *newcomer,
                                 bool *was_bound);

#endif
