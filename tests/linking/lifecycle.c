// Libraries that come and go, forks, and the end of the process.
#include "harness.h"

#include <dirent.h>
#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
  void *handle;
  int (*add)(int device, int amount);
} plugin;

static plugin open_plugin(void) {
  plugin opened = {dlopen("./plugin.so", RTLD_NOW), NULL};
  CHECK(opened.handle);
  opened.add = (int (*)(int, int))dlsym(opened.handle, "plugin_add");
  return opened;
}

static int plus_one(int value) {
#pragma omp target map(value)
  value = omp_is_initial_device() ? -1 : value + 1;
  return value;
}

static int parallel_sum(int count) {
  int sum = 0;
#pragma omp target parallel for num_threads(2) reduction(+ : sum)
  for (int i = 0; i < count; i++) sum++;
  return sum;
}

static char block[1 << 16];
static atomic_int launches, stop;

static void *keep_offloading(void *with_threads) {
  while (!stop) {
#pragma omp target data map(block)
    CHECK_EQUAL(with_threads ? parallel_sum(5) : plus_one(4), 5);
    launches++;
  }
  return NULL;
}

static pthread_t start_offloading(bool with_threads) {
  pthread_t thread;
  CHECK(!pthread_create(&thread, NULL, keep_offloading, with_threads ? &stop : NULL));
  while (launches < 10) usleep(100);
  return thread;
}

static void stop_offloading(pthread_t thread) {
  stop = 1;
  pthread_join(thread, NULL);
}

TEST(a_late_library_gets_its_own_globals_on_each_device) {
  CHECK_EQUAL(plus_one(1), 2);
  plugin library = open_plugin();
  for (int pass = 0; pass < 8; pass++)
    CHECK_EQUAL(library.add(pass % 4, pass % 4), 100 + pass % 4 * (pass / 4 + 1));
  void *total = dlsym(library.handle, "plugin_total");
  CHECK(omp_target_is_present(total, 2));
  dlclose(library.handle);
  CHECK(!omp_target_is_present(total, 2));
}

TEST(a_library_may_have_no_kernel) {
  double *weights = dlsym(dlopen("./data_only.so", RTLD_NOW), "weights"), middle = 0;
  weights[1] = 9;
#pragma omp target map(present, alloc : weights[0 : 3]) map(from : middle)
  middle = weights[1];
  CHECK(middle == 0.5);
}

static int count_descriptors(void) {
  int count = 0;
  DIR *listing = opendir("/proc/self/fd");
  CHECK(listing);
  while (readdir(listing)) count++;
  closedir(listing);
  return count;
}

static void reload(int times) {
  while (times-- > 0) {
    plugin library = open_plugin();
    CHECK_EQUAL(library.add(0, 1), 101);
    dlclose(library.handle);
  }
}

TEST(reloading_leaks_nothing, .skips_sanitizer = true) {
  reload(50);
  long memory = harness_resident_bytes();
  int descriptors = count_descriptors();
  reload(1000);
  CHECK_EQUAL(count_descriptors(), descriptors);
  CHECK(harness_resident_bytes() - memory < 256L * 1024);
}

TEST(libraries_come_and_go_while_another_thread_launches, .repeats = 3) {
  pthread_t thread = start_offloading(false);
  reload(100);
  stop_offloading(thread);
}

TEST(a_constructors_threads_may_offload, .environment = "PLUGIN_OFFLOADS_AT_LOAD=1", .repeats = 3) {
  CHECK_EQUAL(parallel_sum(3), 3);
  CHECK_EQUAL(open_plugin().add(0, 0), 103);
}

TEST(closing_all_descriptors_does_not_mix_up_images) {
  CHECK_EQUAL(plus_one(1), 2);
  for (int descriptor = 3; descriptor < 64; descriptor++) close(descriptor);
  reload(2);
}

TEST(threads_may_race_to_a_devices_first_use, .repeats = 10) {
  plugin library = open_plugin();
#pragma omp parallel num_threads(8)
  library.add(3, 1);
  CHECK_EQUAL(library.add(3, 0), 108);
}

TEST(a_child_offloads_whatever_other_threads_were_doing, .skips_isolated = true) {
  int kept = 10;
#pragma omp target enter data map(to : kept)
#pragma omp parallel num_threads(2)
  CHECK_EQUAL(parallel_sum(3), 3);
  pthread_t thread = start_offloading(false);
  for (int i = 0; i < 60; i++) {
    if (fork() == 0) {
      alarm(20);
#pragma omp target map(always, from : kept) map(block)
      kept += block[0] + 1;
      if (kept == 11 && i % 20 == 0) {
#pragma omp parallel num_threads(2)
        CHECK_EQUAL(parallel_sum(3), 3);
        omp_pause_resource_all(omp_pause_hard);
      }
      _exit(kept != 11);
    }
    int outcome = -1;
    harness_remove_libomp_file(wait(&outcome));
    CHECK_EQUAL(outcome, 0);
  }
  stop_offloading(thread);
}

TEST(exit_while_a_thread_launches, .repeats = 15) { pthread_detach(start_offloading(true)); }

static void *exit_soon(void *unused) {
  while (launches < 100) usleep(100);
  exit(0);
  return unused;
}

TEST(exit_from_another_thread_while_main_launches, .repeats = 10) {
  pthread_t thread;
  CHECK(!pthread_create(&thread, NULL, exit_soon, NULL));
  keep_offloading(NULL);
}

TEST(exit_with_nowait_regions_queued, .repeats = 5) {
  static int cells[40];
  for (int *cell = cells; cell < cells + 40; cell++) {
#pragma omp target parallel num_threads(2) nowait map(cell[0 : 1])
    usleep(5000), *cell = 1;
  }
  usleep(8000);
}

// The first lasts longer than exit waits for a blocking construct.
static void queue_chain(int first_us) {
  static int order;
  for (int i = 0; i < 3; i++) {
#pragma omp target nowait depend(inout : order)
    usleep(i ? 1000 : first_us), printf("%d", i);
  }
}

TEST(deferred_regions_finish_before_exit, .output = "012") { queue_chain(1200000); }

TEST(and_never_hang_it, .output = "012", .repeats = 20) { queue_chain(2000); }

static pthread_barrier_t has_queued;

static void *queue_and_idle(void *unused) {
  queue_chain(1200000);
  pthread_barrier_wait(&has_queued);
  for (;;) pause();
  return unused;
}

static void queue_on_another_thread(void) {
  pthread_t thread;
  pthread_barrier_init(&has_queued, NULL, 2);
  CHECK(!pthread_create(&thread, NULL, queue_and_idle, NULL));
  pthread_barrier_wait(&has_queued);
}

TEST(so_do_another_threads, .output = "012") { queue_on_another_thread(); }

TEST(also_if_libomp_runs_them, .output = "012", .environment = "OMP_CANCELLATION=true") {
  queue_on_another_thread();
}

static void *queue_and_end(void *unused) {
  queue_chain(20000);
  return unused;
}

TEST(a_thread_may_end_with_some_queued, .output = "012", .repeats = 5) {
  pthread_t thread;
  CHECK(!pthread_create(&thread, NULL, queue_and_end, NULL) && !pthread_join(thread, NULL));
}

// Before 16, libomp runs them, and its helpers keep the process alive.
#if __clang_major__ >= 16
TEST(even_the_main_one, .output = "012", .skips_sanitizer = true) {
  pthread_exit(queue_and_end(NULL));
}
#endif

static void queue_short_chain(void) { queue_chain(20000); }

TEST(and_those_of_an_exit_handler, .output = "012012") {
  atexit(queue_short_chain);
  queue_short_chain();
}

static void *defer_for_ever(void *waits) {
  static int order;
  for (;; launches++) {
#pragma omp target nowait depend(inout : order)
    usleep(waits ? 100 : 20000);
    if (!waits) continue;
#pragma omp taskwait
  }
}

static void leave_a_thread_deferring(bool waits) {
  pthread_t thread;
  CHECK(!pthread_create(&thread, NULL, defer_for_ever, waits ? &stop : NULL));
  while (launches < (waits ? 10 : 10000)) usleep(100);
  queue_chain(2000);
}

TEST(exit_while_a_thread_defers, .output = "012", .repeats = 15) { leave_a_thread_deferring(true); }

TEST(or_queues_far_ahead, .output = "012") { leave_a_thread_deferring(false); }

TEST(what_can_never_run_is_told, .skips_sanitizer = true,
     .warning = "the program ends with 1 deferred construct unfinished*") {
  static int order;
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp task depend(out : order)
    for (launches = 1; !stop;) usleep(100);
#pragma omp target nowait depend(in : order)
    puts("too early");
    while (!launches) usleep(100);
    exit(0);
  }
}

static void *never_end(void *unused) {
#pragma omp target
  for (;;) usleep(1000);
  return unused;
}

TEST(exit_with_another_threads_kernel_that_never_ends) {
  pthread_t thread;
  CHECK(!pthread_create(&thread, NULL, never_end, NULL));
  usleep(20000);
}

TEST(exit_from_inside_a_kernel) {
#pragma omp target nowait
  exit(0);
#pragma omp taskwait
  CHECK(!"the process went on");
}

TEST(also_if_libomp_runs_that, .environment = "OMP_CANCELLATION=true") {
  exit_from_inside_a_kernel();
}

static plugin closed_at_exit;
static pthread_t joined_at_exit;

static void clean_up(void) {
  stop_offloading(joined_at_exit);
  CHECK_EQUAL(closed_at_exit.add(0, 1), 102);
  dlclose(closed_at_exit.handle);
  int value = 0;
#pragma omp target device(2) map(value)
  value = 1;
  CHECK(value);
}

TEST(an_exit_handler_may_join_launch_and_dlclose) {
  atexit(clean_up);
  closed_at_exit = open_plugin();
  CHECK_EQUAL(closed_at_exit.add(0, 1), 101);
  joined_at_exit = start_offloading(false);
}

TEST(main_may_end_with_pthread_exit, .skips_sanitizer = true) {
  static char large[4 << 20];
#pragma omp target map(large)
  large[0] = (char)omp_get_device_num();
  CHECK_EQUAL(parallel_sum(3), 3);
  pthread_exit(NULL);
}

// A function asks libomp for its thread number once, so none may go on using it after a hard pause.
__attribute__((noinline)) static void offload_from_a_team(void) {
#pragma omp parallel num_threads(2)
  CHECK_EQUAL(parallel_sum(3), 3);
}

TEST(a_hard_pause_ends_the_root_threads, .environment = "ASAN_OPTIONS=detect_leaks=0") {
  for (int round = 0; round < 3; round++) {
    offload_from_a_team();
    CHECK(!omp_pause_resource_all(omp_pause_hard));
  }
}
