// Scenes for the logging tool to watch. Marks go to the same stream as its lines.
#include "ompt_tool.h"

#include <assert.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void *omp_target_memset(void *memory, int byte, size_t size, int device);

static int grid[4][8];

static void mark(const char *name, const void *address) {
  printf("{\"event\":\"mark\",\"name\":\"%s\",\"address\":%lu}\n", name, (unsigned long)address);
}

static __attribute__((noinline)) void kernel(void) {
  int value = 7;
#pragma omp target map(tofrom : value) device(0)
  value++;
  assert(value == 8);
}

static void constructs(void) {
  int a = 1, b = 2;
  mark("kernel", (void *)kernel);
  kernel();
  mark("data", grid);
#pragma omp target enter data map(always, to : grid) map(alloc : a)
#pragma omp target teams num_teams(3) map(present, tofrom : grid)
  grid[0][0] = 1;
#pragma omp target exit data map(release : a)
  mark("strided", grid);
#pragma omp target update from(grid[1 : 3][2 : 4])
  mark("nowait", NULL);
#pragma omp target enter data map(to : b) nowait depend(inout : b)
#pragma omp target map(tofrom : b) nowait depend(inout : b)
  b++;
#pragma omp target update from(b) nowait depend(inout : b)
#pragma omp target exit data map(delete : b, grid) nowait depend(inout : b)
#pragma omp taskwait
  assert(b == 3);
}

static void routines(void) {
  int host = omp_get_initial_device();
  mark("routines", grid);
  void *first = omp_target_alloc(sizeof grid, 0), *second = omp_target_alloc(sizeof grid, 1);
  omp_target_memset(first, 0x5a, sizeof grid, 0);
  omp_target_memcpy(second, first, 16, 0, 0, 1, 0);
  omp_target_memcpy_async(grid, second, 16, 0, 0, host, 1, 0, NULL);
#pragma omp taskwait
  size_t volume[] = {2, 3}, offsets[] = {0, 0}, dimensions[] = {4, 8}, packed[] = {2, 3};
  omp_target_memcpy_rect(first, grid, sizeof(int), 2, volume, offsets, offsets, packed, dimensions,
                         0, host);
  omp_target_associate_ptr(grid, first, sizeof grid, 0, 0);
  omp_target_disassociate_ptr(grid, 0);
  omp_target_free(first, 0), omp_target_free(second, 1);
  mark("refused", NULL);
  assert(!omp_target_alloc((size_t)1 << 60, 0));
}

static void tour(void) { constructs(), routines(); }

static void times(ompt_device_t *device) {
  double before = omp_get_wtime();
  double translated = ENTRY(translate_time)(device, ENTRY(get_device_time)(device));
  assert(before - 0.1 < translated && translated < omp_get_wtime() + 0.1);
  mark("before", (void *)ENTRY(get_device_time)(device));
  kernel();
  mark("after", (void *)ENTRY(get_device_time)(device));
}

static void controls(void) {
  kernel();
  ompt_device_t *device = tool_device(0);
  assert(!tool_entry("ompt_nothing") && !ENTRY(pause_trace)(device, 1));
  assert(!ENTRY(start_trace)(device, NULL, NULL) && !ENTRY(flush_trace)(NULL));
  assert(ENTRY(set_trace_ompt)(device, 1, ompt_callback_work) == ompt_set_never);
  assert(ENTRY(set_trace_ompt)(device, 1, 1000) == ompt_set_never);
  assert(ENTRY(set_trace_native)(device, 1, ompt_native_idleness) == ompt_set_never);
  assert(ENTRY(set_trace_ompt)(device, 1, ompt_callback_target_submit) == ompt_set_always);
  assert(tool_start_trace(0, 4096));
  times(device);
  mark("flush", NULL), ENTRY(flush_trace)(device);
  mark("paused", NULL), ENTRY(pause_trace)(device, 1), kernel(), ENTRY(flush_trace)(device);
  mark("resumed", NULL), ENTRY(pause_trace)(device, 0), kernel(), kernel();
  mark("stop", NULL), ENTRY(stop_trace)(device);
  mark("stopped", NULL), kernel(), ENTRY(flush_trace)(device);
  mark("no buffer", NULL), tool_start_trace(0, 0), kernel(), kernel();
  mark("small buffer", NULL), tool_start_trace(0, 16), kernel(), kernel();
  mark("disabled", NULL), tool_start_trace(0, 4096), ENTRY(set_trace_ompt)(device, 0, 0), kernel();
  mark("exit", NULL), ENTRY(set_trace_ompt)(device, 1, ompt_callback_target_submit), kernel();
}

static void *many_kernels(void *unused) {
  for (int i = 0; i < 100; i++) kernel();
  return unused;
}

static void threads(void) {
  pthread_t others[4];
  omp_get_num_devices();
  for (int i = 0; i < 4; i++) pthread_create(&others[i], NULL, many_kernels, NULL);
  for (int i = 0; i < 4; i++) pthread_join(others[i], NULL);
}

static void forked(void) {
  int status = 0;
  kernel();
  fflush(stdout);
  pid_t child = fork();
  if (child) waitpid(child, &status, 0);
  assert(status == 0);
  mark(child ? "parent" : "child", NULL);
  if (!child) kernel(), kernel();
  ENTRY(flush_trace)(tool_device(0));
  fflush(stdout);
  if (!child) _exit(0);
}

static void finalized_early(void) {
  kernel();
  tool_finalize();
  omp_target_free(omp_target_alloc(8, 0), 0);
}

int main(int argc, char **argv) {
#define SCENE(name)                                                                                \
  if (argc > 1 && strcmp(argv[1], #name) == 0) name();
  SCENE(tour) SCENE(controls) SCENE(threads) SCENE(forked) SCENE(finalized_early)
}
