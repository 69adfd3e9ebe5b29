// The agents: one CPU, and the GPUs that the environment describes.
//
//   STAND_IN_HSA=GPU,GPU   each a processor with options, as in "gfx942:apu,gfx90a:sramecc-"
//     apu          shares the host's memory, and has an even chip id
//     lenient      allows what LLVM does: 22 destroys a reader before its executables, 15 gives a
//                  dynamic stack no room, and 14 misaligns arguments
//     xnack+       on whatever HSA_XNACK says, as with the boot option
//     sramecc-     off; it is on where the processor has it
//     recent       as on a newer runtime: a generic ISA, the later attributes and a smaller grid
//     alone        has no path to another GPU's memory
//     megabytes=N  of memory
//     nameless     has no UUID
//     partition    is the next part of the GPU before it, with the same UUID
//     hidden       as by a cgroup: the runtime numbers its nodes without it
//   HSA_XNACK, HSA_ENABLE_SDMA and ROCR_VISIBLE_DEVICES act as they do on the real runtime.
#ifndef LIGHTER_TESTS_HSA_MACHINE_H
#define LIGHTER_TESTS_HSA_MACHINE_H

#include "core/memory.h"
#include "runtime.h"

#include <elf.h>

enum {
  MOST_AGENTS = 16,
  MOST_GROUP_THREADS = 1024,
  GROUP_MEMORY = 64 * 1024,
  MOST_PRIVATE_MEMORY = 128 * 1024, // for each work-item
  SMALLEST_QUEUE = 64,
  LARGEST_QUEUE = 128 * 1024,
};

// As an ELF header has it.
typedef enum { UNSUPPORTED, ANY, OFF, ON } feature;

typedef struct {
  const char *name, *generic_name;
  uint32_t code, generic_code; // in an ELF header
  uint32_t chip, compute_units, waves_per_unit, wave_size;
  bool has_xnack, has_sramecc;
} processor;

typedef struct {
  const processor *processor; // null for the CPU
  unsigned index;             // the CPU has 0
  unsigned serial;            // the same whichever GPUs are visible
  unsigned node;              // among those that are not hidden
  unsigned card, partition;
  feature xnack, sramecc;
  bool is_apu, is_recent, is_alone, is_nameless, is_hidden;
  core_device device;
  bool is_lenient;
} agent;

extern agent agents[MOST_AGENTS];
extern unsigned agent_count;

// False if there is no GPU at all, visible or not.
bool describe_machine(void);

agent *find_agent(hsa_agent_t handle); // or null
hsa_agent_t handle_of(const agent *known);
void write_uuid(const agent *known, char uuid[21]);
uint32_t most_items(const agent *gpu, unsigned axis); // of a grid
bool has_generic_isa(const agent *gpu);
bool every_gpu_has_xnack(void);
bool runs_on(const Elf64_Ehdr *code, const agent *gpu);

#endif
