// What a code object's metadata note says about one kernel. Hardware never sees the note, but it
// tells where the kernel's code looks for each argument.
#ifndef LIGHTER_TESTS_HSA_METADATA_H
#define LIGHTER_TESTS_HSA_METADATA_H

#include "image/bytes.h"

enum { MOST_HIDDEN_ARGUMENTS = 32 };

typedef struct {
  char kind[48];
  uint64_t offset, size;
} kernel_argument;

typedef struct {
  uint64_t explicit_size, segment_size, segment_alignment, most_threads, uniform_groups;
  kernel_argument hidden[MOST_HIDDEN_ARGUMENTS];
  size_t hidden_count;
} kernel_metadata;

// `symbol` ends with ".kd". False if the note is damaged or has no such kernel.
bool read_kernel_metadata(lt_bytes note, const char *symbol, kernel_metadata *found);

#endif
