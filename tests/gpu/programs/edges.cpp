// Where a program meets the GPU's driver itself: at exit, after fork, in parameters, and beside its
// own use of CUDA. These hold on real GPUs too. Cases that start with `cuda_` need NVIDIA's.
#include "../backend/body.h"
#include "keeper.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

extern "C" size_t omp_get_gprivate_limit(int device, int access_group);

template <class... Arguments> static int cuda(const char *name, Arguments... arguments) {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW), *function = driver ? dlsym(driver, name) : NULL;
  CHECK(function);
  return ((int (*)(Arguments...))function)(arguments...);
}

static int doubled(int number) {
#pragma omp target map(number)
  number *= 2;
  return number;
}

// The order at exit.

#pragma omp begin declare target
struct witness {
  int *ended = nullptr;
  ~witness() {
    if (ended) *ended = 1;
  }
};
witness on_device;
#pragma omp end declare target

static keeper global, for_early_handler, for_late_handler;
static int *device_has_ended, deferred;

template <int Which> static keeper &local_static() {
  static keeper kept;
  return kept;
}

static void early_handler() {
  for_early_handler.fetch();
  printf("kernel %d, device destructor %d\n", doubled(21), *device_has_ended);
}

static void late_handler() {
  printf("deferred %d\n", deferred);
  for_late_handler.fetch();
}

__attribute__((destructor)) static void report_device_destructor() {
  if (device_has_ended) printf("device destructor %d\n", *device_has_ended);
}

static void leave_work_for_exit(bool starts_cuda) {
  local_static<0>();
  CHECK(!atexit(early_handler));
  if (starts_cuda) CHECK(!cuda("cuInit", 0U));
  global.keep("global", 1);
  local_static<0>().keep("early static", 2);
  for_early_handler.keep("early handler", 3);
  local_static<1>().keep("late static", 4);
  for_late_handler.keep("late handler", 5);
  CHECK(!atexit(late_handler));
  int *ended = device_has_ended = (int *)llvm_omp_target_alloc_host(sizeof(int), DEVICE);
  *ended = 0;
#pragma omp target is_device_ptr(ended)
  on_device.ended = ended;
#pragma omp target nowait map(from : deferred)
  deferred = 6;
}

#define AT_EXIT                                                                                    \
  "deferred 6\nlate handler 5\nlate static 4\nearly handler 3\nkernel 42, device destructor 0\n"   \
  "early static 2\nglobal 1\ndevice destructor 1\n"

TEST(handlers_and_destructors_offload_at_exit, .output = AT_EXIT) { leave_work_for_exit(false); }

TEST(cuda_may_be_started_by_the_program, .output = AT_EXIT) { leave_work_for_exit(true); }

TEST(a_plugin_offloads_at_exit, .output = "plugin 8\nglobal 1\n") {
  char path[4096];
  snprintf(path, sizeof path, "%s.so", program_invocation_name);
  void *plugin = dlopen(path, RTLD_NOW);
  CHECK(plugin);
  ((void (*)(int))dlsym(plugin, "use_plugin"))(false);
  global.keep("global", 1);
}

static int for_last;

__attribute__((destructor)) static void offload_last() {
  if (for_last) printf("last %d\n", doubled(for_last));
}

TEST(cuda_outlasts_destructor_functions, .output = "last 4\n") { for_last = doubled(1); }

TEST(a_child_forked_before_the_first_offload_has_the_gpu) {
  int outcome = -1;
  pid_t child = fork();
  CHECK_EQUAL(doubled(4), 8);
  CHECK(omp_get_num_devices() > 0);
  if (child) CHECK(waitpid(child, &outcome, 0) == child && outcome == 0);
}

// Parameters.

#if defined(__NVPTX__) || defined(__AMDGCN__)
#define ON_GPU(variable) (void)(variable)
#define ON_HOST(variable)
#else
#define ON_GPU(variable)
#define ON_HOST(variable) (void)(variable)
#endif

TEST(only_the_host_captures_the_last_variables) {
  int result = 0, step = 3, one = 1, other = 2;
#pragma omp target map(result)
  {
    result += step;
    ON_HOST(one);
    ON_HOST(other);
  }
  CHECK_EQUAL(result, one + other);
}

TEST(only_the_device_captures_a_variable,
     .error = "*it takes ? parameters, but the program passes ?; *") {
  int result = 0, missing = 1;
#pragma omp target map(result)
  {
    result++;
    ON_GPU(missing);
  }
  CHECK(!missing);
}

// The program's own use of CUDA. An offload leaves the context current.

TEST(cuda_blocks_that_touch_are_copied_apart) {
  enum { BLOCKS = 8, SIZE = 512 };
  static unsigned char host[BLOCKS][SIZE];
  unsigned char *a = host[2], *b = host[3], *c = host[4];
  void *blocks[BLOCKS];
  doubled(1);
  for (int i = 0; i < BLOCKS; i++) {
    CHECK(!cuda("cuMemAlloc_v2", &blocks[i], (size_t)SIZE));
    CHECK(!omp_target_associate_ptr(host[i], blocks[i], SIZE, 0, DEVICE));
    memset(host[i], i, SIZE);
  }
#pragma omp target update to(a[ : SIZE], b[ : SIZE], c[ : SIZE])
  memset(host, 0, sizeof host);
#pragma omp target update from(c[ : SIZE], a[ : SIZE], b[ : SIZE])
  for (int i = 0; i < SIZE; i++) CHECK(a[i] == 2 && b[i] == 3 && c[i] == 4);
}

TEST(cuda_pins_memory_for_maps) {
  const size_t size = 1 << 20;
  unsigned char *allocated, *registered = (unsigned char *)aligned_alloc(4096, size);
  doubled(1);
  CHECK(!cuda("cuMemHostAlloc", &allocated, size, 0U));
  CHECK(!cuda("cuMemHostRegister_v2", registered, size, 0U));
  for (int round = 0; round < 2; round++) {
    for (size_t i = 0; i < size; i++) allocated[i] = pattern_at(i + round);
#pragma omp target map(to : allocated[ : size]) map(from : registered[ : size])
    registered[size - 1] = allocated[size - 1];
    CHECK_EQUAL(registered[size - 1], pattern_at(size - 1 + round));
    if (round == 0) CHECK(!cuda("cuMemHostUnregister", registered));
  }
  free(registered);
}

TEST(cuda_and_lighter_name_the_device_alike) {
  unsigned char uuid[16];
  const char *(*uid_of)(int) = (const char *(*)(int))dlsym(RTLD_DEFAULT, "omp_get_uid_from_device");
  char wanted[40];
  int device;
  doubled(1);
  CHECK(!cuda("cuCtxGetDevice", &device) && !cuda("cuDeviceGetUuid_v2", uuid, device));
  snprintf(wanted, sizeof wanted, "-%02x%02x%02x%02x-", uuid[0], uuid[1], uuid[2], uuid[3]);
  CHECK(strstr(uid_of(DEVICE), wanted));
}

TEST(the_limit_of_team_memory_is_known) {
  enum { CONTENTION_GROUP, PARALLEL_TEAM };
  size_t limit = omp_get_gprivate_limit(DEVICE, CONTENTION_GROUP);
  CHECK(limit >= 48 << 10 && limit <= 1 << 20);
  CHECK_EQUAL(omp_get_gprivate_limit(DEVICE, PARALLEL_TEAM), 0);
  CHECK_EQUAL(omp_get_gprivate_limit(HOST, CONTENTION_GROUP), 0);
}

// Kernels that are in flight together.

enum { LENGTH = 2048 };
static long first_sum, second_sum, third_sum, cells[3][LENGTH];

static void reduce_later() {
#pragma omp target teams distribute parallel for num_teams(8) reduction(+ : first_sum) nowait
  for (int i = 0; i < LENGTH; i++) first_sum += 1;
#pragma omp target teams distribute parallel for num_teams(5) reduction(+ : second_sum) nowait
  for (int i = 0; i < LENGTH; i++) second_sum += 2;
#pragma omp target teams distribute num_teams(3) reduction(+ : third_sum) nowait
  for (int i = 0; i < 6; i++) third_sum += LENGTH / 2;
}

static void count_later(long *own) {
#pragma omp target teams distribute parallel for num_teams(2) map(own[ : LENGTH]) nowait
  for (int i = 0; i < LENGTH; i++) own[i]++;
}

TEST(deferred_reductions_keep_their_sums_apart, .repeats = 3) {
  for (int round = 1; round <= 4; round++) {
    reduce_later();
    for (long *own : cells) count_later(own);
#pragma omp taskwait
    long each = (long)round * LENGTH;
    CHECK(first_sum == each && second_sum == 2 * each && third_sum == 3 * each);
    for (long *own : cells) CHECK_EQUAL(own[LENGTH - 1], round);
  }
}

TEST(many_independent_regions_are_in_flight) {
  enum { REGIONS = 64 };
  static int results[REGIONS];
  for (int i = 0; i < REGIONS; i++) {
#pragma omp target nowait map(from : results[i : 1])
    results[i] = i * i;
  }
#pragma omp taskwait
  for (int i = 0; i < REGIONS; i++) CHECK_EQUAL(results[i], i * i);
}

TEST(long_chains_keep_their_order_side_by_side) {
  enum { CHAINS = 3, STEPS = 40 };
  unsigned long values[CHAINS] = {0}, expected = 0;
#pragma omp target data map(values)
  {
    for (int step = 0; step < STEPS; step++)
      for (int chain = 0; chain < CHAINS; chain++) {
#pragma omp target nowait depend(inout : values[chain])
        values[chain] = values[chain] * 3 + step;
      }
#pragma omp taskwait
  }
  for (int step = 0; step < STEPS; step++) expected = expected * 3 + step;
  for (unsigned long value : values) CHECK(value == expected);
}
