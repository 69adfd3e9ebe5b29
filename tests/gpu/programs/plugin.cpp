// A library that is opened with dlopen and never closed, and offloads at exit.
#include "keeper.h"

int gives_it_an_image;
#pragma omp declare target(gives_it_an_image)

static keeper in_plugin;
static bool offloads_last;

extern "C" void use_plugin(int last) {
  in_plugin.keep("plugin", 8);
  offloads_last = last;
}

__attribute__((destructor)) static void end_plugin() {
  static char fresh[1 << 22]; // more than the pool holds
  if (!offloads_last) return;
#pragma omp target enter data map(to : fresh)
  puts("last");
}
