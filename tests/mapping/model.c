#include "model.h"

#define EACH_CLAUSE(clause, construct)                                                             \
  for (const model_clause *clause = (construct)->clauses;                                          \
       (clause) < (construct)->clauses + (construct)->count; (clause)++)

static bool is_map(const model_clause *clause) { return !clause->attaches; }

// The first mapping that shares a word with the clause; `*is_whole` if it has them all.
static int overlap(const model *state, const model_clause *clause, bool *is_whole) {
  int found = UNMAPPED, shared = 0;
  for (int at = clause->first; at < clause->first + clause->length; at++) {
    if (found == UNMAPPED) found = state->words[at].mapping;
    shared += found != UNMAPPED && state->words[at].mapping == found;
  }
  *is_whole = shared == clause->length;
  return found;
}

static int pointed_into(const model *state, int word) {
  for (int at = word; at < MODEL_WORDS; at++) {
    int mapping = state->words[at].mapping;
    if (mapping != UNMAPPED) return state->words[mapping].base <= word ? mapping : UNMAPPED;
  }
  return UNMAPPED;
}

static void copy(model *state, const model_clause *clause, int mapping, bool to_device) {
  for (int at = clause->first; at < clause->first + clause->length; at++) {
    model_word *word = &state->words[at];
    if (word->mapping != mapping || word->is_attached) continue;
    if (to_device) word->device = word->host;
    else word->host = word->device;
    word->is_defined = true;
  }
}

// Words that one wanted clause spans belong together, and that is transitive.
static void create(model *state, const model_construct *construct, const bool *wanted,
                   bool *is_new) {
  bool continues[MODEL_WORDS] = {0};
  EACH_CLAUSE(clause, construct)
  for (int at = 0; wanted[clause - construct->clauses] && at < clause->length; at++) {
    is_new[clause->first + at] = true;
    continues[clause->first + at] |= at > 0;
  }
  for (int at = 0, start = 0; at < MODEL_WORDS; at++) {
    if (!continues[at]) start = at;
    if (is_new[at])
      state->words[at] = (model_word){.host = state->words[at].host, .base = at, .mapping = start};
  }
  EACH_CLAUSE(clause, construct) {
    if (!wanted[clause - construct->clauses]) continue;
    model_word *head = &state->words[state->words[clause->first].mapping];
    if (clause->base < head->base) head->base = clause->base;
  }
}

typedef struct {
  bool named, held, deleted;
  int tally;
} effect;

static effect effect_on(int mapping, const model_construct *construct, const int *mappings) {
  effect found = {0};
  EACH_CLAUSE(clause, construct) {
    if (!is_map(clause) || mappings[clause - construct->clauses] != mapping) continue;
    found = (effect){true, found.held || clause->hold, found.deleted || clause->deletes,
                     found.tally + clause->tallied};
  }
  if (found.named && !found.tally) found.tally = 1;
  return found;
}

static void attach(model *state, const model_construct *construct, const bool *is_new,
                   model_matches *matches) {
  EACH_CLAUSE(clause, construct) {
    int pointer = state->words[clause->base].mapping, target = pointed_into(state, clause->first);
    if (is_map(clause) || pointer == UNMAPPED || target == UNMAPPED) continue;
    if (!is_new[pointer] && !is_new[target] && !clause->always && !clause->tallied) continue;
    matches->attached[clause - construct->clauses] = true;
    matches->counted[clause - construct->clauses] = clause->tallied;
    matches->mappings[clause - construct->clauses] = target;
    state->words[clause->base].is_attached = state->words[clause->base].is_defined = true;
  }
}

void model_count_attachment(model_word *pointer, uint64_t value) {
  pointer->attach_count = pointer->device == value ? pointer->attach_count + 1 : 1;
}

static void detach(model *state, const model_construct *construct, const model_matches *matches) {
  EACH_CLAUSE(clause, construct) {
    model_word *pointer = &state->words[clause->base];
    if (!matches->counted[clause - construct->clauses] || !pointer->attach_count) continue;
    pointer->attach_count = clause->deletes ? 0 : pointer->attach_count - 1;
    if (pointer->attach_count) continue;
    pointer->is_attached = false;
    pointer->device = pointer->host;
  }
}

bool model_enter(model *state, const model_construct *construct, model_matches *matches) {
  bool wanted[MODEL_CLAUSES] = {0}, is_new[MODEL_WORDS] = {0}, is_whole;
  *matches = (model_matches){0};
  EACH_CLAUSE(clause, construct) {
    int *mapping = &matches->mappings[clause - construct->clauses];
    *mapping = is_map(clause) && clause->length ? overlap(state, clause, &is_whole) : UNMAPPED;
    if (!is_map(clause) || !clause->length) continue;
    if (*mapping == UNMAPPED ? clause->present : !is_whole && !clause->implicit) return false;
    wanted[clause - construct->clauses] = *mapping == UNMAPPED;
  }
  create(state, construct, wanted, is_new);
  EACH_CLAUSE(clause, construct) {
    int *mapping = &matches->mappings[clause - construct->clauses];
    if (!is_map(clause)) continue;
    if (*mapping == UNMAPPED) *mapping = pointed_into(state, clause->first);
    if (*mapping != UNMAPPED && clause->to && (is_new[*mapping] || clause->always))
      copy(state, clause, *mapping, true);
  }
  for (int mapping = 0; mapping < MODEL_WORDS; mapping++) {
    effect found = effect_on(mapping, construct, matches->mappings);
    if (found.held) state->words[mapping].holds++;
    else state->words[mapping].references += found.tally;
  }
  attach(state, construct, is_new, matches);
  return true;
}

void model_leave_target(model *state, const model_construct *construct,
                        const model_matches *matches) {
  for (int mapping = 0; mapping < MODEL_WORDS; mapping++) {
    effect found = effect_on(mapping, construct, matches->mappings);
    model_word *head = &state->words[mapping];
    if (!found.named) continue;
    if (found.held) head->holds -= head->holds > 0;
    else if (found.deleted || found.tally > head->references) head->references = 0;
    else head->references -= found.tally;
    bool ends = head->references == 0 && head->holds == 0;
    EACH_CLAUSE(clause, construct)
    if (is_map(clause) && matches->mappings[clause - construct->clauses] == mapping &&
        clause->from && (ends || clause->always))
      copy(state, clause, mapping, false);
    for (int at = 0; ends && at < MODEL_WORDS; at++)
      if (state->words[at].mapping == mapping) state->words[at].mapping = UNMAPPED;
  }
  detach(state, construct, matches);
}

// A clause that is not wholly present has no effect, unless it demands presence.
static bool match_existing(const model *state, const model_construct *construct,
                           model_matches *matches) {
  EACH_CLAUSE(clause, construct) {
    bool is_whole = true;
    matches->counted[clause - construct->clauses] = clause->attaches;
    if (clause->attaches) continue;
    int mapping =
        clause->length ? overlap(state, clause, &is_whole) : pointed_into(state, clause->first);
    if (!is_whole && !clause->implicit) mapping = UNMAPPED;
    if (mapping == UNMAPPED && clause->present) return false;
    matches->mappings[clause - construct->clauses] = mapping;
  }
  return true;
}

bool model_exit_data(model *state, const model_construct *construct) {
  model_matches matches = {0};
  if (!match_existing(state, construct, &matches)) return false;
  model_leave_target(state, construct, &matches);
  return true;
}

bool model_update(model *state, const model_construct *construct) {
  model_matches matches = {0};
  if (!match_existing(state, construct, &matches)) return false;
  EACH_CLAUSE(clause, construct) {
    int mapping = matches.mappings[clause - construct->clauses];
    if (mapping != UNMAPPED) copy(state, clause, mapping, clause->to);
  }
  return true;
}
