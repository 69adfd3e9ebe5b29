// A library with a kernel and a device variable, which can offload from its constructor.
#include <omp.h>
#include <stdlib.h>

int plugin_total = 100;
#pragma omp declare target(plugin_total)

// Adds to the device's total and returns it.
int plugin_add(int device, int amount) {
  int total = 0;
#pragma omp target device(device) map(from : total)
  total =
      omp_is_initial_device() ? -1 : __atomic_add_fetch(&plugin_total, amount, __ATOMIC_RELAXED);
  return total;
}

__attribute__((constructor)) static void offload_while_loading(void) {
  if (!getenv("PLUGIN_OFFLOADS_AT_LOAD")) return;
#pragma omp parallel num_threads(3)
  plugin_add(0, 1);
}
