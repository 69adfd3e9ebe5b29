// Tests of the HSA stand-in itself: it must refuse what the real runtime documents as wrong, or a
// back end that passes on it has proved nothing.
//
//   CODE_OBJECT=FILE   for gfx942, with one kernel that adds 1 to the int at its one argument
#ifndef LIGHTER_TESTS_HSA_RULES_FIXTURE_H
#define LIGHTER_TESTS_HSA_RULES_FIXTURE_H

#include "harness.h"

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#define OK(call) CHECK_EQUAL(call, HSA_STATUS_SUCCESS)
#define FAILS(call, status) CHECK_EQUAL(call, HSA_STATUS_ERROR_##status)
#define SAYS(call, reason) "stand-in: " #call ": " reason "\n"

// The machine is a gfx942, a gfx90a, and a gfx90a that has no link to them.
extern hsa_agent_t cpu, gpu, peer, stranger;
extern hsa_amd_memory_pool_t host_pool, kernarg_pool, gpu_pool, group_pool;
extern hsa_signal_t done; // starts at 1

// From here on, what the stand-in says counts as the case's output.
void start(void);
void *allocate_from(hsa_amd_memory_pool_t pool, size_t size);
void *allocate_for_gpu(hsa_amd_memory_pool_t pool, size_t size); // allows it access
hsa_signal_t new_signal(void);
hsa_signal_value_t await(hsa_signal_t signal);
hsa_status_t copy(void *to, const void *from, size_t size);

typedef struct {
  hsa_code_object_reader_t reader;
  hsa_executable_t executable;
  unsigned char *bytes;
} program;

// Leaves it unloaded, so that the caller can damage it.
program open_program(void (*change)(unsigned char *bytes));
hsa_status_t load_program(program opened, hsa_agent_t agent);

#endif
