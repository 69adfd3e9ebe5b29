// A library's constructor on the device calls the program, whose image is registered later.
#include "expect.h"

#pragma omp begin declare target
int where_program_runs() noexcept;
#pragma omp end declare target
int library_saw();

#ifdef LIBRARY
#pragma omp begin declare target
int seen = where_program_runs();
#pragma omp end declare target

int library_saw() {
  int value = 0;
#pragma omp target map(from : value)
  value = seen;
  return value;
}
#else
#pragma omp begin declare target
int where_program_runs() noexcept { return omp_is_initial_device() ? -1 : 7; }
#pragma omp end declare target

int main() { EXPECT(library_saw(), 7); }
#endif
