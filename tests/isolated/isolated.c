// What is particular to isolated devices. The other programs run on them too.
#include "harness.h"

#include <errno.h>
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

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

TEST(so_does_one_that_was_idle, .environment = ISOLATED, .error = "*its worker died: Killed*") {
  pid_t worker = worker_of(0);
  kill(worker, SIGKILL);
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

static volatile sig_atomic_t last_signal;

static void note_signal(int number) { last_signal = number; }

TEST(signals_that_the_program_handles_spare_the_worker, .environment = ISOLATED) {
  const int numbers[] = {SIGINT,  SIGTERM, SIGALRM, SIGXCPU,   SIGHUP,
                         SIGPIPE, SIGUSR2, SIGTSTP, SIGVTALRM, SIGRTMIN + 1};
  CHECK(setpgid(0, 0) == 0); // nothing else must get them
  pid_t worker = worker_of(0);
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
    sighandler_t before = signal(numbers[i], note_signal);
    CHECK(kill(0, numbers[i]) == 0 && last_signal == numbers[i]);
    usleep(10000);
    CHECK_EQUAL(worker_of(0), worker);
    if (numbers[i] == SIGALRM) signal(SIGALRM, before); // it is the limit on this case's time
  }
}

TEST(one_that_it_does_not_handle_ends_the_worker_too, .environment = ISOLATED) {
  int outcome = -1;
  CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
  pid_t host = fork();
  if (host == 0) {
    CHECK(setsid() > 0);
#pragma omp target
    for (kill(0, SIGTERM);;) pause();
  }
  CHECK(waitpid(host, &outcome, 0) == host && outcome == W_EXITCODE(0, SIGTERM));
  while (wait(NULL) > 0) continue;
  CHECK(kill(-host, 0) < 0 && errno == ESRCH);
  harness_remove_libomp_file(host);
}

TEST(a_kernels_own_signal_is_the_programs, .environment = ISOLATED) {
  signal(SIGUSR1, note_signal);
#pragma omp target
  raise(SIGUSR1);
  while (!last_signal) usleep(100);
  CHECK_EQUAL(last_signal, SIGUSR1);
}

// Before 22, clang passes the host's stream to a region that names one.
#pragma omp begin declare target
static FILE *own_stream(int file) { return file == STDOUT_FILENO ? stdout : stderr; }
#pragma omp end declare target

TEST(kernels_follow_a_late_redirection, .environment = ISOLATED, .output = "1 3") {
  char text[16] = "";
  int file = memfd_create("redirected", 0), output = dup(STDOUT_FILENO),
      errors = dup(STDERR_FILENO);
#pragma omp target
  printf("1 ");
  CHECK(dup2(file, STDOUT_FILENO) >= 0 && dup2(file, STDERR_FILENO) >= 0);
#pragma omp target
  fputs("two ", own_stream(STDERR_FILENO)), printf("2");
  CHECK(dup2(output, STDOUT_FILENO) >= 0 && dup2(errors, STDERR_FILENO) >= 0);
#pragma omp target
  printf("3");
  CHECK(pread(file, text, sizeof text - 1, 0) > 0 && strcmp(text, "two 2") == 0);
}

TEST(the_hosts_descriptors_lead_nowhere, .environment = ISOLATED) {
  int written = 0;
#pragma omp target map(written)
  for (int file = 3; file < 16; file++) written += write(file, "x", 1) >= 0;
  CHECK_EQUAL(written, 0);
}

TEST(a_kernel_may_print_wide_characters, .environment = ISOLATED, .output = "wide 1") {
#pragma omp target
  wprintf(L"wide %d", fileno(own_stream(STDOUT_FILENO)));
}

TEST(kernels_follow_the_folder_and_the_environment, .environment = ISOLATED " GONE=1") {
  char folder[] = "/tmp/lighter-XXXXXX", text[16] = "";
  CHECK(worker_of(0) > 0 && mkdtemp(folder) && chdir(folder) == 0);
  CHECK(setenv("NEW", "value", 1) == 0 && unsetenv("GONE") == 0);
#pragma omp target
  fputs(getenv("GONE") ? "old" : getenv("NEW") ? getenv("NEW") : "", fopen("file", "w"));
  FILE *file = fopen("file", "r");
  CHECK(file && unlink("file") == 0 && rmdir(folder) == 0);
  CHECK(fgets(text, sizeof text, file) && strcmp(text, "value") == 0 && fclose(file) == 0);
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

static void set_limit(int resource, rlim_t limit) {
  CHECK(setrlimit(resource, &(struct rlimit){limit, limit}) == 0);
}

static bool host_has_room(size_t size) {
  void *pages = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return pages != MAP_FAILED && munmap(pages, size) == 0;
}

static void use_last_byte(char *block, size_t size, int device) {
  char byte = 0;
  CHECK(block);
#pragma omp target is_device_ptr(block) device(device)
  block[size - 1] = 7;
  CHECK(!omp_target_memcpy(&byte, block, 1, 0, size - 1, omp_get_initial_device(), device));
  CHECK_EQUAL(byte, 7);
}

TEST(devices_take_addresses_as_they_need_them, .environment = ISOLATED " LIGHTER_POOL_LIMIT=0",
     .skips_sanitizer = true) {
  const size_t large = 600 << 20;
  set_limit(RLIMIT_AS, 1L << 30);
  for (int device = 0; device < 4; device++) CHECK(worker_of(device) > 0);
  for (int device = 0; device < 2; device++) {
    CHECK(host_has_room(large));
    char *block = omp_target_alloc(large, device);
    use_last_byte(block, large, device);
    CHECK(!omp_target_alloc(large, 3));
    omp_target_free(block, device);
  }
}

void *llvm_omp_target_alloc_host(size_t size, int device);

TEST(pinned_memory_grows_for_every_worker, .environment = ISOLATED, .skips_sanitizer = true) {
  set_limit(RLIMIT_AS, 1L << 30);
  CHECK(worker_of(0) > 0 && worker_of(1) > 0);
  use_last_byte(llvm_omp_target_alloc_host(8 << 20, 0), 8 << 20, 1);
}

static void map_bytes(size_t size) {
  char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(bytes != MAP_FAILED);
#pragma omp target map(alloc : bytes[0 : size])
  bytes[size - 1] = 1;
}

TEST(a_refusal_names_the_limit_on_addresses, .environment = ISOLATED, .skips_sanitizer = true,
     .error = "*no memory left for 'bytes*'ulimit -v' limits the address space to 1024 MiB") {
  set_limit(RLIMIT_AS, 1L << 30);
  map_bytes(600 << 20);
}

TEST(or_that_on_files, .environment = ISOLATED, .output = "it fits", .skips_sanitizer = true,
     .error = "*no memory left for 'bytes*'ulimit -f' limits the file size*to 1024 KiB") {
  set_limit(RLIMIT_FSIZE, 1 << 20);
  map_bytes(700 << 10);
  printf("it fits");
  map_bytes(2 << 20);
}

TEST(also_if_no_worker_can_start, .environment = ISOLATED,
     .error = "*'ulimit -f' limits the file size to 65536 bytes*") {
  set_limit(RLIMIT_FSIZE, 65536);
  worker_of(0);
}
