// Prints the x86-64 level that its kernel was compiled for, and a sum. NAME stands in for main.
#include <stdio.h>

#ifndef NAME
#define NAME main
#endif
#ifndef LENGTH
#define LENGTH 4
#endif
#ifdef SHARED
#pragma omp requires unified_shared_memory
#endif

#define JOIN(one, other) one##other
#define BESIDE(name, suffix) JOIN(name, suffix)
#define TERMS BESIDE(NAME, _terms)

#pragma omp declare target
int TERMS[LENGTH] = {1, 2};
#ifdef EXTRA
int extra;
#endif
#pragma omp end declare target

int NAME(void) {
  int level = 0, sum = 0;
  TERMS[0] = 10;
#pragma omp target update to(TERMS)
#ifndef SHARED
  TERMS[1] = 1000; // only a kernel that fell back to the host sees this
#endif
#pragma omp target map(from : level, sum)
  {
#ifdef __AVX2__
    level = 3;
#else
    level = 1;
#endif
    sum = TERMS[0] + TERMS[1];
  }
  printf("level %d, sum %d\n", level, sum);
  return 0;
}
