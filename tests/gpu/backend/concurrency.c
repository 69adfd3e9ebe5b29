// Work that is under way at the same time: nowait regions, host threads and a foreign stream.
#include "body.h"

#include <dlfcn.h>

TEST(nowait_regions_keep_their_dependences) {
  enum { CHAINS = 4, LENGTH = 500 };
  static long cells[CHAINS][LENGTH];
  for (int chain = 0; chain < CHAINS; chain++) {
    long *own = cells[chain];
#pragma omp target enter data map(to : own[ : LENGTH]) nowait depend(out : own[0])
    for (long step = 1; step <= 3; step++) {
#pragma omp target teams distribute parallel for nowait depend(inout : own[0])
      for (int i = 0; i < LENGTH; i++) own[i] = own[i] * 10 + step;
    }
#pragma omp target exit data map(from : own[ : LENGTH]) nowait depend(inout : own[0])
  }
#pragma omp taskwait
  for (int i = 0; i < CHAINS * LENGTH; i++) CHECK_EQUAL(cells[i / LENGTH][i % LENGTH], 123);
}

// One construct has resident data in some rounds, and in others copies or runs on the host.
TEST(nowait_regions_follow_each_other_wherever_their_data_is) {
  enum { ROUNDS = 60 };
  unsigned long resident = 1, passing = 1, expected = 1;
#pragma omp target data map(resident)
  {
    for (int round = 0; round < ROUNDS; round++) {
      unsigned long *value = round % 5 < 3 ? &resident : &passing;
#pragma omp target nowait map(value[ : 1]) depend(inout : resident) if (round % 10 != 9)
      *value = *value * 3 + round;
      if (round % 5 != 2) continue;
#pragma omp target nowait map(resident, passing) depend(inout : resident)
      passing += resident;
    }
#pragma omp taskwait
  }
  unsigned long expected_passing = 1;
  for (int round = 0; round < ROUNDS; round++) {
    unsigned long *value = round % 5 < 3 ? &expected : &expected_passing;
    *value = *value * 3 + round;
    if (round % 5 == 2) expected_passing += expected;
  }
  CHECK(resident == expected && passing == expected_passing);
}

TEST(host_threads_share_a_table_and_reduce_apart) {
  static int table[256];
  for (int i = 0; i < 256; i++) table[i] = i;
#pragma omp parallel for num_threads(4)
  for (int job = 0; job < 40; job++) {
    long sum = 0;
#pragma omp target teams distribute parallel for map(to : table) reduction(+ : sum)
    for (int i = 0; i < 256; i++) sum += (long)table[i] * job;
    CHECK_EQUAL(sum, 32640L * job);
  }
}

static void fill_through_cuda(omp_interop_t object, void *bytes, size_t size) {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW);
  CHECK(driver);
  int (*enter)(void *) = (int (*)(void *))dlsym(driver, "cuCtxSetCurrent"), result;
  int (*fill)(void *, unsigned char, size_t, void *) =
      (int (*)(void *, unsigned char, size_t, void *))dlsym(driver, "cuMemsetD8Async");
  void *stream = omp_get_interop_ptr(object, omp_ipr_targetsync, &result);
  void *context = omp_get_interop_ptr(object, omp_ipr_device_context, &result);
  CHECK(stream && context && !enter(context));
  CHECK(!fill(bytes, 9, size, stream));
}

// Some compilers give interop a line of another function.
__attribute__((nodebug)) static void interop_waits_for_foreign_work(void);

TEST(interop_waits_for_foreign_work) {
  enum { RUNTIME_CUDA = 1, SIZE = 5000 };
  unsigned char *bytes = omp_target_alloc(SIZE, DEVICE);
  omp_interop_t object = omp_interop_none;
  int result, sum = 0;
#pragma omp interop init(targetsync : object)
  CHECK_EQUAL(omp_get_interop_int(object, omp_ipr_device_num, &result), DEVICE);
  if (omp_get_interop_int(object, omp_ipr_fr_id, &result) == RUNTIME_CUDA)
    fill_through_cuda(object, bytes, SIZE);
  else omp_target_memset(bytes, 9, SIZE, DEVICE);
#pragma omp interop destroy(object)
#pragma omp target is_device_ptr(bytes) map(tofrom : sum)
  for (int i = 0; i < SIZE; i++) sum += bytes[i];
  CHECK_EQUAL(sum, 9 * SIZE);
  omp_target_free(bytes, DEVICE);
}
