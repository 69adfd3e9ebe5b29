// Each source here is a program, and with -DLIBRARY a shared library. It is silent if all is right.
#ifndef LIGHTER_TESTS_EXPECT_H
#define LIGHTER_TESTS_EXPECT_H

#include <omp.h>
#include <stdio.h>

#define EXPECT(got, wanted)                                                                        \
  do {                                                                                             \
    long got_value = (long)(got);                                                                  \
    if (got_value != (long)(wanted)) printf("line %d: %s is %ld\n", __LINE__, #got, got_value);    \
  } while (0)

#endif
