// Kernels whose metadata the tests know. The function is compiled apart from them, so that the
// compiler cannot know its stack, and so that the code object has two notes.
int elsewhere(int value);

#if defined FUNCTION || defined WHOLE
int elsewhere(int value) { return value + 1; }
#endif
#ifndef FUNCTION
__attribute__((visibility("protected"))) global long total = 5;

kernel void bare(void) {}

kernel void fold(global long *value, long digit) { *value = *value * 3 + digit; }

kernel void calls_out(global int *value) { *value = elsewhere(*value); }

kernel __attribute__((reqd_work_group_size(128, 1, 1))) void shares(global int *out, long n,
                                                                    char c) {
  local volatile int table[300];
  table[n] = c;
  *out = table[n] - c + *(constant int *)__builtin_amdgcn_implicitarg_ptr();
}
#endif
