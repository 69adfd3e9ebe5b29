// Kernels whose metadata the tests know. Compiled twice and linked, so that there are two notes.
int elsewhere(int value);

#if SECOND_PART
kernel void calls_out(global int *value) { *value = elsewhere(*value); }
#else
int elsewhere(int value) { return value + 1; }

kernel void bare(void) {}

kernel __attribute__((reqd_work_group_size(128, 1, 1))) void shares(global int *out, long n,
                                                                    char c) {
  local volatile int table[300];
  table[n] = c;
  *out = table[n + 1] + *(constant int *)__builtin_amdgcn_implicitarg_ptr();
}
#endif
