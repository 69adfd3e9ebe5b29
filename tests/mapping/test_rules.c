// Plays random constructs against the runtime and the model, with failures thrown in, and compares
// all of host memory, device memory and the counts after each.
#include "map/permanent.h"
#include "model.h"
#include "random.h"
#include "runtime/construct.h"
#include "stand_in.h"
#include "unit.h"

enum { ROUNDS = 400, STEPS = 150, POINTER_EVERY = 8 };

static uint64_t arena[MODEL_WORDS], dice;
static model expected;
static model_construct construct;
static model_matches matches;
static int launches;

static int below(int bound) { return (int)random_below(&dice, (uint64_t)bound); }
static bool is_pointer(int word) { return word % POINTER_EVERY == 0; }

// Also of an entry that the running construct keeps to itself.
static uintptr_t device_address(int at) {
  uintptr_t host = (uintptr_t)&arena[at];
  const lt_entry *entry = lt_table_seek(&stand_in_device()->table, host);
  return entry && entry->begin <= host ? host + entry->offset : 0;
}

static uintptr_t offset_of(int mapping) {
  return device_address(mapping) - (uintptr_t)&arena[mapping];
}

// Mostly within an existing mapping, since random ranges would nearly all be errors.
static void choose_range(model_clause *clause) {
  clause->first = below(MODEL_WORDS);
  clause->length = 1 + below(LT_MIN(6, MODEL_WORDS - clause->first));
  bool stays_inside = below(8) != 0;
  for (int at = 1; stays_inside && at < clause->length; at++)
    if (expected.words[clause->first + at].mapping != expected.words[clause->first].mapping)
      clause->length = at;
  clause->base = clause->first - (one_in(&dice, 3) ? below(LT_MIN(clause->first, 4) + 1) : 0);
}

// In a `plain` construct, as in most programs, no clause has a modifier.
static model_clause random_clause(lt_construct_kind kind, bool is_plain, bool updates_to) {
  model_clause clause = {0};
  bool enters = kind == LT_CONSTRUCT_TARGET || kind == LT_CONSTRUCT_ENTER;
  choose_range(&clause);
  clause.always = !is_plain && one_in(&dice, 6);
  clause.tallied = !is_plain && one_in(&dice, 2);
  if ((enters || (kind == LT_CONSTRUCT_EXIT && clause.tallied)) && one_in(&dice, 4)) {
    clause.attaches = true;
    clause.deletes = !enters && one_in(&dice, 4);
    clause.base = below(MODEL_WORDS / POINTER_EVERY) * POINTER_EVERY;
    clause.first = (int)((arena[clause.base] - (uintptr_t)arena) / 8 % MODEL_WORDS);
    return clause;
  }
  clause.present = !is_plain && one_in(&dice, 12);
  if (kind == LT_CONSTRUCT_UPDATE)
    return (model_clause){clause.base, clause.first, clause.length,
                          updates_to,  !updates_to,  .present = clause.present};
  if (!clause.present && one_in(&dice, 8)) clause.length = 0;
  clause.to = enters && !one_in(&dice, 3);
  clause.from = kind != LT_CONSTRUCT_ENTER && !one_in(&dice, 3);
  clause.deletes = kind == LT_CONSTRUCT_EXIT && !clause.from && one_in(&dice, 2);
  clause.hold = !is_plain && !clause.deletes && one_in(&dice, 8);
  clause.tallied &= kind != LT_CONSTRUCT_TARGET;
  clause.implicit = one_in(&dice, 5);
  return clause;
}

static int64_t type_of(const model_clause *clause, lt_construct_kind kind) {
  return clause->attaches * LT_ITEM_ATTACH | clause->tallied * LT_ITEM_TALLIED |
         clause->to * LT_ITEM_TO | clause->from * LT_ITEM_FROM | clause->always * LT_ITEM_ALWAYS |
         clause->deletes * LT_ITEM_DELETE | clause->present * LT_ITEM_PRESENT |
         clause->hold * LT_ITEM_HOLD | clause->implicit * LT_ITEM_IMPLICIT |
         (kind == LT_CONSTRUCT_TARGET && !clause->attaches) * LT_ITEM_PARAMETER;
}

// LLVM's front end has no such flag.
static bool is_tallied(void) {
  bool is_found = false;
  for (int i = 0; i < construct.count; i++) is_found |= construct.clauses[i].tallied;
  return is_found;
}

static lt_status run_items(lt_construct_kind kind, void *const *bases, void *const *begins,
                           const int64_t *sizes, const int64_t *types) {
  lt_construct direct = {.launch = kind == LT_CONSTRUCT_TARGET ? &(lt_launch){0} : NULL};
  lt_plan_begin(&direct.plan, kind);
  assert_true(LT_VECTOR_RESERVE(direct.plan.items, MODEL_CLAUSES));
  for (int i = 0; i < construct.count; i++)
    lt_plan_add(&direct.plan, (lt_item){.base = (uintptr_t)bases[i],
                                        .begin = (uintptr_t)begins[i],
                                        .size = (size_t)sizes[i],
                                        .flags = (uint32_t)types[i]});
  lt_status status = lt_construct_run(stand_in_device(), &direct);
  lt_plan_destroy(&direct.plan);
  return status;
}

static lt_status run_on_runtime(lt_construct_kind kind) {
  void *bases[MODEL_CLAUSES], *begins[MODEL_CLAUSES];
  int64_t sizes[MODEL_CLAUSES], types[MODEL_CLAUSES];
  for (int i = 0; i < construct.count; i++) {
    const model_clause *clause = &construct.clauses[i];
    bases[i] = &arena[clause->base];
    begins[i] = &arena[clause->first];
    sizes[i] = 8 * (int64_t)(clause->attaches ? 1 : clause->length);
    types[i] = type_of(clause, kind);
  }
  if (is_tallied()) return run_items(kind, bases, begins, sizes, types);
  return stand_in_construct(
      kind, &(lt_llvm_maps){(size_t)construct.count, bases, begins, sizes, types, NULL, NULL});
}

// Checks the device, and gives each word that has no defined value yet the one it happens to hold.
static void compare_device(void) {
  const lt_btree *counts = &stand_in_device()->table.attachment_counts;
  for (int i = 0; i < construct.count; i++) {
    model_word *pointer = &expected.words[construct.clauses[i].base];
    if (!matches.attached[i]) continue;
    uint64_t value = pointer->host + offset_of(matches.mappings[i]);
    if (matches.counted[i]) model_count_attachment(pointer, value);
    pointer->device = value;
    matches.attached[i] = false;
  }
  for (int at = 0; at < MODEL_WORDS; at++) {
    model_word *word = &expected.words[at];
    assert_int_equal(device_address(at) != 0, word->mapping != UNMAPPED);
    assert_int_equal((uintptr_t)lt_btree_find(counts, (uintptr_t)&arena[at]).value,
                     word->mapping == UNMAPPED ? 0 : word->attach_count);
    if (word->mapping == UNMAPPED) continue;
    assert_int_equal(device_address(at), (uintptr_t)&arena[at] + offset_of(word->mapping));
    uint64_t *device = stand_in_memory(device_address(at));
    if (!word->is_defined) *device = word->device = word->host;
    word->is_defined = true;
    assert_int_equal(*device, word->device);
  }
}

static void compare_counts(const lt_entry *entry, void *most_pins) {
  const model_word *head = &expected.words[(entry->begin - (uintptr_t)arena) / 8];
  assert_int_equal(head->mapping, head - expected.words);
  assert_int_equal(lt_state_references(entry->state), head->references);
  assert_int_equal(entry->holds, head->holds);
  assert_in_range(lt_state_pins(entry->state), 0, *(uint64_t *)most_pins);
}

static void compare_all(void) {
  compare_device();
  for (int at = 0; at < MODEL_WORDS; at++) assert_int_equal(arena[at], expected.words[at].host);
  lt_map_visit(&stand_in_device()->table, compare_counts, &(uint64_t){0});
}

static void kernel(const uintptr_t *parameters, size_t count) {
  const uintptr_t *next = parameters;
  launches++;
  compare_device();
  lt_map_visit(&stand_in_device()->table, compare_counts, &(uint64_t){1});
  for (int i = 0; i < construct.count; i++) {
    int mapping = matches.mappings[i];
    if (construct.clauses[i].attaches) continue;
    assert_int_equal(*next++, (uintptr_t)&arena[construct.clauses[i].base] +
                                  (mapping == UNMAPPED ? 0 : offset_of(mapping)));
  }
  assert_int_equal(next - parameters, count);
  for (int at = 0; at < MODEL_WORDS; at++)
    if (expected.words[at].mapping != UNMAPPED && !is_pointer(at) && one_in(&dice, 2))
      *(uint64_t *)stand_in_memory(device_address(at)) = expected.words[at].device = dice;
}

static void change_host(void) {
  for (int at = 0; at < MODEL_WORDS; at++) {
    if (one_in(&dice, 2) && arena[at]) continue;
    arena[at] = is_pointer(at) ? (uintptr_t)&arena[below(MODEL_WORDS)] : dice;
    expected.words[at].host = arena[at];
  }
}

static bool run_on_model(lt_construct_kind kind) {
  if (kind == LT_CONSTRUCT_EXIT) return model_exit_data(&expected, &construct);
  if (kind == LT_CONSTRUCT_UPDATE) return model_update(&expected, &construct);
  return model_enter(&expected, &construct, &matches);
}

static struct {
  int refused, failed, done;
} tally;

static void play_one_construct(void) {
  lt_construct_kind kind = (lt_construct_kind)below(4);
  bool is_plain = one_in(&dice, 2), updates_to = one_in(&dice, 2);
  change_host();
  construct.count = 1 + below(MODEL_CLAUSES);
  for (int i = 0; i < construct.count; i++)
    construct.clauses[i] = random_clause(kind, is_plain, updates_to);
  stand_in.batches_until_failure = one_in(&dice, 12);
  if (one_in(&dice, 12)) {
    lt_devices_trim_pools();
    stand_in.allocations_until_failure = 1 + below(2);
  }
  bool may_fail = stand_in.batches_until_failure || stand_in.allocations_until_failure;
  model before = expected;
  bool is_valid = run_on_model(kind);
  launches = 0;
  size_t batches = stand_in.batches;
  lt_status status = run_on_runtime(kind);
  if (stand_in_device()->backend->has_high_latency)
    assert_in_range(stand_in.batches - batches, 0, 1 + is_tallied()); // a detachment may follow
  stand_in.batches_until_failure = stand_in.allocations_until_failure = 0;
  assert_true(is_valid ? !status || may_fail : status != NULL);
  assert_int_equal(launches, !status && kind == LT_CONSTRUCT_TARGET);
  if (status) {
    expected = before;
    matches = (model_matches){0};
  } else if (kind == LT_CONSTRUCT_TARGET) {
    model_leave_target(&expected, &construct, &matches);
  }
  ++*(!status ? &tally.done : is_valid ? &tally.failed : &tally.refused);
  lt_status_free(status);
  compare_all();
}

static void unmap_everything(void) {
  for (int at = 0; at < MODEL_WORDS; at++) {
    while (expected.words[at].mapping != UNMAPPED) {
      bool is_held = expected.words[at].holds > 0;
      construct = (model_construct){1, {{at, at, 1, .deletes = !is_held, .hold = is_held}}};
      assert_true(model_exit_data(&expected, &construct));
      assert_ok(run_on_runtime(LT_CONSTRUCT_EXIT));
    }
  }
  compare_all();
  lt_devices_trim_pools();
  assert_int_equal(stand_in.bytes_held, 0);
  assert_int_equal(lt_btree_above(&stand_in_device()->table.attachments, 0).key, 0);
  assert_int_equal(stand_in_device()->table.entry_slab.live, 0);
}

static void play_all(void) {
  dice = test_seed();
  stand_in.kernel = kernel;
  for (int at = 0; at < MODEL_WORDS; at++) expected.words[at].mapping = UNMAPPED;
  for (int round = 0; round < ROUNDS; round++) {
    for (int step = 0; step < STEPS; step++) play_one_construct();
    unmap_everything();
  }
  // A generator that only made errors, or never did, would prove little.
  assert_true(tally.done > ROUNDS * STEPS / 2);
  assert_true(tally.refused > ROUNDS && tally.failed > ROUNDS);
}

UNIT_TEST(random_constructs_follow_the_model) { play_all(); }

UNIT_TEST(on_a_gpu_each_is_one_batch) {
  stand_in_act_as_gpu();
  play_all();
}

// Sections of a small array, as sets of its elements.
enum { SIDE = 4, CELLS = SIDE * SIDE * SIDE };
static uint64_t cube[CELLS];

static uint64_t choose_section(lt_grid *grid) {
  uint64_t cells = 1;
  lt_grid_of_range(grid, (uintptr_t)cube, sizeof *cube);
  for (int unit = 1; unit < CELLS; unit *= SIDE) {
    int first = below(SIDE), step = 1 + below(2), count = 1 + below((SIDE - 1 - first) / step + 1);
    int sign = one_in(&dice, 3) ? -1 : 1, start = sign < 0 ? first + (count - 1) * step : first;
    uint64_t inner = cells;
    cells = 0;
    for (int i = 0; i < count; i++) cells |= inner << (first + i * step) * unit;
    grid->first += sizeof *cube * (size_t)(start * unit);
    lt_grid_repeat(grid, (lt_axis){(size_t)count, (ptrdiff_t)sizeof *cube * sign * step * unit});
  }
  return cells;
}

UNIT_TEST(grids_are_sets_of_bytes) {
  dice = test_seed();
  for (int round = 0; round < 20000; round++) {
    lt_grid one, other;
    uint64_t cells = choose_section(&one), others = choose_section(&other);
    assert_int_equal(lt_grids_overlap(&one, &other), (cells & others) != 0);
    assert_int_equal(lt_grid_includes(&one, &other), (others & ~cells) == 0);
  }
}

static lt_status move_section(lt_construct_kind kind, const lt_grid *grid) {
  lt_construct moving = {0};
  lt_plan *plan = &moving.plan;
  lt_item item = {.base = (uintptr_t)cube};
  item.flags = kind == LT_CONSTRUCT_ENTER ? LT_ITEM_TO : LT_ITEM_FROM;
  lt_plan_begin(plan, kind);
  assert_true(LT_VECTOR_RESERVE(plan->items, 1));
  assert_ok(lt_plan_add_grid(plan, item, grid));
  lt_status status = lt_construct_run(stand_in_device(), &moving);
  lt_plan_destroy(plan);
  return status;
}

UNIT_TEST(sections_interleave_and_move_only_their_elements) {
  enum { TRIES = 12 };
  dice = test_seed();
  for (int round = 0; round < 1000; round++) {
    lt_grid grids[TRIES];
    uint64_t sections[TRIES], mapped = 0, back = 0;
    for (int i = 0; i < TRIES; i++) {
      uint64_t cells = choose_section(&grids[i]);
      bool is_inside = false;
      for (int j = 0; j < i; j++) is_inside |= !(cells & ~sections[j]);
      for (int at = 0; at < CELLS; at++) cube[at] = (uint64_t)i * CELLS + (uint64_t)at + 1;
      sections[i] = cells & mapped ? 0 : cells;
      mapped |= sections[i];
      if (sections[i]) assert_ok(move_section(LT_CONSTRUCT_ENTER, &grids[i]));
      else if (!is_inside)
        assert_fails_with(move_section(LT_CONSTRUCT_ENTER, &grids[i]), "mapping");
    }
    for (int i = 0; i < TRIES; i++) {
      memset(cube, 0, sizeof cube);
      if (sections[i]) assert_ok(move_section(LT_CONSTRUCT_EXIT, &grids[i]));
      back |= sections[i];
      for (int at = 0; at < CELLS; at++) {
        uintptr_t device;
        assert_int_equal(cube[at], sections[i] >> at & 1 ? i * CELLS + at + 1 : 0);
        assert_int_equal(lt_map_look_up(&stand_in_device()->table, (uintptr_t)&cube[at], &device),
                         (mapped & ~back) >> at & 1);
      }
    }
    assert_int_equal(stand_in_device()->table.entry_slab.live, 0);
  }
  lt_devices_trim_pools();
  assert_int_equal(stand_in.bytes_held, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(random_constructs_follow_the_model),
      cmocka_unit_test(on_a_gpu_each_is_one_batch), cmocka_unit_test(grids_are_sets_of_bytes),
      cmocka_unit_test(sections_interleave_and_move_only_their_elements)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
