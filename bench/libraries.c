// Opens libraries, launches in each and closes them, and prints the seconds that each phase took.
#include "timing.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static double lap(void) {
  static double last;
  double before = last;
  last = 1e-9 * now();
  return last - before;
}

static void insist(int condition) {
  if (!condition) abort();
}

// The first library only starts the runtime. Each has `int all_ran_on_device(void)`.
int main(int argc, char **argv) {
  void *handles[argc];
  for (int i = 1; i < argc; i++) {
    insist((handles[i] = dlopen(argv[i], RTLD_NOW)) != NULL);
    if (i > 1) continue;
    int (*count_devices)(void) = (int (*)(void))dlsym(handles[i], "omp_get_num_devices");
    if (count_devices) count_devices();
    lap();
  }
  printf("%f ", lap());
  for (int i = 2; i < argc; i++) {
    int (*run)(void) = (int (*)(void))dlsym(handles[i], "all_ran_on_device");
    insist(run && run());
  }
  printf("%f ", lap());
  for (int i = argc - 1; i > 1; i--) dlclose(handles[i]);
  printf("%f\n", lap());
  return 0;
}
