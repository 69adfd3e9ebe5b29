// What the metadata notes of an AMD code object, v4 to v6, say about its kernels.
#ifndef LIGHTER_IMAGE_AMD_KERNELS_H
#define LIGHTER_IMAGE_AMD_KERNELS_H

#include "base/vector.h"
#include "image/elf.h"

// The limits are far above what compilers write, and keep sums of these sizes small.
enum { LT_AMD_MOST_ARGUMENT_BYTES = 1 << 24, LT_AMD_MOST_ARGUMENT_ALIGNMENT = 4096 };

typedef struct {
  lt_bytes symbol;                      // of its descriptor, "NAME.kd"; points into the note
  uint32_t explicit_size;               // where the program's own arguments end
  uint32_t argument_size;               // with the hidden ones; no less than `explicit_size`
  uint32_t argument_alignment;          // a power of two
  uint32_t team_memory, private_memory; // the fixed parts; the second is for each thread
  uint32_t most_threads, wave_size;
  bool has_dynamic_stack;
} lt_amd_kernel;

// Starts zeroed, and is for the caller to free, also after a failure.
typedef LT_VECTOR(lt_amd_kernel) lt_amd_kernels;

// Adds the kernels of one note.
LT_MUST_USE lt_status lt_amd_kernels_read_note(lt_bytes note, lt_amd_kernels *kernels);

// Adds those of all notes: a code object has one for each object file or partition linked into it.
LT_MUST_USE lt_status lt_amd_kernels_read(const lt_elf *elf, lt_amd_kernels *kernels);

#endif
