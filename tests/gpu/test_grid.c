// The teams and threads of a GPU's launch.
#include "kernel/llvm/llvm.h"
#include "unit.h"

static lt_kernel_device device = {.limits = {.warp_size = 32,
                                             .usual_threads = 128,
                                             .usual_teams = 3200,
                                             .most_threads = 1024,
                                             .most_block = {1024, 1024, 64},
                                             .most_teams = {1 << 30, 65535, 65535}}};

static uint32_t drivers_most_threads;

static lt_status choose(const lt_llvm_kernel *own, const lt_launch *launch, lt_gpu_grid *grid) {
  lt_kernel_image image = {.device = &device};
  lt_kernel kernel = {.image = &image, .most_threads = drivers_most_threads, .state = (void *)own};
  return lt_llvm_choose_grid(&kernel, launch, grid);
}

static void assert_grid(const lt_llvm_kernel *kernel, lt_launch launch, uint32_t teams,
                        uint32_t threads) {
  lt_gpu_grid grid;
  assert_ok(choose(kernel, &launch, &grid));
  assert_int_equal(grid.teams[0], teams);
  assert_int_equal(grid.threads[0], threads);
}

static const lt_llvm_kernel generic = {.mode = LT_LLVM_GENERIC}, spmd = {.mode = LT_LLVM_SPMD};

UNIT_TEST(clauses_are_met_within_the_limits) {
  assert_grid(&generic, (lt_launch){.teams = -1}, 1, 128);
  assert_grid(&generic, (lt_launch){.teams = 7, .threads = 64}, 7, 96);
  assert_grid(&spmd, (lt_launch){.teams = INT32_MAX, .threads = INT32_MAX}, 1 << 30, 1024);
  assert_grid(&(lt_llvm_kernel){.mode = LT_LLVM_SPMD, .most_threads = 200},
              (lt_launch){.threads = 512}, 3200, 200);
  drivers_most_threads = 384;
  assert_grid(&spmd, (lt_launch){.threads = 512}, 3200, 384);
  drivers_most_threads = 0;
}

UNIT_TEST(a_loop_gets_teams_for_its_trip_count) {
  assert_grid(&generic, (lt_launch){.trip_count = 100}, 100, 128);
  assert_grid(&spmd, (lt_launch){.trip_count = 100}, 4, 32);
  assert_grid(&spmd, (lt_launch){.trip_count = 100, .threads = 64}, 2, 64);
  assert_grid(&spmd, (lt_launch){.trip_count = 200000}, 3125, 64);
  assert_grid(&spmd, (lt_launch){.trip_count = UINT64_MAX}, 3200, 128);
  assert_grid(&(lt_llvm_kernel){.mode = LT_LLVM_SPMD_LOOPLESS}, (lt_launch){.trip_count = 1000001},
              7813, 128);
}

UNIT_TEST(a_limit_on_all_threads_allows_more_teams_the_smaller_they_are) {
  static const lt_llvm_kernel loopless = {.mode = LT_LLVM_SPMD_LOOPLESS};
  lt_gpu_grid grid;
  device.limits.most_grid[0] = INT32_MAX;
  assert_grid(&spmd, (lt_launch){.teams = INT32_MAX, .threads = 1024}, (1 << 21) - 1, 1024);
  assert_grid(&loopless, (lt_launch){.trip_count = 1 << 30}, 1 << 23, 128);
  assert_fails_with(choose(&loopless, &(lt_launch){.trip_count = 1U << 31}, &grid), "too many");
  device.limits.most_grid[0] = 0;
}

UNIT_TEST(the_environment_counts_only_without_a_clause) {
  device.teams = 10, device.teams_thread_limit = 16;
  assert_grid(&spmd, (lt_launch){0}, 10, 16);
  assert_grid(&spmd, (lt_launch){.teams = 20, .threads = 64}, 20, 64);
  device.teams = device.teams_thread_limit = 0;
}

UNIT_TEST(a_bare_kernel_gets_its_grid_or_a_message) {
  static const lt_llvm_kernel bare = {.mode = LT_LLVM_BARE};
  uint32_t wanted[] = {2, 3, 0, 4, 5, 6};
  lt_launch launch = {.teams = 2, .threads = 4, .bare_grid = wanted};
  lt_gpu_grid grid;
  assert_ok(choose(&bare, &launch, &grid));
  assert_memory_equal(&grid, (&(lt_gpu_grid){{2, 3, 1}, {4, 5, 6}, 0}), sizeof grid);
  wanted[5] = 64;
  assert_fails_with(choose(&bare, &launch, &grid), "1280 threads in a team");
  wanted[1] = 70000;
  assert_fails_with(choose(&bare, &launch, &grid), "70000 teams of 5 threads along y");
}

// The host passes 1, 2 and 3. Gives the kernel's parameters as digits, with 9 for the environment.
static lt_status pass_three(lt_environment_place place, uint32_t taken, int *digits) {
  lt_llvm_image own = {.convention.accepted = UINT8_MAX};
  lt_kernel_image image = {.device = &device, .state = &own};
  lt_kernel kernel = {.image = &image, .parameters = {true, taken}, .state = (void *)&spmd};
  uintptr_t words[] = {0, 1, 2, 3};
  lt_launch launch = {.parameters = words + 1, .parameter_count = 3, .environment = place};
  lt_gpu_grid grid;
  lt_bytes given;
  LT_TRY(lt_llvm_arrange(&kernel, &launch, NULL, &grid, &given));
  *digits = 0;
  LT_ELF_FOR_EACH(uintptr_t, word, given) *digits = *digits * 10 + (int)LT_MIN(word, 9);
  return LT_OK;
}

UNIT_TEST(a_kernel_gets_as_many_parameters_as_it_has) {
  static const int cases[][3] = {{LT_ENVIRONMENT_NONE, 3, 123},   {LT_ENVIRONMENT_NONE, 1, 1},
                                 {LT_ENVIRONMENT_FIRST, 4, 9123}, {LT_ENVIRONMENT_FIRST, 2, 91},
                                 {LT_ENVIRONMENT_LAST, 3, 129},   {LT_ENVIRONMENT_LAST, 2, 19}};
  int digits = 0;
  for (size_t i = 0; i < LT_COUNT_OF(cases); i++) {
    assert_ok(pass_three((lt_environment_place)cases[i][0], (uint32_t)cases[i][1], &digits));
    assert_int_equal(digits, cases[i][2]);
  }
  assert_fails_with(pass_three(LT_ENVIRONMENT_FIRST, 5, &digits), "takes 5 parameters");
}

// The variables that ROCm's compilers put beside a kernel.
static uint8_t rocm_mode, rocm_is_spread;

static lt_status find_companion(lt_kernel_image *image, const char *name, lt_range *global) {
  static const uint16_t threads = 64;
  (void)image;
  *global = !strcmp(name, "k_wg_size")        ? (lt_range){(uintptr_t)&threads, sizeof threads}
            : !strcmp(name, "k_exec_mode")    ? (lt_range){(uintptr_t)&rocm_mode, 1}
            : !strcmp(name, "k_multi_device") ? (lt_range){(uintptr_t)&rocm_is_spread, 1}
                                              : (lt_range){0};
  return LT_OK;
}

static lt_status copy_out(lt_kernel_image *image, lt_op op, const lt_launch *launch) {
  (void)image, (void)launch;
  memcpy((void *)op.to, (const void *)op.from, op.size);
  return LT_OK;
}

static lt_status prepare_from_rocm(uint8_t mode, lt_llvm_kernel *prepared) {
  static const lt_kernel_services services = {.find_global = find_companion, .run = copy_out};
  static lt_llvm_image own = {.machine = EM_AMDGPU, .reductions = ""};
  lt_kernel_image image = {.services = &services, .device = &device, .state = &own};
  lt_kernel kernel = {.image = &image, .name = "k"};
  rocm_mode = mode;
  LT_TRY(lt_llvm_prepare(&kernel));
  *prepared = *(lt_llvm_kernel *)kernel.state;
  free(kernel.state);
  return LT_OK;
}

UNIT_TEST(amdclangs_loops_get_a_grid_and_its_reductions_a_message) {
  lt_llvm_kernel kernel;
  for (uint8_t mode = 4; mode <= 7; mode++) {
    bool has_loop = mode % 2;
    assert_ok(prepare_from_rocm(mode, &kernel));
    assert_grid(&kernel, (lt_launch){.trip_count = 640001}, has_loop ? 3200 : 10001, 64);
  }
  assert_fails_with(prepare_from_rocm(8, &kernel), "-fno-openmp-target-xteam-reduction");
  assert_fails_with(prepare_from_rocm(9, &kernel), "unknown execution mode 9");
  rocm_is_spread = 1;
  assert_fails_with(prepare_from_rocm(2, &kernel), "-fopenmp-target-multi-device");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_limit_on_all_threads_allows_more_teams_the_smaller_they_are),
      cmocka_unit_test(a_kernel_gets_as_many_parameters_as_it_has),
      cmocka_unit_test(clauses_are_met_within_the_limits),
      cmocka_unit_test(amdclangs_loops_get_a_grid_and_its_reductions_a_message),
      cmocka_unit_test(a_loop_gets_teams_for_its_trip_count),
      cmocka_unit_test(the_environment_counts_only_without_a_clause),
      cmocka_unit_test(a_bare_kernel_gets_its_grid_or_a_message)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
