#include "observe/profile/repeats.h"

#include "base/intern.h"

// Tables start small, so that a short run touches few pages, and grow fourfold up to this.
enum { FEWEST_SLOTS = 2048, MOST_SLOTS = 1 << 19, PROBES = 32 };
enum { AGAIN_AND_AGAIN = 3 };
enum { TO_DEVICE, TO_HOST };

// One host range on one device, or the mappings of one variable there.
typedef union {
  struct {
    uint64_t last_hash;  // of the latest copy either way
    uint32_t first_name; // the identity of the variable that was first copied in that mapping
    uint8_t last_direction;
    bool has_copied : 1, is_remapped : 1; // the second, since that copy
  } range;
  struct {
    uint16_t count, first_subjects[AGAIN_AND_AGAIN - 1];
    uint32_t first_events[AGAIN_AND_AGAIN - 1];
  } mappings;
} slot;

_Static_assert(LT_PROFILE_MOST_SUBJECTS <= UINT16_MAX, "a slot holds a subject");

// A key of 0 marks a free place.
typedef struct {
  uint64_t *keys;
  slot *slots; // null for the contents, which are only keys
  size_t size, used;
} history;

// A stream of ever new contents must not push out the ranges.
static history ranges, contents;

void lt_repeats_forget(void) { ranges = contents = (history){0}; }

// The key's place, or a free one, or else the table's size.
static size_t probe(const history *table, uint64_t key) {
  for (size_t i = 0; table->size && i < PROBES; i++) {
    size_t place = (key / 2 + i) & (table->size - 1);
    if (!table->keys[place] || table->keys[place] == key) return place;
  }
  return table->size;
}

static bool grow(history *table) {
  history larger = {.size = LT_MAX(4 * table->size, FEWEST_SLOTS)};
  size_t each = sizeof *larger.keys + (table == &ranges ? sizeof *larger.slots : 0);
  if (larger.size > MOST_SLOTS || !(larger.keys = calloc(larger.size, each))) return false;
  if (table == &ranges) larger.slots = (slot *)(larger.keys + larger.size);
  for (size_t i = 0; i < table->size; i++) {
    size_t place = table->keys[i] ? probe(&larger, table->keys[i]) : larger.size;
    if (place == larger.size) continue;
    larger.keys[place] = table->keys[i];
    if (larger.slots) larger.slots[place] = table->slots[i];
    larger.used++;
  }
  free(table->keys);
  *table = larger;
  return true;
}

// Whether it was known. `*place` is then that of its key, or the size for want of memory.
static bool remember(history *table, const uint64_t parts[5], size_t *place) {
  uint64_t key = lt_hash(parts, 5 * sizeof *parts);
  *place = probe(table, key);
  if (*place < table->size && table->keys[*place]) return true;
  if ((*place == table->size || table->used >= table->size / 2) && grow(table))
    *place = probe(table, key);
  if (*place < table->size) table->used++;
  else lt_recorded->forgotten_ranges++;
  if (!table->size) return false;
  if (*place >= table->size) *place = (key / 2 + (key >> 58)) & (table->size - 1);
  table->keys[*place] = key;
  return false;
}

static bool has_seen(const uint64_t parts[5]) {
  size_t place;
  return remember(&contents, parts, &place);
}

// Valid until the next call. A new one is zeroed.
static slot *look_up(const uint64_t parts[5]) {
  static slot for_want_of_memory;
  size_t place;
  bool was_known = remember(&ranges, parts, &place);
  slot *found = ranges.size ? &ranges.slots[place] : &for_want_of_memory;
  if (!was_known) memset(found, 0, sizeof *found);
  return found;
}

static bool is_by_routine(const lt_counted *counted) {
  return lt_recorded->subjects[counted->subject].place == LT_PLACE_ROUTINE;
}

// A clause's variable is its host range, wherever its copy lies. A routine's is its device memory.
static void identify(const lt_counted *counted, uint64_t parts[5]) {
  const lt_operation *operation = counted->operation;
  bool is_routine = is_by_routine(counted);
  parts[0] = (uint64_t)counted->device * 2 + is_routine;
  parts[1] = is_routine ? operation->device : operation->host;
  parts[2] = lt_operation_bytes(operation);
  parts[3] = parts[4] = 0;
}

// The host uses its addresses again, so it takes the same name or the same mapping to be the same
// variable. Within a mapping, the name of its first copy stands for all.
static bool was_sent_before(uint64_t parts[5], uint32_t name, uint32_t first_name) {
  parts[4] = name;
  bool under_own_name = has_seen(parts);
  parts[4] = first_name;
  return (first_name != name && has_seen(parts)) || under_own_name;
}

// Of memory from a routine, the line that allocated it serves as the name.
static uint32_t name_of(const lt_counted *copy) {
  uint32_t allocation = lt_recorded->subjects[copy->subject].allocation;
  return (uint32_t)lt_store_variable_identity(
      allocation ? lt_recorded->subjects[allocation].construct : copy->subject);
}

lt_waste lt_repeats_note_copy(const lt_counted *copy, uint64_t hash) {
  unsigned direction = copy->operation->kind == LT_OPERATION_COPY_IN ? TO_DEVICE : TO_HOST;
  uint32_t name = name_of(copy);
  uint64_t parts[5];
  identify(copy, parts);
  slot *found = look_up(parts), before = *found;
  bool is_first = !before.range.has_copied || before.range.is_remapped ||
                  copy->operation->is_private || is_by_routine(copy);
  uint32_t first_name = is_first ? name : before.range.first_name;
  *found = (slot){.range = {hash, first_name, direction & 1, .has_copied = true}};
  // Functions have their own names for one array. But a result that comes from a new mapping under
  // a new name was computed there, whatever was once sent from its address.
  bool is_stranger =
      (direction == TO_HOST || is_by_routine(copy)) && first_name != before.range.first_name;
  bool follows = before.range.has_copied && !is_stranger;
  bool is_unchanged = before.range.last_hash == hash;
  parts[3] = hash + direction;
  bool is_duplicate = was_sent_before(parts, name, first_name);
  // Data that never changes makes both at once. Going in it is a duplicate, and coming out a round
  // trip, since those are the two things to mend.
  lt_waste waste = LT_WASTE_COUNT;
  if (direction == TO_DEVICE && is_duplicate)
    waste = is_unchanged ? LT_WASTE_DUPLICATE_IN : LT_WASTE_RESET_IN;
  else if (follows && is_unchanged && before.range.last_direction != direction)
    waste = direction == TO_DEVICE ? LT_WASTE_ROUND_TRIP_IN : LT_WASTE_ROUND_TRIP_OUT;
  else if (is_duplicate) waste = is_unchanged ? LT_WASTE_DUPLICATE_OUT : LT_WASTE_RECOMPUTED_OUT;
  if (waste != LT_WASTE_COUNT) lt_counted_waste(copy, waste);
  return waste;
}

// They are counted once it is clear what they began. The very first is needed, and saves no time.
static void count_first_mappings(const slot *variable, const lt_counted *allocation) {
  lt_profile_tally tally = lt_counted_tally(allocation);
  bool is_first_of_construct =
      lt_store_is_new_waste(allocation->subject, LT_WASTE_REPEATED_ALLOCATION, allocation->serial);
  for (size_t i = 0; i < AGAIN_AND_AGAIN - 1; i++) {
    lt_profile_subject *subject = &lt_recorded->subjects[variable->mappings.first_subjects[i]];
    lt_profile_tally *past = &subject->waste[LT_WASTE_REPEATED_ALLOCATION];
    // Whether that very mapping went unused is not kept, and a total had better be too small.
    if (i && subject->waste[LT_WASTE_UNUSED_ALLOCATION].count)
      subject->overlap[LT_WASTE_REPEATED_ALLOCATION].ns += tally.ns;
    *past = (lt_profile_tally){past->count + is_first_of_construct, past->bytes + tally.bytes,
                               past->ns + (i ? tally.ns : 0)};
    lt_store_mark_event(variable->mappings.first_events[i], LT_WASTE_REPEATED_ALLOCATION);
  }
}

bool lt_repeats_note_allocation(const lt_counted *allocation) {
  uint64_t parts[5];
  if (!allocation->operation->host || allocation->operation->is_private) return false;
  identify(allocation, parts);
  look_up(parts)->range.is_remapped = true;
  parts[3] = 1;
  parts[4] = lt_store_variable_identity(allocation->subject);
  slot *variable = look_up(parts);
  uint16_t earlier = variable->mappings.count;
  if (earlier < AGAIN_AND_AGAIN) variable->mappings.count++;
  if (earlier < AGAIN_AND_AGAIN - 1) {
    variable->mappings.first_subjects[earlier] = (uint16_t)allocation->subject;
    variable->mappings.first_events[earlier] = allocation->event;
    return false;
  }
  if (earlier == AGAIN_AND_AGAIN - 1) count_first_mappings(variable, allocation);
  lt_counted_waste(allocation, LT_WASTE_REPEATED_ALLOCATION);
  return true;
}
