// A library whose first offload is deferred, in its constructor. With MAIN, the program that opens
// it.
#ifdef MAIN
#include <dlfcn.h>

int main(int argc, char **argv) {
  void *library = dlopen(argv[argc - 1], RTLD_NOW);
  return !library || *(int *)dlsym(library, "result") != 6;
}
#else
int result;

__attribute__((constructor)) static void warm_up(void) {
  int x = 0;
#pragma omp target nowait map(x) depend(out : x)
  x = 1;
#pragma omp task shared(x) depend(inout : x)
  x++;
#pragma omp target teams distribute parallel for nowait reduction(+ : x) depend(inout : x)
  for (int i = 0; i < 4; i++) x++;
#pragma omp taskwait
  result = x;
}
#endif
