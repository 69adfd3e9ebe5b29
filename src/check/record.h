// What the checker writes to the journal of `lighter check`.
#ifndef LIGHTER_CHECK_RECORD_H
#define LIGHTER_CHECK_RECORD_H

#include "base/journal.h"
#include "base/source.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>

// Holds the journal's path, and turns the checker on.
#define LT_CHECK_VARIABLE "_LIGHTER_CHECK"

// Set for --device-aware-mpi.
#define LT_CHECK_MPI_VARIABLE "_LIGHTER_CHECK_MPI"

typedef enum {
  // No bytes. The process has launched its first kernel on a checked device.
  LT_RECORD_KERNEL_RAN = 1,
  // The ELF file of the device image that frames of this process call "image:ID".
  LT_RECORD_IMAGE,
  // Strings that each end with a null byte, and are empty where nothing is known:
  //   kind, count, variable, list item, what happened, suggestion, kernel's symbol, PLACE,
  //   and then for each note its text and a PLACE.
  // A PLACE is a file, a line, a number of frames, and for each frame, innermost first, an object
  // and an address in its own terms. The object is a path or "image:ID"; the address, in
  // hexadecimal, lies within the instruction. The file and line count if no frame gives any.
  // A later record with the same id replaces an earlier one.
  LT_RECORD_FINDING,
  // No bytes. The process has opened a checked device, or has come to its exit handlers.
  LT_RECORD_STARTED,
  LT_RECORD_FINISHED,
  // An lt_unchecked_record, the program's name and the region's file, each with a null byte.
  LT_RECORD_UNCHECKED,
  // No bytes. The id is the process's MPI rank.
  LT_RECORD_RANK,
  // An lt_cause_record for the finding with the same id.
  LT_RECORD_CAUSE,
} lt_record_type;

// What ties a finding to others of its process. Each is 0 if there is none.
typedef struct {
  uint64_t leader; // the id of the first finding that the same mistake gave
  uint64_t block;  // equal in the findings about one mapping or allocation
} lt_cause_record;

// Why a target region ran where the checker could not see it.
typedef enum {
  LT_UNCHECKED_NO_DEVICE,
  LT_UNCHECKED_NO_IMAGE,
  LT_UNCHECKED_HOST_NAMED,
  LT_UNCHECKED_OTHER_DEVICE,
  LT_UNCHECKED_FORKED,
  LT_UNCHECKED_CAUSE_COUNT,
} lt_unchecked_cause;

typedef struct {
  uint32_t cause, line;
} lt_unchecked_record;

// Here, because its writers are outside the checker, which such a process may never load.
static inline bool lt_record_unchecked(const char *journal, lt_unchecked_cause cause,
                                       lt_position at) {
  struct {
    lt_unchecked_record start;
    char texts[NAME_MAX + PATH_MAX + 2];
  } record = {{cause, at.line}, ""};
  int length = snprintf(record.texts, sizeof record.texts, "%.*s%c%.*s", NAME_MAX,
                        program_invocation_name, 0, LT_MIN(at.file_length, PATH_MAX), at.file);
  size_t size = sizeof record.start + (size_t)length + 1;
  return lt_journal_append(journal, (lt_journal_header){0, 0, size, LT_RECORD_UNCHECKED}, &record);
}

// X(identifier, public name, is an error, summary)
#define LT_FINDING_KINDS(X)                                                                        \
  X(UNMAPPED_ACCESS, "unmapped-access", true, "A kernel uses host memory that is not mapped")      \
  X(OUT_OF_BOUNDS, "out-of-bounds", true, "A kernel or a copy reaches outside a device block")     \
  X(USE_AFTER_UNMAP, "use-after-unmap", true, "Device memory is used after its unmap or free")     \
  X(HOST_ACCESS, "host-uses-device-pointer", true, "The host uses a device pointer")               \
  X(MAP_OUT_OF_BOUNDS, "map-out-of-bounds", true, "A clause reaches outside the host's memory")    \
  X(MAP_EXTENDS, "map-extends", true, "A clause extends a mapping")                                \
  X(NOT_PRESENT, "not-present", true, "A clause breaks its present modifier")                      \
  X(DOUBLE_FREE, "double-free", true, "Device memory is freed twice")                              \
  X(FOREIGN_FREE, "foreign-free", true, "What is freed is no allocation of that device")           \
  X(KERNEL_CRASH, "kernel-crash", true, "A kernel crashes in another way")                         \
  X(UNINITIALIZED_READ, "uninitialized-read", false,                                               \
    "A kernel reads device data that was never copied in or written")                              \
  X(STALE_READ, "stale-read", false, "A kernel reads a device copy that the host has changed")     \
  X(STALE_HOST_READ, "stale-host-read", false,                                                     \
    "The host reads its own copy of data that a kernel has changed")                               \
  X(UNDEFINED_HOST_READ, "undefined-host-read", false,                                             \
    "The host reads data that came back from a device undefined")                                  \
  X(UNORDERED_ACCESS, "unordered-access", false,                                                   \
    "Data is used while deferred work that was not waited for may still write it")                 \
  X(DROPPED_RESULT, "dropped-result", false, "Results are dropped without being copied back")      \
  X(LEAK, "leak", false, "A mapping or device memory is still live at exit")

#define LT_FINDING_IDENTIFIER(identifier, name, is_error, summary) LT_FINDING_##identifier,
typedef enum { LT_FINDING_KINDS(LT_FINDING_IDENTIFIER) LT_FINDING_KIND_COUNT } lt_finding_kind;

#endif
