#include "observe/profile/repeats.h"

#include "base/intern.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

// Tables start small, so that a short run touches few pages, and double up to this.
enum { FEWEST_SLOTS = 1024, MOST_SLOTS = 1 << 18, PROBES = 8 };
enum { AGAIN_AND_AGAIN = 3 };
enum { TO_DEVICE, TO_HOST };

// One host range on one device, or one fact about it. A key of 0 marks a free slot.
typedef struct {
  uint64_t key;
  union {
    struct {
      uint64_t last_hash; // of the latest copy either way
      uint32_t mapping;   // counts its mappings
      uint8_t last_direction;
      bool has_copied;
    } range;
    struct {
      uint32_t count, first_subjects[AGAIN_AND_AGAIN - 1];
    } mappings;
  };
} slot;

typedef struct {
  slot *slots;
  size_t size, used;
} history;

// A stream of ever new contents must not push out the ranges.
static history ranges, contents;

void lt_repeats_forget(void) { ranges = contents = (history){0}; }

static slot *probe(const history *table, uint64_t key) {
  for (size_t i = 0; table->size && i < PROBES; i++) {
    slot *candidate = &table->slots[(key / 2 + i) % table->size];
    if (!candidate->key || candidate->key == key) return candidate;
  }
  return NULL;
}

static void grow(history *table) {
  history larger = {.size = LT_MAX(2 * table->size, FEWEST_SLOTS)};
  larger.slots = calloc(larger.size, sizeof *larger.slots);
  if (!larger.slots) return;
  for (size_t i = 0; i < table->size; i++) {
    slot *place = table->slots[i].key ? probe(&larger, table->slots[i].key) : NULL;
    if (place) *place = table->slots[i];
    larger.used += place != NULL;
  }
  free(table->slots);
  *table = larger;
}

// Valid until the next call on that table. `*was_known` is false for a slot that is new, and
// zeroed.
static slot *look_up(history *table, const uint64_t parts[5], bool *was_known) {
  static slot for_want_of_memory;
  uint64_t key = lt_hash(parts, 5 * sizeof *parts);
  if (table->used >= table->size / 4 && table->size < MOST_SLOTS) grow(table);
  slot *found = probe(table, key);
  *was_known = found && found->key;
  if (*was_known) return found;
  if (found) table->used++;
  else lt_recorded->forgotten_ranges++;
  if (!found)
    found =
        table->size ? &table->slots[(key / 2 + (key >> 61)) % table->size] : &for_want_of_memory;
  *found = (slot){.key = key};
  return found;
}

uint64_t lt_repeats_hash(const lt_operation *copy) {
  bool is_in = copy->kind == LT_OPERATION_COPY_IN;
  size_t pitch = is_in ? copy->rows.from_pitch : copy->rows.to_pitch;
  uint64_t hash = 0;
  for (size_t row = 0; row < copy->rows.count; row++)
    hash = XXH3_64bits_withSeed((const char *)copy->host + row * pitch, copy->size, hash);
  return hash;
}

// A clause's variable is its host range, wherever its copy lies. A routine's is its device memory.
static void identify(const lt_counted *counted, uint64_t parts[5]) {
  const lt_operation *operation = counted->operation;
  bool is_routine = lt_recorded->subjects[counted->subject].place == LT_PLACE_ROUTINE;
  parts[0] = (uint64_t)counted->device * 2 + is_routine;
  parts[1] = is_routine ? operation->device : operation->host;
  parts[2] = lt_operation_bytes(operation);
  parts[3] = parts[4] = 0;
}

// The host uses its addresses again, so it takes the same name or the same mapping to be the same
// variable.
static bool was_sent_before(const lt_counted *copy, uint64_t parts[5], uint32_t mapping) {
  bool under_name, in_mapping = false, is_routine = parts[0] % 2;
  parts[4] = is_routine ? lt_recorded->subjects[copy->subject].allocation
                        : lt_store_variable_identity(copy->subject);
  look_up(&contents, parts, &under_name);
  parts[4] = ~(uint64_t)mapping;
  if (!is_routine && !copy->operation->is_private) look_up(&contents, parts, &in_mapping);
  return under_name || in_mapping;
}

unsigned lt_repeats_note_copy(const lt_counted *copy, uint64_t hash) {
  unsigned direction = copy->operation->kind == LT_OPERATION_COPY_IN ? TO_DEVICE : TO_HOST;
  uint64_t parts[5];
  bool was_known;
  identify(copy, parts);
  slot *range = look_up(&ranges, parts, &was_known);
  bool answers = range->range.has_copied && range->range.last_direction != direction;
  bool is_unchanged = range->range.last_hash == hash;
  range->range.last_hash = hash;
  range->range.last_direction = (uint8_t)direction;
  range->range.has_copied = true;
  parts[3] = hash + direction;
  bool is_duplicate = was_sent_before(copy, parts, range->range.mapping);
  // Data that never changes makes both at once. Going in it is a duplicate, and coming out a round
  // trip, since those are the two things to mend.
  lt_waste waste;
  if (direction == TO_DEVICE && is_duplicate)
    waste = answers && !is_unchanged ? LT_WASTE_RESET_IN : LT_WASTE_DUPLICATE_IN;
  else if (answers && is_unchanged)
    waste = direction == TO_DEVICE ? LT_WASTE_ROUND_TRIP_IN : LT_WASTE_ROUND_TRIP_OUT;
  else if (is_duplicate) waste = LT_WASTE_DUPLICATE_OUT;
  else return 0;
  lt_store_waste(copy->subject, waste, copy->serial, lt_counted_tally(copy));
  return 1U << waste;
}

unsigned lt_repeats_note_allocation(const lt_counted *allocation) {
  uint64_t parts[5];
  bool was_known;
  if (!allocation->operation->host || allocation->operation->is_private) return 0;
  identify(allocation, parts);
  look_up(&ranges, parts, &was_known)->range.mapping++;
  parts[3] = 1;
  parts[4] = lt_store_variable_identity(allocation->subject);
  slot *variable = look_up(&ranges, parts, &was_known);
  uint32_t earlier = variable->mappings.count;
  variable->mappings.count = LT_MIN(earlier + 1, AGAIN_AND_AGAIN);
  if (earlier < AGAIN_AND_AGAIN - 1) {
    variable->mappings.first_subjects[earlier] = allocation->subject;
    return 0;
  }
  // The first mappings are counted now that it is clear what they began. One of them is needed.
  lt_profile_tally tally = lt_counted_tally(allocation);
  bool is_first_of_construct =
      lt_store_is_new_waste(allocation->subject, LT_WASTE_REPEATED_ALLOCATION, allocation->serial);
  for (uint32_t i = 0; earlier == AGAIN_AND_AGAIN - 1 && i < earlier; i++) {
    lt_profile_tally *past = &lt_recorded->subjects[variable->mappings.first_subjects[i]]
                                  .waste[LT_WASTE_REPEATED_ALLOCATION];
    *past = (lt_profile_tally){past->count + is_first_of_construct, past->bytes + tally.bytes,
                               past->ns + (i ? tally.ns : 0)};
  }
  lt_store_waste(allocation->subject, LT_WASTE_REPEATED_ALLOCATION, allocation->serial, tally);
  return 1U << LT_WASTE_REPEATED_ALLOCATION;
}
