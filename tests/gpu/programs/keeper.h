// An object that keeps a number on the device, and fetches and prints it when it is destroyed.
#ifndef LIGHTER_TESTS_PROGRAMS_KEEPER_H
#define LIGHTER_TESTS_PROGRAMS_KEEPER_H

#include <stdio.h>

struct keeper {
  const char *name = nullptr;
  int number = 0;

  void keep(const char *its_name, int value) {
    int *place = &number;
    name = its_name, number = value;
#pragma omp target enter data map(to : place[ : 1])
    number = 0;
  }

  void fetch() {
    if (!name) return;
    int *place = &number;
#pragma omp target exit data map(from : place[ : 1])
    printf("%s %d\n", name, *place);
    name = nullptr;
  }

  ~keeper() { fetch(); }
};

#endif
