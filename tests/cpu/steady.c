// What a launch may not do once it has been done before.
#include "harness.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <omp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void forbid_system_calls(void) {
  struct sock_filter only_exit[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
  CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
  CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, only_exit}));
}

static long allocations;

// AddressSanitizer has its own malloc.
#if !__has_feature(address_sanitizer)
void *__libc_malloc(size_t size);
void *__libc_realloc(void *old, size_t size);
void *malloc(size_t size) { return allocations++, __libc_malloc(size); }
void *realloc(void *old, size_t size) { return allocations++, __libc_realloc(old, size); }
#endif

TEST(a_steady_launch_neither_allocates_nor_calls_the_system, .skips_sanitizer = true) {
  long resident[8] = {0}, transient = 0, before = 0;
  char libomp_file[80];
  snprintf(libomp_file, sizeof libomp_file, "/dev/shm/__KMP_REGISTERED_LIB_%d_%u", getpid(),
           getuid());
#pragma omp target enter data map(to : resident)
  for (int i = 0; i < 1000; i++) {
#pragma omp target map(transient)
    transient = ++resident[3] + omp_get_device_num();
    if (i > 0) continue;
    unlink(libomp_file); // libomp will get no chance to
    before = allocations;
    forbid_system_calls();
  }
  _exit((transient != 1000) + 2 * (before == 0) + 4 * (allocations != before));
}

TEST(an_endless_stream_of_sizes_takes_bounded_memory, .environment = "LIGHTER_POOL_LIMIT=4M") {
  static char array[3 << 20];
  char *p = array;
  for (size_t size = sizeof array; size > 0; size -= size / 40 + 1) {
#pragma omp target map(to : p[0 : size])
    p[size - 1] = 1;
  }
  // Unbounded, the pool would now hold more than 60 MiB. AddressSanitizer keeps that much itself.
  CHECK(__has_feature(address_sanitizer) || harness_resident_bytes() < 32 << 20);
}
