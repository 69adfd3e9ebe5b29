// Constructs with `nowait` that are in flight on an isolated device, with no thread of the host's.
#include "harness.h"

#include <dirent.h>
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define TWO_RUNNERS "LIGHTER_ISOLATED=on LIBOMP_NUM_HIDDEN_HELPER_THREADS=2"

enum { MANY = 40 };

static int arrived, is_released;
#pragma omp declare target(arrived, is_released)

#pragma omp begin declare target
static void meet(int count) {
  __atomic_add_fetch(&arrived, 1, __ATOMIC_SEQ_CST);
  while (__atomic_load_n(&arrived, __ATOMIC_SEQ_CST) < count) usleep(1000);
}

static void wait_for_release(void) {
  meet(0);
  while (!__atomic_load_n(&is_released, __ATOMIC_SEQ_CST)) usleep(1000);
}
#pragma omp end declare target

static void await_arrivals(int count) {
#pragma omp target
  while (__atomic_load_n(&arrived, __ATOMIC_SEQ_CST) < count) usleep(1000);
}

static void release(void) {
#pragma omp target
  __atomic_store_n(&is_released, 1, __ATOMIC_SEQ_CST);
}

// With earlier compilers, each construct holds a thread.
#if __clang_major__ >= 17
static int thread_count(void) {
  int count = 0;
  DIR *threads = opendir("/proc/self/task");
  CHECK(threads);
  for (const struct dirent *each; (each = readdir(threads));) count += each->d_name[0] != '.';
  closedir(threads);
  return count;
}

// They share a mapping that the first makes, so that must not stay busy while its kernel runs.
TEST(many_regions_are_in_flight_on_few_threads, .environment = TWO_RUNNERS) {
  int results[MANY] = {0}, table[MANY], before = thread_count();
  for (int i = 0; i < MANY; i++) table[i] = 3 * i;
  for (int i = 0; i < MANY; i++) {
#pragma omp target nowait map(to : table) map(from : results[i : 1])
    wait_for_release(), results[i] = table[i];
  }
  await_arrivals(MANY);
  CHECK(thread_count() - before <= MANY / 2);
  release();
#pragma omp taskwait
  for (int i = 0; i < MANY; i++) CHECK_EQUAL(results[i], 3 * i);
  CHECK(!omp_target_is_present(table, 0));
}

TEST(a_hard_pause_is_refused_meanwhile, .environment = TWO_RUNNERS) {
  int result = 0;
#pragma omp target nowait map(from : result)
  wait_for_release(), result = 5;
  await_arrivals(1);
  CHECK(omp_pause_resource(omp_pause_hard, 0) != 0);
  release();
#pragma omp taskwait
  CHECK_EQUAL(result, 5);
}
#endif

TEST(more_regions_than_may_be_in_flight_all_run, .environment = TWO_RUNNERS) {
  enum { COUNT = 500 };
  static int results[COUNT];
  for (int i = 0; i < COUNT; i++) {
#pragma omp target nowait map(from : results[i : 1])
    usleep(1000), results[i] = i;
  }
#pragma omp taskwait
  for (int i = 0; i < COUNT; i++) CHECK_EQUAL(results[i], i);
}

// All at once, they could need more memory than the device has.
TEST(large_regions_are_in_flight_only_as_many_as_there_are_runners, .environment = TWO_RUNNERS) {
  enum { COUNT = 5, SIZE = 5 << 20 };
  char *all = calloc(COUNT, SIZE);
  CHECK(all);
  for (size_t i = 0; i < COUNT; i++) {
    char *own = all + i * SIZE;
#pragma omp target nowait map(from : own[ : SIZE])
    {
      own[SIZE - 1] = (char)__atomic_add_fetch(&arrived, 1, __ATOMIC_SEQ_CST);
      usleep(20000);
      __atomic_sub_fetch(&arrived, 1, __ATOMIC_SEQ_CST);
    }
  }
#pragma omp taskwait
  for (size_t i = 1; i <= COUNT; i++) CHECK(all[i * SIZE - 1] == 1 || all[i * SIZE - 1] == 2);
  free(all);
}

TEST(a_kernel_prints_meanwhile, .environment = TWO_RUNNERS, .output = "device host") {
#pragma omp target nowait
  usleep(20000), printf("device "), fflush(NULL), wait_for_release();
  await_arrivals(1);
  printf("host");
  release();
#pragma omp taskwait
}

TEST(a_late_failure_names_the_line, .environment = TWO_RUNNERS,
     .error = "*deferred.c:*: device 0: its worker died: Killed*") {
#pragma omp target nowait
  usleep(20000), kill(getpid(), SIGKILL), pause();
#pragma omp taskwait
}

static int last_result;
static void print_result(void) { printf("%d", last_result); }

TEST(exit_waits_for_the_copy_back, .environment = TWO_RUNNERS, .output = "7") {
  atexit(print_result);
#pragma omp target nowait map(from : last_result)
  meet(1), usleep(50000), last_result = 7;
  await_arrivals(1);
  exit(EXIT_SUCCESS);
}

// The child has no way to the memory of the parent's other threads.
TEST(the_child_of_a_fork_does_not_wait_for_them,
     .environment = TWO_RUNNERS " ASAN_OPTIONS=detect_leaks=0") {
  int result = 0, outcome = -1;
#pragma omp target nowait map(from : result)
  wait_for_release(), result = 5;
  await_arrivals(1);
  if (fork() == 0) exit(omp_pause_resource(omp_pause_soft, 0));
  CHECK(wait(&outcome) > 0 && outcome == 0);
  release();
#pragma omp taskwait
  CHECK_EQUAL(result, 5);
}
