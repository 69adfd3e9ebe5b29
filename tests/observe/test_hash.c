// The profile's hash must not slow the code that runs after it.
#include "observe/profile/hash.h"
#include "unit.h"

static void the_upper_halves_of_registers_are_left_clear(void **state) {
  (void)state;
  SKIP_UNLESS(__builtin_cpu_supports("avx2"), "this processor is below x86-64-v3");
  static const char bytes[4096];
  uint64_t upper_half = 1;
  __asm__ volatile("vpcmpeqd %%ymm15, %%ymm15, %%ymm15" ::: "xmm15", "memory");
  lt_hash_bytes(bytes, sizeof bytes, 0);
  __asm__ volatile("vextracti128 $1, %%ymm15, %%xmm15; vmovq %%xmm15, %0"
                   : "=r"(upper_half)
                   :
                   : "xmm15", "memory");
  assert_int_equal(upper_half, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_upper_halves_of_registers_are_left_clear)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
