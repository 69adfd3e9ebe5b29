// A plugin whose constructor offloads, or with HOST a program without OpenMP that opens it.
#include <stdio.h>

#ifdef HOST
#include <dlfcn.h>
#include <stdlib.h>

// Lighter has functions of these names, and must not take the program's for them.
void lt_copy(void) { abort(); }
void lt_vector_grow(void) { abort(); }
void lt_object_path_beside_lighter(void) { abort(); }

int main(int count, char **arguments) {
  if (count == 2 && dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL)) return 0;
  puts(dlerror());
  return 1;
}
#else
#include <omp.h>

__attribute__((constructor)) static void offload(void) {
  int on_host = 1, threads = 0;
#pragma omp target map(tofrom : on_host, threads)
#pragma omp parallel num_threads(2) reduction(+ : threads)
  {
    if (omp_get_thread_num() == 0) on_host = omp_is_initial_device();
    threads++;
  }
  printf("on host %d, threads %d\n", on_host, threads);
}
#endif
