// Code that a kernel reaches through a pointer. For a CPU, the compiler makes no look-up.
#include "harness.h"

#include <omp.h>
#include <pthread.h>

#pragma omp begin declare target
int factor = 1;
int get_factor(void) { return factor; }
#pragma omp end declare target

TEST(a_pointer_that_the_kernel_takes_is_the_devices) {
  int seen = 0;
#pragma omp target map(from : seen)
  {
    int (*volatile called)(void) = get_factor;
    factor = 10;
    seen = called();
  }
  CHECK_EQUAL(seen + get_factor(), 11);
}

#pragma omp begin declare target
static void *ask_for_device(void *answers) {
  ((int *)answers)[0] = omp_get_device_num();
  ((int *)answers)[1] = omp_get_num_devices();
  return NULL;
}
#pragma omp end declare target

TEST(a_thread_that_a_kernel_makes_knows_its_device) {
  int answers[2] = {0};
#pragma omp target map(answers) device(1)
  {
    pthread_t thread;
    if (!pthread_create(&thread, NULL, ask_for_device, answers)) pthread_join(thread, NULL);
  }
  CHECK_EQUAL(answers[0], 1);
  CHECK_EQUAL(answers[1], omp_get_num_devices());
}

#if __clang_major__ >= 18
typedef int function(int);

// Between them, they start with each kind of instruction that a detour has to move.
#pragma omp begin declare target indirect
int scale(int value) { return value * factor; }
int next(int value) { return value + 1; }
int is_on_device(int value) { return (void)value, !omp_is_initial_device(); }
int device_number(int value) { return (void)value, omp_get_device_num(); }
__attribute__((noinline)) int twice(int value) { return 2 * value * factor; }
int through_a_jump(int value) { return twice(value); }
int through_a_call(int value) { return twice(value) + 1; }
int by_a_test(int value) { return value ? twice(value) + 2 : 0; }
#pragma omp end declare target

static int call_on(int device, function *called, int value) {
  struct {
    function *volatile called;
    int value;
  } holder = {called, value};
#pragma omp target map(holder) device(device)
  holder.value = holder.called(holder.value);
  return holder.value;
}

static int call_on_host(function *volatile called, int value) { return called(value); }

static void set_factor(int device, int value) {
#pragma omp target device(device)
  factor = value;
}

TEST(each_device_and_the_host_reach_their_own_version) {
  const struct {
    function *called;
    int times, plus;
  } kinds[] = {{scale, 7, 0},
               {next, 0, 8},
               {through_a_jump, 14, 0},
               {through_a_call, 14, 1},
               {by_a_test, 14, 2}};
  set_factor(0, 10);
  set_factor(1, 20);
  for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
    CHECK_EQUAL(call_on(0, kinds[i].called, 7), 10 * kinds[i].times + kinds[i].plus);
    CHECK_EQUAL(call_on(1, kinds[i].called, 7), 20 * kinds[i].times + kinds[i].plus);
    CHECK_EQUAL(call_on_host(kinds[i].called, 7), kinds[i].times + kinds[i].plus);
  }
  CHECK_EQUAL(call_on_host(by_a_test, 0), 0);
  CHECK_EQUAL(call_on(0, is_on_device, 0) - call_on_host(is_on_device, 0), 1);
  CHECK_EQUAL(call_on(1, device_number, 0), 1);
}

TEST(so_does_every_thread_of_a_kernel_and_its_tasks) {
  function *table[] = {scale};
  int sum = 0;
  set_factor(0, 10);
#pragma omp target teams distribute parallel for num_teams(2) num_threads(2) reduction(+ : sum)    \
    map(to : table)
  for (int i = 0; i < 100; i++) sum += table[0](1);
#pragma omp target parallel num_threads(3) map(to : table) map(sum)
#pragma omp single nowait
  for (int i = 0; i < 100; i++) {
#pragma omp task
#pragma omp atomic
    sum += table[0](1);
  }
  CHECK_EQUAL(sum, 2000);
#pragma omp parallel for num_threads(3) reduction(+ : sum)
  for (int i = 0; i < 100; i++) sum -= call_on_host(scale, 1);
  CHECK_EQUAL(sum, 1900);
}

TEST(a_pause_leaves_the_host_its_version_and_the_device_a_fresh_one) {
  set_factor(0, 10);
  CHECK_EQUAL(omp_pause_resource(omp_pause_hard, 0), 0);
  factor = 3;
  CHECK_EQUAL(call_on_host(scale, 1), 3);
  CHECK_EQUAL(call_on(0, scale, 1), 1);
}
#endif
