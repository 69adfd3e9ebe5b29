// What the stand-in for HSA runs in place of the kernels of amd_kernels.cl.
#define KERNEL __attribute__((used, retain, visibility("default")))

#pragma omp declare target
KERNEL void fold(unsigned long *value, unsigned long digit) { *value = *value * 3 + digit; }

KERNEL void calls_out(int *value) { ++*value; }

KERNEL void shares(int *out) { *out = 1; }
#pragma omp end declare target

int region(void) {
  int value = 0;
#pragma omp target map(value)
  calls_out(&value);
  return value;
}
