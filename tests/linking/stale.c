// A library with no image for the device, whose region uses what USED says.
#include "expect.h"

#pragma omp begin declare target
extern int table[4];
int first_of_table(void);
#pragma omp end declare target
int library_reads(void);

#ifdef LIBRARY
#pragma omp begin declare target
int own = 5;
#pragma omp end declare target

int library_reads(void) {
  int value = 0;
#ifdef MAPS_OWN
#pragma omp target enter data map(to : own)
#endif
#pragma omp target map(from : value)
  value = USED;
  return value;
}
#else
#pragma omp begin declare target
int table[4];
int first_of_table(void) { return table[0]; }
#pragma omp end declare target

int main(void) {
#pragma omp target
  table[0] = 5;
  EXPECT(library_reads(), 5);
}
#endif
