#include "fixture.h"

#include <unistd.h>

#define COPY_SAYS(reason) SAYS(hsa_amd_memory_async_copy, reason)
#define RECTANGLE_SAYS(reason) SAYS(hsa_amd_memory_async_copy_rect, reason)

TEST(a_call_after_shutting_down,
     .output = SAYS(hsa_signal_destroy, "the runtime is not initialized")) {
  start();
  OK(hsa_shut_down());
  FAILS(hsa_signal_destroy(done), NOT_INITIALIZED);
}

TEST(the_host_cannot_read_device_memory) {
  start();
  int ends[2];
  CHECK_EQUAL(pipe(ends), 0);
  CHECK_EQUAL(write(ends[1], allocate_from(host_pool, 4), 4), 4);
  CHECK_EQUAL(write(ends[1], allocate_from(gpu_pool, 4), 4), -1);
}

TEST(wrong_allocations,
     .output = SAYS(hsa_amd_memory_pool_allocate, "no result, no size, or reserved flags")
         SAYS(hsa_amd_memory_pool_allocate, "the host may not allocate from this pool")) {
  start();
  void *memory;
  FAILS(hsa_amd_memory_pool_allocate(gpu_pool, 0, 0, &memory), INVALID_ARGUMENT);
  FAILS(hsa_amd_memory_pool_allocate(group_pool, 4, 0, &memory), INVALID_ALLOCATION);
  FAILS(hsa_amd_memory_pool_allocate(gpu_pool, 1UL << 50, 0, &memory), INVALID_ALLOCATION);
}

TEST(use_after_free, .output = COPY_SAYS("a copy to freed memory")
                         SAYS(hsa_amd_memory_pool_free, "no allocation starts at this address")) {
  start();
  void *freed = allocate_from(gpu_pool, 4);
  OK(hsa_amd_memory_pool_free(freed));
  FAILS(copy(freed, allocate_from(gpu_pool, 4), 4), INVALID_ARGUMENT);
  FAILS(hsa_amd_memory_pool_free(freed), INVALID_ALLOCATION);
}

TEST(a_copy_past_the_end, .output = COPY_SAYS("a copy from past the end of an allocation")) {
  start();
  FAILS(copy(allocate_from(gpu_pool, 8), allocate_from(gpu_pool, 4), 8), INVALID_ARGUMENT);
}

#define NOT_ALLOWED COPY_SAYS("a copy to memory that the agent was not allowed to access")
TEST(access_must_be_allowed,
     .output = NOT_ALLOWED NOT_ALLOWED SAYS(hsa_amd_agents_allow_access,
                                            "an agent can never access this pool")) {
  start();
  void *host = allocate_from(host_pool, 4), *device = allocate_from(gpu_pool, 4);
  FAILS(copy(host, device, 4), INVALID_ARGUMENT);
  OK(hsa_amd_agents_allow_access(1, &gpu, NULL, host));
  OK(copy(host, device, 4));
  CHECK_EQUAL(await(done), 0);
  OK(hsa_amd_agents_allow_access(1, &peer, NULL, host));
  FAILS(copy(host, device, 4), INVALID_ARGUMENT);
  FAILS(hsa_amd_agents_allow_access(1, &stranger, NULL, device), INVALID_ARGUMENT);
}

TEST(host_memory_must_be_locked,
     .output = COPY_SAYS("a copy to host memory that is not locked")
         COPY_SAYS("a copy to the host's address of locked memory")
             SAYS(hsa_amd_memory_unlock, "unfinished work uses the memory")
                 SAYS(hsa_amd_memory_unlock, "no lock starts at this address")) {
  start();
  int host = 0;
  void *device = allocate_from(gpu_pool, 4), *locked;
  OK(hsa_amd_memory_fill(device, 7, 1));
  FAILS(copy(&host, device, 4), INVALID_ARGUMENT);
  OK(hsa_amd_memory_lock(&host, 4, NULL, 0, &locked));
  FAILS(copy(&host, device, 4), INVALID_ARGUMENT);
  OK(copy(locked, device, 4));
  FAILS(hsa_amd_memory_unlock(&host), INVALID_ARGUMENT);
  CHECK_EQUAL(await(done), 0);
  CHECK_EQUAL(host, 7);
  OK(hsa_amd_memory_unlock(&host));
  FAILS(hsa_amd_memory_unlock(&host), INVALID_ARGUMENT);
}

TEST(a_copy_keeps_what_it_uses,
     .output = SAYS(hsa_amd_memory_pool_free, "unfinished work uses the memory")
         SAYS(hsa_signal_destroy, "unfinished work uses the signal")) {
  start();
  void *device = allocate_from(gpu_pool, 4);
  OK(copy(allocate_from(gpu_pool, 4), device, 4));
  FAILS(hsa_amd_memory_pool_free(device), INVALID_ALLOCATION);
  FAILS(hsa_signal_destroy(done), INVALID_SIGNAL);
}

TEST(only_dependencies_order_copies) {
  start();
  int *host = allocate_for_gpu(host_pool, 12), *device = allocate_from(gpu_pool, 4);
  hsa_signal_t early = new_signal(), late = new_signal();
  host[0] = 7, host[1] = host[2] = 0;
  OK(copy(device, host, 4));
  OK(hsa_amd_memory_async_copy(host + 1, cpu, device, gpu, 4, 0, NULL, early));
  OK(hsa_amd_memory_async_copy(host + 2, cpu, device, gpu, 4, 1, &done, late));
  CHECK_EQUAL(hsa_signal_load_scacquire(late), 1);
  CHECK_EQUAL(await(early), 0);
  CHECK(host[1] != 7 && host[2] == 0);
  while (hsa_signal_load_scacquire(late)) {
  }
  CHECK_EQUAL(host[2], 7);
}

TEST(a_signal_set_again_too_soon,
     .output = SAYS(hsa_signal_store_screlease,
                    "a signal is set again before the work that waits for it has seen 0")) {
  start();
  int *device = allocate_from(gpu_pool, 12);
  OK(copy(device, device + 1, 4));
  OK(hsa_amd_memory_async_copy(device + 2, gpu, device, gpu, 4, 1, &done, new_signal()));
  CHECK_EQUAL(await(done), 0);
  hsa_signal_store_screlease(done, 1);
}

static hsa_status_t copy_rows(char *to, size_t to_pitch, char *from, uint32_t width) {
  return hsa_amd_memory_async_copy_rect(&(hsa_pitched_ptr_t){to, to_pitch, 0},
                                        &(hsa_dim3_t){1, 0, 0}, &(hsa_pitched_ptr_t){from, 4, 0},
                                        &(hsa_dim3_t){0, 0, 0}, &(hsa_dim3_t){width, 2, 1}, gpu,
                                        hsaDeviceToHost, 0, NULL, done);
}

#define MISALIGNED RECTANGLE_SAYS("a base, pitch or slice is not a multiple of 4")
TEST(rectangles, .output = MISALIGNED MISALIGNED RECTANGLE_SAYS("a row is wider than the pitch")) {
  start();
  char *host = allocate_for_gpu(host_pool, 16), *device = allocate_from(gpu_pool, 8);
  OK(hsa_amd_memory_fill(host, 0, 4));
  OK(hsa_amd_memory_fill(device, 0x04030201, 2));
  FAILS(copy_rows(host + 1, 8, device, 3), INVALID_ARGUMENT);
  FAILS(copy_rows(host, 6, device, 3), INVALID_ARGUMENT);
  FAILS(copy_rows(host, 4, device, 4), INVALID_ARGUMENT);
  OK(copy_rows(host, 8, device, 3));
  CHECK_EQUAL(await(done), 0);
  for (int i = 0; i < 16; i++) CHECK_EQUAL(host[i], i % 8 < 4 ? i % 8 : 0);
}

TEST(wrong_fills, .output = SAYS(hsa_amd_memory_fill, "the address is null or not a multiple of 4")
                      SAYS(hsa_amd_memory_fill, "memory that the driver does not know")) {
  start();
  int host;
  FAILS(hsa_amd_memory_fill((char *)allocate_from(gpu_pool, 8) + 1, 0, 1), INVALID_ARGUMENT);
  FAILS(hsa_amd_memory_fill(&host, 0, 1), INVALID_ALLOCATION);
}
