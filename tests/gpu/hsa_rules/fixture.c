#include "fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

hsa_agent_t cpu, gpu, peer, stranger;
hsa_amd_memory_pool_t host_pool, kernarg_pool, gpu_pool, group_pool;
hsa_signal_t done;

static hsa_status_t note_pool(hsa_amd_memory_pool_t pool, void *owner) {
  hsa_amd_segment_t segment;
  uint32_t flags;
  OK(hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_SEGMENT, &segment));
  OK(hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags));
  if (segment == HSA_AMD_SEGMENT_GROUP) group_pool = pool;
  if (flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT) kernarg_pool = pool;
  if (flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED)
    *(owner == &cpu ? &host_pool : &gpu_pool) = pool;
  return HSA_STATUS_SUCCESS;
}

static hsa_status_t note_agent(hsa_agent_t agent, void *count) {
  hsa_agent_t *const places[] = {&cpu, &gpu, &peer, &stranger};
  *places[(*(int *)count)++] = agent;
  return HSA_STATUS_SUCCESS;
}

void start(void) {
  dup2(STDOUT_FILENO, STDERR_FILENO);
  setenv("STAND_IN_HSA", "gfx942,gfx90a,gfx90a:alone", 1);
  int count = 0;
  OK(hsa_init());
  OK(hsa_iterate_agents(note_agent, &count));
  OK(hsa_amd_agent_iterate_memory_pools(cpu, note_pool, &cpu));
  OK(hsa_amd_agent_iterate_memory_pools(gpu, note_pool, &gpu));
  done = new_signal();
}

void *allocate_from(hsa_amd_memory_pool_t pool, size_t size) {
  void *memory;
  OK(hsa_amd_memory_pool_allocate(pool, size, 0, &memory));
  return memory;
}

void *allocate_for_gpu(hsa_amd_memory_pool_t pool, size_t size) {
  void *memory = allocate_from(pool, size);
  OK(hsa_amd_agents_allow_access(1, &gpu, NULL, memory));
  return memory;
}

hsa_signal_t new_signal(void) {
  hsa_signal_t signal;
  OK(hsa_signal_create(1, 0, NULL, &signal));
  return signal;
}

// The limit is for work that never ends. Any other runs inside this call, however slowly.
hsa_signal_value_t await(hsa_signal_t signal) {
  return hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_LT, 1, 1000000,
                                   HSA_WAIT_STATE_BLOCKED);
}

hsa_status_t copy(void *to, const void *from, size_t size) {
  return hsa_amd_memory_async_copy(to, gpu, from, gpu, size, 0, NULL, done);
}

program open_program(void (*change)(unsigned char *bytes)) {
  static unsigned char bytes[1 << 20];
  const char *path = getenv("CODE_OBJECT");
  FILE *file = path ? fopen(path, "r") : NULL;
  CHECK(file);
  size_t size = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  if (change) change(bytes);
  program opened = {.bytes = bytes};
  OK(hsa_code_object_reader_create_from_memory(bytes, size, &opened.reader));
  OK(hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, NULL,
                               &opened.executable));
  return opened;
}

hsa_status_t load_program(program opened, hsa_agent_t agent) {
  return hsa_executable_load_agent_code_object(opened.executable, agent, opened.reader, NULL, NULL);
}
