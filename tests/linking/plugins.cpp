// Plugins that come and go, and share a variable of a program that has no device code.
#include "expect.h"

#include <dlfcn.h>

#pragma omp begin declare target
inline int shared = 100;
int provided();
#pragma omp end declare target

#ifdef LIBRARY
extern "C" int bump() {
  int value = 0;
#pragma omp target map(from : value)
  value = ++shared;
  return value;
}

extern "C" int fetch() {
#pragma omp target update from(shared)
  return shared;
}

#if LIBRARY == 1
#pragma omp begin declare target
int calls;
int provided() { return omp_is_initial_device() ? -1 : ++calls; }
#pragma omp end declare target
#else
extern "C" int use_other() {
  int value = 0;
#pragma omp target map(from : value)
  value = provided();
  return value;
}
#endif
#else
static int call(void *plugin, const char *name) {
  return reinterpret_cast<int (*)()>(dlsym(plugin, name))();
}

int main(int, char **argv) {
  for (int round = 0; round < 3; round++) {
    shared = 0;
    void *first = dlopen(argv[1], RTLD_LAZY | RTLD_GLOBAL);
    EXPECT(call(first, "bump"), 101);
    void *second = dlopen(argv[2], RTLD_LAZY);
    EXPECT(call(second, "bump"), 102);
    EXPECT(call(first, "bump"), 103);
    EXPECT(call(second, "use_other"), 1);
    dlclose(first);
    EXPECT(call(second, "bump"), 104);
    EXPECT(call(second, "use_other"), 2);
    EXPECT(call(second, "fetch"), 104);
    dlclose(second);
    EXPECT(dlopen(argv[1], RTLD_LAZY | RTLD_NOLOAD) != nullptr, false);
  }
}
#endif
