// What an image holds besides kernels: variables, functions to call, and the C library.
#include "body.h"

#pragma omp begin declare target
int primes[4] = {2, 3, 5, 7}, zeros[100];
int *third_prime = &primes[2];

#ifdef __AMDGPU__
int has_libc = 0;
void say(int number) { (void)number; }
#else
int has_libc = 1;
void say(int number) {
  if (has_libc) printf("%s %d\n", "number", number);
}
#endif
#pragma omp end declare target

TEST(globals_start_with_the_values_in_the_image) {
  int sum = 0;
  primes[0] = zeros[99] = 1000;
#pragma omp target map(from : sum)
  sum = primes[0] + *third_prime + zeros[99];
  CHECK_EQUAL(sum, 7);
}

TEST(globals_are_updated_both_ways) {
  primes[2] = 50;
#pragma omp target update to(primes[2 : 1])
#pragma omp target
  zeros[40] = *third_prime + primes[3];
  CHECK_EQUAL(zeros[40], 0);
#pragma omp target update from(zeros)
  CHECK_EQUAL(zeros[40], 57);
}

long linked[300];
#pragma omp declare target link(linked)

static void double_linked(int index) { linked[index] *= 2; }

TEST(a_link_variable_follows_its_maps) {
  for (int round = 1; round <= 2; round++) {
    linked[299] = round;
#pragma omp target map(tofrom : linked)
    double_linked(299);
    CHECK_EQUAL(linked[299], 2 * round);
  }
}

#if __clang_major__ >= 18
int add_prime(int value) { return value + primes[0]; }
int times_prime(int value) { return value * primes[1]; }
int minus_prime(int value) { return value - primes[3]; }
#pragma omp declare target enter(times_prime, minus_prime, add_prime) indirect

// clang 19 does not yet call this by itself.
void *__llvm_omp_indirect_call_lookup(void *host);
#pragma omp declare target enter(__llvm_omp_indirect_call_lookup)

TEST(indirect_calls_reach_the_functions_on_the_device) {
  void *functions[] = {(void *)add_prime, (void *)times_prime, (void *)minus_prime};
  int value = 10;
  primes[0] = primes[1] = primes[3] = 1000;
#pragma omp target map(to : functions) map(tofrom : value)
  for (int i = 0; i < 3; i++)
    value = ((int (*)(int))__llvm_omp_indirect_call_lookup(functions[i]))(value);
  CHECK_EQUAL(value, 29);
}
#endif

TEST(a_kernel_prints, .output = "number 42\n") {
  int printed = 0;
#pragma omp target map(from : printed)
  say(42), printed = has_libc;
  if (!printed) say(42);
}

#ifndef WITHOUT_DEVICE_HEAP
TEST(heap_memory_outlives_its_kernel) {
  uintptr_t address = 0;
  int sum = 0;
#pragma omp target map(from : address)
  {
    int *cells = malloc(64 * sizeof *cells);
    for (int i = 0; cells && i < 64; i++) cells[i] = i;
    address = (uintptr_t)cells;
  }
  CHECK(address);
#pragma omp target map(to : address) map(tofrom : sum)
  {
    for (int i = 0; i < 64; i++) sum += ((int *)address)[i];
    free((void *)address);
  }
  CHECK_EQUAL(sum, 2016);
}
#endif
