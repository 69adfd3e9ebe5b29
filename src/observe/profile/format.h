// What a process records of itself. It lies in the command's memory file and is complete at every
// moment, so a crash loses nothing. Both sides are of one build, so the format is private; but the
// program may have written over any of it, so a reader checks every index.
#ifndef LIGHTER_OBSERVE_PROFILE_FORMAT_H
#define LIGHTER_OBSERVE_PROFILE_FORMAT_H

#include "base/compiler.h"

#include <stdatomic.h>
#include <string.h>

enum {
  LT_PROFILE_MOST_DEVICES = 1024,
  LT_PROFILE_MOST_SUBJECTS = 32768,
  LT_PROFILE_MOST_CALLS = 65536,
  LT_PROFILE_TEXT_BYTES = 8 << 20,
  // After the first, only events that last long are kept, by a threshold that doubles.
  LT_PROFILE_FIRST_EVENTS = 100000,
  LT_PROFILE_MOST_EVENTS = 150000,
};

// An offset into `texts`, where 0 is the empty text.
typedef uint32_t lt_profile_text;

typedef struct {
  uint64_t count, bytes, ns;
} lt_profile_tally;

typedef enum {
  LT_WORK_CONSTRUCT, // as a whole, or a routine's call
  LT_WORK_KERNEL,
  LT_WORK_COPY_IN,
  LT_WORK_COPY_OUT,
  LT_WORK_ON_DEVICE, // copies from another device, and fills
  LT_WORK_ALLOCATE,
  LT_WORK_FREE,
  LT_WORK_COUNT,
} lt_work;

// The tally of waste counts constructs, and its time is what mending it would save.
typedef enum {
  LT_WASTE_DUPLICATE_IN,        // the device had been sent these bytes for this variable before
  LT_WASTE_RESET_IN,            // likewise, but it has held others since: the host resets it
  LT_WASTE_DUPLICATE_OUT,       // the host had been sent them before
  LT_WASTE_RECOMPUTED_OUT,      // likewise, but it has held others since
  LT_WASTE_ROUND_TRIP_OUT,      // the host gets back what it sent
  LT_WASTE_ROUND_TRIP_IN,       // the device gets back what it sent
  LT_WASTE_REPEATED_ALLOCATION, // every mapping of a range that is mapped three times or more
  LT_WASTE_UNUSED_ALLOCATION,
  LT_WASTE_OVERWRITTEN_IN, // an unused transfer
  LT_WASTE_RELEASED_IN,    // likewise, also if the program ends
  LT_WASTE_COUNT,
} lt_waste;

typedef enum {
  LT_PLACE_TARGET,
  LT_PLACE_ENTER, // also the start of a `target data` region, and the next its end
  LT_PLACE_EXIT,
  LT_PLACE_UPDATE,
  LT_PLACE_ROUTINE,
} lt_place_kind;

// A file's absolute path, and an address in its own terms. A call's lies within the instruction.
typedef struct {
  lt_profile_text object;
  uint64_t address;
} lt_profile_address;

// Stands for a parameter with no name, in a subject's list of them.
#define LT_PROFILE_UNNAMED "?"

// A construct or routine call on one device, or one variable of it, as some of the threads met it.
// Subject 0 stands for those that there was no room for.
typedef struct {
  uint32_t construct; // the subject of its construct; for a construct, itself
  int32_t device;
  uint32_t place;         // an lt_place_kind
  lt_profile_text site;   // as the compiler gave it; see base/source.h
  lt_profile_text name;   // of a variable, likewise; for a Fortran construct, of its first item
  lt_profile_text kernel; // the symbol, for a target construct
  // Of a Fortran kernel, those that are not passed by value: their names, each with a semicolon.
  lt_profile_text parameters;
  lt_profile_address call;
  // In `calls`, innermost first: how a routine, or a construct in a header, was reached.
  uint32_t first_caller, caller_count;
  uint32_t allocation; // for a routine's copy: the subject that allocated the memory, or 0
  uint32_t ordinal;    // tells unnamed variables apart; in Fortran, counts `parameters` from 1
  uint32_t item_flags; // of a variable's items, as in map/item.h
  // Hints to the name of a Fortran kernel's parameter: where it lies, if that has always been the
  // same static memory; and whether the position in `name` is that of its declaration.
  lt_profile_address storage;
  uint32_t is_at_declaration;
  // A construct has the first two, and a variable the rest. Frees count where they happen.
  lt_profile_tally work[LT_WORK_COUNT];
  lt_profile_tally waste[LT_WASTE_COUNT];
  // The part of each waste that also counts as unused, so that a total can leave it out.
  lt_profile_tally overlap[LT_WASTE_COUNT];
} lt_profile_subject;

typedef enum {
  LT_EVENT_LEVEL = LT_WORK_COUNT, // once events are dropped: the peak since the last such event
} lt_other_event;

typedef struct {
  uint64_t start_ns, end_ns; // on CLOCK_MONOTONIC
  uint64_t bytes;
  uint64_t level; // for an allocation, a free and a level: the device's bytes in use
  uint32_t subject;
  int32_t thread; // the host's, by its id
  int32_t device;
  uint16_t kind;  // an lt_work or lt_other_event
  uint16_t waste; // a bit for each lt_waste that it has turned out to be
} lt_profile_event;

typedef struct {
  uint32_t is_used; // no bool, since a stray write may leave any value here
  lt_profile_text kind, uid;
  uint64_t bytes_in_use,
      peak_bytes; // of mappings and allocations, without declare target variables
} lt_profile_device;

typedef struct {
  int32_t process, parent;
  int32_t rank; // in an MPI job, else -1
  lt_profile_text program;
  uint32_t has_finished; // else it crashed, was killed, or called _exit or exec
  uint64_t start_ns;     // of its first event

  // What was left out. Totals stay exact, but with lost subjects some of them are in subject 0.
  uint64_t lost_subjects;
  uint64_t forgotten_ranges; // of the history that finds waste, which may then be under-counted

  // Every event writes to these, so threads have only one cache line to pass around.
  _Alignas(LT_CACHE_LINE) uint64_t latest_ns;
  uint64_t dropped_events, shortest_kept_ns;
  uint64_t hashed_bytes, hashing_ns;
  // Each is raised after what it counts has been written.
  _Atomic uint32_t subject_count, event_count, text_bytes;

  lt_profile_device devices[LT_PROFILE_MOST_DEVICES];
  lt_profile_subject subjects[LT_PROFILE_MOST_SUBJECTS];
  lt_profile_event events[LT_PROFILE_MOST_EVENTS]; // by their ends, as far as threads allow
  lt_profile_address calls[LT_PROFILE_MOST_CALLS];
  char texts[LT_PROFILE_TEXT_BYTES];
} lt_profile;

// A construct in a header may serve many callers. The path need not be terminated.
static inline bool lt_profile_is_header(const char *path, size_t length) {
  static const char *const endings[] = {".h",   ".hpp", ".hh",  ".hxx", ".h++", ".H",
                                        ".inl", ".inc", ".ipp", ".tpp", ".tcc", ".cuh"};
  for (size_t i = 0; i < LT_COUNT_OF(endings); i++) {
    size_t size = strlen(endings[i]);
    if (length > size && memcmp(path + length - size, endings[i], size) == 0) return true;
  }
  return false;
}

// The start of the command's file. A process takes the next place at its first construct, and has
// none if the file ends before that does.
typedef struct {
  _Atomic uint32_t places_taken;
} lt_profile_file;

static inline size_t lt_profile_offset(size_t place) {
  return 2 * LT_MIB + place * lt_round_up(sizeof(lt_profile), 2 * LT_MIB);
}

#endif
