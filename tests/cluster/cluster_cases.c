// Cases for rank 0 of a cluster job, run one at a time by HARNESS_CASE. Those that end in a message
// say so in a comment on the construct's line, where the test looks for it.
#include "harness.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define HOST omp_get_initial_device()
#define LAST (omp_get_num_devices() - 1)

static uint32_t word_at(size_t index) { return (uint32_t)index * 2654435761U; }

int ompx_get_team_procs(int device);

TEST(each_device_is_another_process) {
  int processes[8] = {0}, count = omp_get_num_devices();
  for (int device = 0; device < count; device++) {
    int process = 0, number = -1, known = 0;
#pragma omp target device(device) map(from : process, number, known)
    process = getpid(), number = omp_get_device_num(), known = omp_get_num_devices();
    CHECK(process != getpid() && number == device && known == count);
    CHECK(ompx_get_team_procs(device) > 0);
    for (int other = 0; other < device; other++) CHECK(processes[other] != process);
    processes[device] = process;
  }
  printf("%d devices\n", count);
}

void *omp_target_memset_async(void *memory, int byte, size_t size, int device, int count,
                              omp_depend_t *dependences);

// With one runner: the region that wakes the worker is in line behind the fill and the copy.
TEST(asynchronous_routines_give_their_thread_back) {
  char *memory = omp_target_alloc(8, 0), seen[9] = "";
  int worker = 0;
#pragma omp target device(0) map(from : worker)
  worker = getpid();
  CHECK(!kill(worker, SIGSTOP));
  CHECK(omp_target_memset_async(memory, '.', 4, 0, 0, NULL));
  CHECK(!omp_target_memcpy_async(memory, "abcd", 4, 4, 0, 0, HOST, 0, NULL));
#pragma omp target nowait device(0) if (0)
  kill(worker, SIGCONT);
#pragma omp taskwait
  CHECK(!omp_target_memcpy_async(seen, memory, 8, 0, 0, HOST, 0, 0, NULL));
#pragma omp taskwait
  puts(seen);
  omp_target_free(memory, 0);
}

TEST(output_keeps_its_order) {
  for (int i = 0; i < 6; i++) {
    printf("h%d ", i);
#pragma omp target device(i % 2)
    printf("d%d ", i);
  }
#pragma omp target
  for (int i = 0; i < 20000; i++) printf("%9d\n", i);
  puts("end");
}

// Each kernel waits for the others' files, so none ends unless all run at once.
static void meet(const int *devices, int count) {
  char folder[256];
  snprintf(folder, sizeof folder, "%s", getenv("MEETING"));
  for (int own = 0; own < count; own++) {
#pragma omp target nowait device(devices[own]) firstprivate(folder, own)
    for (int other = own, met = 0; met < count; met++, other = (other + 1) % count) {
      char path[300];
      snprintf(path, sizeof path, "%s/%d-%d", folder, count, other);
      if (other == own) close(creat(path, 0600));
      while (access(path, F_OK) != 0) usleep(1000);
    }
  }
#pragma omp taskwait
}

TEST(nowait_regions_overlap) {
  meet((int[]){0, 1}, 2);
  meet((int[]){0, 0, 1, 0}, 4);
}

TEST(each_worker_is_busy_with_two_regions) {
  int devices[64], count = 2 * omp_get_num_devices();
  CHECK(count <= 64);
  for (int i = 0; i < count; i++) devices[i] = i / 2;
  meet(devices, count);
  printf("%d regions\n", count);
}

TEST(many_threads_offload_at_once) {
  enum { THREADS = 12, ROUNDS = 40, LARGE = 30000 };
  int shared[LARGE];
  for (int i = 0; i < LARGE; i++) shared[i] = i;
#pragma omp parallel num_threads(THREADS)
  {
    int id = omp_get_thread_num(), *own = calloc(LARGE, sizeof *own), length = id % 2 ? LARGE : 9;
    for (int round = 0; round < ROUNDS; round++) {
#pragma omp target device((id + round) % (LAST + 1)) map(to : shared) map(tofrom : own[ : length])
      for (int i = 0; i < length; i++) own[i] += shared[i] + id;
    }
    for (int i = 0; i < length; i++) CHECK_EQUAL(own[i], ROUNDS * (i + id));
    free(own);
  }
}

static void check_words(const uint32_t *words, size_t count, int device) {
  size_t wrong = 0;
#pragma omp target device(device) is_device_ptr(words) map(tofrom : wrong)
  for (size_t i = 0; i < count; i++) wrong += words[i] != word_at(i);
  CHECK_EQUAL(wrong, 0);
}

static void carry_around(size_t count, bool reaches_second) {
  size_t size = count * sizeof(uint32_t);
  uint32_t *words = malloc(size), *first = omp_target_alloc(size, 0);
  uint32_t *second = reaches_second ? omp_target_alloc(size, LAST) : first;
  CHECK(words && first && second);
  for (size_t i = 0; i < count; i++) words[i] = word_at(i);
  CHECK(!omp_target_memcpy(first, words, size, 0, 0, 0, HOST));
  CHECK(!reaches_second || !omp_target_memcpy(second, first, size, 0, 0, LAST, 0));
  check_words(second, count, reaches_second ? LAST : 0);
  memset(words, 0, size);
  CHECK(!omp_target_memcpy(words, second, size, 0, 0, HOST, reaches_second ? LAST : 0));
  for (size_t i = 0; i < count; i++) CHECK_EQUAL(words[i], word_at(i));
  if (reaches_second) omp_target_free(second, LAST);
  omp_target_free(first, 0);
  free(words);
}

TEST(payloads_of_every_size_arrive) {
  static const size_t edges[] = {1, 8192, 16128, 1 << 20, 3 << 20, 4 << 20};
  for (size_t i = 0; i < sizeof edges / sizeof *edges; i++)
    for (size_t count = edges[i] - (i > 0); count <= edges[i] + 1; count++)
      carry_around(count, true);
}

TEST(a_payload_passes_2_gib) { carry_around(((size_t)1 << 29) + 12345, false); }

// Rows of a width that no piece divides, with gaps that must stay as they are.
static void copy_box(int to_device) {
  enum { ROWS = 3000, WIDE = 701, PITCH = 707, ALL = ROWS * PITCH };
  uint32_t *words = malloc(sizeof(uint32_t[ALL]));
  uint32_t *from = omp_target_alloc(sizeof(uint32_t[ALL]), 0);
  uint32_t *to = omp_target_alloc(sizeof(uint32_t[ALL]), to_device);
  CHECK(words && from && to);
  for (size_t i = 0; i < ALL; i++) words[i] = word_at(i);
  CHECK(!omp_target_memcpy(from, words, sizeof(uint32_t[ALL]), 0, 0, 0, HOST));
  CHECK(!omp_target_memcpy(to, words, sizeof(uint32_t[ALL]), 0, 0, to_device, HOST));
  size_t box[] = {ROWS - 2, WIDE}, whole[] = {ROWS, PITCH}, to_at[] = {2, 5}, from_at[] = {0, 1};
  CHECK(!omp_target_memcpy_rect(to, from, sizeof *to, 2, box, to_at, from_at, whole, whole,
                                to_device, 0));
  CHECK(!omp_target_memcpy(words, to, sizeof(uint32_t[ALL]), 0, 0, HOST, to_device));
  for (size_t i = 0; i < ALL; i++) {
    bool is_inside = i / PITCH >= 2 && i % PITCH >= 5 && i % PITCH < 5 + WIDE;
    CHECK_EQUAL(words[i], word_at(is_inside ? i - (size_t)2 * PITCH - 4 : i));
  }
  omp_target_free(from, 0);
  omp_target_free(to, to_device);
  free(words);
}

TEST(boxes_go_between_devices) {
  for (int device = 0; device <= LAST; device++) copy_box(device);
}

// For a test that counts rank 0's messages: see support/mpi_spy.c.
TEST(traffic) {
  enum { SIZE = 1 << 20, MANY = 200 };
  void (*report)(const char *) = (void (*)(const char *))dlsym(RTLD_DEFAULT, "spy_report");
  char *from = omp_target_alloc(SIZE, 0), *to = omp_target_alloc(SIZE, 1);
  int a = 1, b[100] = {0}, spread[MANY][2] = {{0}};
  for (int round = 0; report && round < 2; round++) {
    report(NULL);
#pragma omp target map(to : a) map(tofrom : b)
    b[3] += a;
    report(round ? "transient" : NULL);
#pragma omp target enter data map(to : spread)
    report(round ? "enter" : NULL);
#pragma omp target update from(spread[0 : MANY][0 : 1])
    report(round ? "strided" : NULL);
#pragma omp target
    spread[0][0]++;
    report(round ? "resident" : NULL);
#pragma omp target exit data map(from : spread)
    report(round ? "exit" : NULL);
#pragma omp target nowait map(to : a) map(to : b)
    b[3] += a;
#pragma omp taskwait
    report(round ? "nowait" : NULL);
    CHECK(!omp_target_memcpy(to, from, SIZE, 0, 0, 1, 0));
    report(round ? "across" : NULL);
  }
}

// The worker refuses, drains the streams, and serves on.
TEST(copies_beyond_the_devices_memory_are_refused) {
  enum { SIZE = 9 << 20 };
  char *host = calloc(1, SIZE), *wild = (char *)4096;
  char *first = omp_target_alloc(SIZE, 0), *second = omp_target_alloc(SIZE, 1);
  CHECK(omp_target_memcpy(wild, host, 8, 0, 0, 0, HOST));
  CHECK(omp_target_memcpy(wild, host, SIZE, 0, 0, 0, HOST));
  CHECK(omp_target_memcpy(host, wild, SIZE, 0, 0, HOST, 0));
  CHECK(omp_target_memcpy(second, wild, SIZE, 0, 0, 1, 0));
  CHECK(omp_target_memcpy(wild, first, SIZE, 0, 0, 1, 0));
  CHECK(omp_target_memcpy(first, wild, SIZE, 0, 0, 0, 0));
  CHECK(!omp_target_alloc((size_t)1 << 46, 0));
  free(host);
  carry_around(SIZE / 4, true);
}

static double seconds_used(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         1e-6 * (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

// Processor time, which a busy machine can only lower. Polling would use all of the pause.
TEST(waiting_uses_little_of_a_core) {
  double before, after, own_before;
#pragma omp target map(from : before)
  before = seconds_used();
  usleep(500 * 1000);
  own_before = seconds_used();
#pragma omp target map(from : after)
  usleep(500 * 1000), after = seconds_used();
  CHECK(after - before < 0.25 && seconds_used() - own_before < 0.2);
}

TEST(silence_is_no_loss) {
#pragma omp target
  usleep(1500 * 1000);
}

TEST(a_child_of_fork_is_refused_and_leaves_the_job_alone) {
  int outcome = 0, value = 1;
#pragma omp target map(tofrom : value)
  value++;
  for (int offloads = 0; offloads < 2; offloads++) {
    if (fork() == 0) {
#pragma omp target map(tofrom : value) if (offloads) // forked
      value++;
      exit(0);
    }
    CHECK(wait(&outcome) > 0 && WEXITSTATUS(outcome) == offloads);
  }
#pragma omp target map(tofrom : value)
  value++;
  CHECK_EQUAL(value, 3);
}

static void on_signal(int number) { (void)number; }

TEST(the_programs_signal_handlers_stay) {
  signal(SIGSEGV, on_signal);
  signal(SIGHUP, SIG_DFL);
  CHECK(omp_get_num_devices() > 0);
  CHECK(signal(SIGSEGV, SIG_DFL) == on_signal && signal(SIGHUP, SIG_DFL) == SIG_DFL);
}

TEST(main_ends_by_pthread_exit) {
#pragma omp target
  puts("ran");
  pthread_exit(NULL);
}

static _Atomic bool has_offloaded;

static void *outlive_the_first(void *unused) {
  while (!has_offloaded) usleep(1000);
  usleep(900 * 1000);
  puts("outlived");
  return unused;
}

static void *offload_once(void *unused) {
#pragma omp target
  puts("ran");
  has_offloaded = true;
  return unused;
}

TEST(a_thread_that_starts_beside_mpi_is_the_programs) {
  pthread_t thread;
  CHECK(!pthread_create(&thread, NULL, offload_once, NULL));
  usleep(20 * 1000);
  CHECK(!pthread_create(&thread, NULL, outlive_the_first, NULL));
  while (!has_offloaded) usleep(1000); // MPICH cannot start once the main thread has ended
  pthread_exit(NULL);
}

static void offload_at_exit(void) {
#pragma omp target
  puts("at exit");
}

TEST(an_ended_thread_was_first_and_an_exit_handler_is_last) {
  pthread_t thread;
  atexit(offload_at_exit);
  CHECK(!pthread_create(&thread, NULL, offload_once, NULL) && !pthread_join(thread, NULL));
}

static void *offload_for_long(void *unused) {
#pragma omp target device(0)
  sleep(30);
  return unused;
}

TEST(fails_beside_a_running_kernel) {
  pthread_t thread;
  offload_once(NULL);
  CHECK(!pthread_create(&thread, NULL, offload_for_long, NULL));
  usleep(100 * 1000);
#pragma omp target device(77)
  puts("never");
}

TEST(a_plugins_constructor_fails) {
  offload_once(NULL);
  omp_set_default_device(77);
  CHECK(dlopen(getenv("PLUGIN"), RTLD_NOW));
}

// NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): the test names its own plugin
TEST(a_plugins_constructor_is_first) { CHECK(dlopen(getenv("PLUGIN"), RTLD_NOW)); }

// A folder that has been removed is one that no worker can enter.
TEST(relative_paths_fail_where_the_folder_is_missing) {
  char home[4096];
  int opened = -1;
  const char *meeting = getenv("MEETING");
  CHECK(meeting && !chdir(meeting) && getcwd(home, sizeof home));
  close(creat("file", 0600));
  for (int round = 0; round < 3; round++) {
    CHECK(round == 1 ? !mkdir("gone", 0700) && !chdir("gone") && !rmdir("../gone") : !chdir(home));
#pragma omp target map(from : opened)
    opened = !access("file", R_OK) + (creat("new", 0600) >= 0) +
             !access("../../../../../../../../etc", F_OK);
    printf("%d ", opened);
  }
}

TEST(main_returns_with_regions_queued) {
  static int value;
  for (int i = 0; i < 200; i++) {
#pragma omp target nowait depend(inout : value) map(tofrom : value)
    value++;
    while (i == 0 && !*(volatile int *)&value) usleep(1000);
  }
}

TEST(an_update_reads_before_it_writes) {
  int values[4] = {0}, *alias = values, seen = 0;
#pragma omp target data map(to : values)
  {
#pragma omp target
    values[0] = 7;
#pragma omp target update from(values) to(alias[0 : 4])
#pragma omp target map(from : seen)
    seen = values[0];
  }
  CHECK_EQUAL(seen, alias[0]);
}

TEST(ends_with_42) {
  CHECK(omp_get_num_devices() > 0);
  exit(42);
}

TEST(ends_suddenly_with_45) {
  CHECK(omp_get_num_devices() > 0);
  _exit(45);
}

TEST(a_kernel_calls_exit) {
#pragma omp target parallel device(LAST) num_threads(3)
  exit(43);
}

TEST(a_kernel_faults) {
  static int unmapped;
  int *pointer = &unmapped;
  puts("before");
#pragma omp target nowait device(LAST)
  sleep(30);
#pragma omp target parallel device(LAST) num_threads(2) firstprivate(pointer) // faults
  if (omp_get_thread_num() == omp_get_num_threads() - 1) *(int *)((uintptr_t)pointer & 0xff0) = 1;
}

TEST(a_worker_is_killed) {
#pragma omp target device(LAST) // killed
  raise(SIGKILL);
}

TEST(a_worker_freezes) {
#pragma omp target device(LAST) // frozen
  raise(SIGSTOP);
}

TEST(goes_on_until_a_link_is_cut) {
  for (int round = 0;; round++) {
    int value = round;
#pragma omp target device(round % 2) map(tofrom : value) // cut
    value++;
    CHECK_EQUAL(value, round + 1);
    if (round == 10) puts("working"), fflush(stdout);
  }
}
