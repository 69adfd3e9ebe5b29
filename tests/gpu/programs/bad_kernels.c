// Kernels that the simulator must stop, and some that come close. Usage: bad_kernels NAME
#include <omp.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *llvm_omp_target_alloc_host(size_t size, int device);

static void spin(int *flag) {
#pragma omp target parallel is_device_ptr(flag)
  {
    if (omp_get_thread_num() == 0)
      while (!__atomic_load_n(flag, __ATOMIC_RELAXED)) continue;
#pragma omp barrier
  }
}

// It needs the driver while the kernel runs.
static void *raise_flag(void *flag) {
  int device = omp_get_default_device();
  while (!__atomic_load_n((int *)flag + 1, __ATOMIC_RELAXED)) continue;
  llvm_omp_target_alloc_host(64 << 20, device);
  __atomic_store_n((int *)flag, 1, __ATOMIC_RELAXED);
  return NULL;
}

static void wait_for_host(int *flag) {
  pthread_t thread;
  pthread_create(&thread, NULL, raise_flag, flag);
#pragma omp target is_device_ptr(flag)
  {
    __atomic_store_n(flag + 1, 1, __ATOMIC_RELAXED);
    while (!__atomic_load_n(flag, __ATOMIC_RELAXED)) continue;
  }
  pthread_join(thread, NULL);
}

static void crossed_barriers(void) {
#pragma omp target parallel
  {
#ifdef __NVPTX__
    __nvvm_barrier_sync(omp_get_thread_num() < 32 ? 1 : 2);
#endif
  }
}

static void unmodelled_intrinsic(int *out) {
#pragma omp target is_device_ptr(out)
  {
#if defined __NVPTX__
    *out = __nvvm_read_ptx_sreg_pm0();
#elif defined __AMDGPU__
    *out = (int)__builtin_amdgcn_s_getpc();
#else
    *out = 0; // the host's pass must capture it too
#endif
  }
}

static void unmodelled_assembly(void) {
#pragma omp target
  {
#if defined __NVPTX__
    __asm__ volatile("pmevent 1;");
#elif defined __AMDGPU__
    __asm__ volatile("s_nop 1");
#endif
  }
}

static void trap(void) {
#pragma omp target teams num_teams(3)
  if (omp_get_team_num() == 2) __builtin_trap();
}

static void touch(uintptr_t address) {
#pragma omp target
  *(int *)address = 1;
}

static void overrun_shared_memory(int index) {
#pragma omp target ompx_dyn_cgroup_mem(100)
  ((volatile char *)llvm_omp_target_dynamic_shared_alloc())[index] = 1;
}

static int fits_in_heap(size_t size) {
  uintptr_t address = 0;
#pragma omp target map(address)
  address = (uintptr_t)malloc(size);
  return address != 0;
}

int main(int argc, char **argv) {
  const char *name = argv[argc - 1];
  int *pinned = llvm_omp_target_alloc_host(2 * sizeof(int), omp_get_default_device()), plain = 0;
  pinned[0] = pinned[1] = 0;
  if (!strcmp(name, "spin")) spin(pinned);
  if (!strcmp(name, "wait_for_host")) wait_for_host(pinned);
  if (!strcmp(name, "crossed_barriers")) crossed_barriers();
  if (!strcmp(name, "intrinsic")) unmodelled_intrinsic(pinned);
  if (!strcmp(name, "assembly")) unmodelled_assembly();
  if (!strcmp(name, "trap")) trap();
  if (!strcmp(name, "host_memory")) touch((uintptr_t)&plain);
  if (!strcmp(name, "shared_end")) overrun_shared_memory(99);
  if (!strcmp(name, "shared_overrun")) overrun_shared_memory(100);
  if (!strcmp(name, "heap")) plain = fits_in_heap(20 << 20);
  printf("%d\n", plain);
  return 42;
}
