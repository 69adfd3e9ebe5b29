// What is particular to isolated devices. The other programs run on them too.
#include "harness.h"

#include <errno.h>
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define ISOLATED "LIGHTER_ISOLATED=on"
#define FAULT "*device 0: a kernel read 0x*, which is not device memory; 'lighter check' finds*"

static pid_t worker_of(int device) {
  pid_t worker = 0;
#pragma omp target map(from : worker) device(device)
  worker = getpid();
  return worker;
}

static void read_on_device(const volatile char *address) {
  uintptr_t number = (uintptr_t)address;
#pragma omp target
  (void)*(const volatile char *)number;
}

// Runs the case anew with the same addresses in every process.
static void turn_off_randomization(void) {
  if (personality(0xffffffff) & ADDR_NO_RANDOMIZE) return;
  CHECK(personality(ADDR_NO_RANDOMIZE) >= 0);
  execv("/proc/self/exe", (char *[]){"isolated", NULL});
}

TEST(each_device_is_a_process_and_none_is_a_child, .environment = ISOLATED) {
  CHECK(worker_of(0) != getpid() && worker_of(0) == worker_of(0) && worker_of(1) != worker_of(0));
  CHECK(wait(NULL) < 0 && errno == ECHILD);
}

TEST(a_kernel_cannot_read_the_heap, .environment = ISOLATED, .error = FAULT,
     .skips_sanitizer = true) {
  turn_off_randomization();
  read_on_device(calloc(1, 1)); // NOLINT(clang-analyzer-unix.Malloc)
}

TEST(nor_a_global, .environment = ISOLATED, .error = FAULT, .skips_sanitizer = true) {
  static char global;
  turn_off_randomization();
  read_on_device(&global);
}

TEST(nor_the_stack, .environment = ISOLATED, .error = FAULT, .skips_sanitizer = true) {
  char local = 0;
  turn_off_randomization();
  read_on_device(&local);
}

TEST(nor_the_c_library, .environment = ISOLATED, .error = FAULT, .skips_sanitizer = true) {
  turn_off_randomization();
  read_on_device((const char *)stdin);
}

TEST(an_overlap_that_cannot_be_helped_is_told, .environment = ISOLATED, .skips_sanitizer = true,
     .warning = "an isolated device has memory of its own at some of the host's addresses*") {
  CHECK(setrlimit(RLIMIT_STACK, &(struct rlimit){8 << 20, 8 << 20}) == 0);
  turn_off_randomization();
  CHECK(worker_of(0) > 0);
}

static void leave_well(int number) {
  harness_remove_libomp_file(getpid()); // NOLINT(bugprone-signal-handler)
  _exit(number != SIGSEGV);
}

TEST(the_host_cannot_read_the_devices_memory, .environment = ISOLATED) {
  const volatile char *device = omp_target_alloc(1, 0);
  signal(SIGSEGV, leave_well);
  CHECK(device && *device && !"reached");
}

TEST(output_keeps_its_order, .environment = ISOLATED, .output = "1 2 3 4 5\n") {
  printf("1 ");
#pragma omp target
  printf("2 ");
  printf("3 ");
#pragma omp target device(1)
  printf("4 ");
  printf("5\n");
}

TEST(a_worker_that_is_killed_gives_a_message, .environment = ISOLATED,
     .error = "*isolated.c:*: device 0: its worker died: Killed*") {
#pragma omp target
  raise(SIGKILL);
}

TEST(so_does_one_that_was_idle, .environment = ISOLATED, .error = "*its worker died: Terminated") {
  pid_t worker = worker_of(0);
  kill(worker, SIGTERM);
  while (kill(worker, 0) == 0) usleep(1000);
  worker_of(0);
}

TEST(and_one_whose_monitor_is_killed, .environment = ISOLATED, .error = "*its worker died*") {
#pragma omp target
  for (kill(getppid(), SIGKILL);;) pause();
}

TEST(many_threads_get_one_message, .repeats = 10, .environment = ISOLATED, .output = "last words\n",
     .error = "*device 0: a kernel crashed: Aborted") {
#pragma omp parallel num_threads(8)
  {
    int is_last = omp_get_thread_num() == 3;
#pragma omp target
    for (; usleep(20000) == 0;)
      if (is_last) puts("last words"), abort();
  }
}

TEST(a_kernels_exit_is_the_programs, .environment = ISOLATED) {
  int outcome = -1;
  if (fork() == 0) {
#pragma omp target
    exit(7);
  }
  CHECK(wait(&outcome) > 0 && outcome == W_EXITCODE(7, 0));
}

TEST(a_host_that_is_killed_leaves_no_worker, .environment = ISOLATED) {
  int ends[2], outcome = -1;
  pid_t worker = 0;
  CHECK(pipe(ends) == 0 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
  pid_t host = fork();
  if (host == 0) {
    worker = worker_of(0);
    CHECK(write(ends[1], &worker, sizeof worker) > 0);
#pragma omp target
    for (;;) pause();
  }
  CHECK(read(ends[0], &worker, sizeof worker) > 0 && kill(worker, SIGSTOP) == 0);
  kill(host, SIGKILL);
  while (wait(&outcome) > 0) continue;
  CHECK(kill(worker, 0) < 0 && errno == ESRCH);
  CHECK(harness_remove_libomp_file(host) && !harness_remove_libomp_file(worker));
}

TEST(an_interrupt_that_the_program_handles_spares_the_worker, .environment = ISOLATED) {
  pid_t worker = worker_of(0);
  kill(worker, SIGINT);
  CHECK_EQUAL(worker_of(0), worker);
}

TEST(the_child_of_a_fork_is_told, .environment = ISOLATED,
     .error = "*device 0: the child of a fork cannot use an isolated device that its parent had*") {
  int outcome = -1;
  pid_t worker = worker_of(0);
  if (fork() == 0) exit(worker_of(1) == worker ? 2 : worker_of(0));
  CHECK(wait(&outcome) > 0 && outcome == W_EXITCODE(1, 0) && worker_of(0) == worker);
  exit(1);
}

TEST(kernels_run_side_by_side, .environment = ISOLATED) {
  int arrived = 0;
#pragma omp target data map(arrived)
#pragma omp parallel num_threads(12)
#pragma omp target map(alloc : arrived)
  for (__atomic_add_fetch(&arrived, 1, __ATOMIC_SEQ_CST);
       __atomic_load_n(&arrived, __ATOMIC_SEQ_CST) < 12;)
    usleep(100);
  CHECK_EQUAL(arrived, 12);
}

enum { LARGE = 300000 };
#pragma omp begin declare target
int large_global[LARGE];
#pragma omp end declare target

TEST(a_global_larger_than_a_message_goes_between_workers, .environment = ISOLATED) {
  for (int i = 0; i < LARGE; i++) large_global[i] = i;
#pragma omp target update to(large_global) device(0)
  uintptr_t places[2];
  for (int device = 0; device < 2; device++) {
#pragma omp target map(from : places[device : 1]) device(device)
    places[device] = (uintptr_t)large_global;
  }
  CHECK(!omp_target_memcpy((void *)places[1], (void *)places[0], sizeof large_global - sizeof(int),
                           0, sizeof(int), 1, 0));
#pragma omp target update from(large_global) device(1)
  for (int i = 0; i < LARGE - 1; i++) CHECK_EQUAL(large_global[i], i + 1);
}

TEST(it_works_within_a_limit_on_addresses, .environment = ISOLATED, .skips_sanitizer = true) {
  CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){2L << 30, 2L << 30}) == 0);
  CHECK(worker_of(0) > 0 && omp_target_alloc(64 << 20, 0) && !omp_target_alloc(4L << 30, 0));
}
