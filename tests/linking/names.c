// A library with no device code, whose names the C library has too.
#include "expect.h"

#pragma omp begin declare target
int advance(int value), twice_advanced(int value);
#pragma omp end declare target

#ifdef LIBRARY
int step = 1, daylight = 20;
int advance(int value) { return value + step + daylight; }
int twice_advanced(int value) { return advance(advance(value)); }
#else
int main(void) {
  int once = 0, twice = 0;
#pragma omp target map(once, twice)
  once = advance(100), twice = twice_advanced(100);
  EXPECT(once, 121);
  EXPECT(twice, 142);
}
#endif
