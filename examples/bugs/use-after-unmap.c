// The device's address of `table` is kept beyond its data region.
#include <stdio.h>

int main(void) {
  int table[4] = {1, 2, 3, 4}, *on_device, first = 0;
#pragma omp target data map(to : table) use_device_addr(table)
  on_device = table;
#pragma omp target is_device_ptr(on_device) map(from : first)
  first = on_device[0];
  printf("%d\n", first);
}
