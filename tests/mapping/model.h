// The mapping rules of OpenMP 5.2 and OpenACC, written from the specifications for an array of
// words. It shares no code with the runtime, and looks at a construct's clauses as a set, in no
// order.
#ifndef LIGHTER_TESTS_MODEL_H
#define LIGHTER_TESTS_MODEL_H

#include <stdbool.h>
#include <stdint.h>

enum { MODEL_WORDS = 64, MODEL_CLAUSES = 5, UNMAPPED = -1 };

typedef struct {
  int base, first, length; // in words
  bool to, from, always, deletes, present, hold, implicit;
  bool attaches; // `base` is then the pointer's word, and `first` its target's
  bool tallied;  // OpenACC's counting: a reference for each clause, or a count for the pointer
} model_clause;

typedef struct {
  int count;
  model_clause clauses[MODEL_CLAUSES];
} model_construct;

typedef struct {
  uint64_t host, device;
  bool is_defined, is_attached;
  int attach_count;
  int mapping; // the index of the mapping's first word, or UNMAPPED
  // Only at a mapping's first word:
  int base, references, holds;
} model_word;

typedef struct {
  model_word words[MODEL_WORDS];
} model;

// What a construct's entry found, which the exit from a target region goes by.
typedef struct {
  int mappings[MODEL_CLAUSES];
  bool attached[MODEL_CLAUSES]; // the caller fills in these pointers' device values
  bool counted[MODEL_CLAUSES];  // and calls model_count_attachment before it does
} model_matches;

// All three return false, and change nothing, if the construct is an error.
bool model_enter(model *state, const model_construct *construct, model_matches *matches);
bool model_exit_data(model *state, const model_construct *construct);
bool model_update(model *state, const model_construct *construct);

// `value` is about to be the device's.
void model_count_attachment(model_word *pointer, uint64_t value);

void model_leave_target(model *state, const model_construct *construct,
                        const model_matches *matches);

#endif
