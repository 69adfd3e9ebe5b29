#include "base/btree.h"
#include "base/extents.h"
#include "random.h"
#include "unit.h"

enum { KEYS = 40000 };

static lt_btree tree;
static uintptr_t values[KEYS + 1]; // 0 where the key is absent

static void put(uintptr_t key, uintptr_t value) {
  assert_true(lt_btree_put(&tree, key, (void *)value));
  values[key] = value;
}

static void remove_key(uintptr_t key) {
  if (values[key]) lt_btree_remove(&tree, key);
  values[key] = 0;
}

static void check_above(uintptr_t bound, uintptr_t key) {
  lt_btree_pair found = lt_btree_above(&tree, bound),
                near = lt_btree_above_near_change(&tree, bound);
  assert_int_equal(found.key, key);
  assert_int_equal(near.key, key);
  assert_int_equal((uintptr_t)found.value, values[key]);
}

static void check_everything(void) {
  uintptr_t next = 0;
  for (uintptr_t bound = KEYS + 1; bound-- > 0;) {
    check_above(bound, next);
    if (values[bound]) next = bound;
  }
  check_above(UINTPTR_MAX, 0);
}

static int empty_tree(void **state) {
  (void)state;
  lt_btree_clear(&tree);
  memset(values, 0, sizeof values);
  return 0;
}

UNIT_TEST(random_changes_agree_with_an_array) {
  uint64_t dice = test_seed();
  uintptr_t key = 1;
  for (uint64_t phase = 0; phase < 24; phase++) {
    uint64_t eighths_added = phase % 4 == 3 ? 0 : 7 - 3 * (phase % 4);
    for (int step = 0; step < KEYS; step++) {
      // Runs of nearby keys, which the finger serves, with jumps in between.
      key = 1 + (one_in(&dice, 6) ? random_below(&dice, KEYS)
                                  : key + KEYS - 5 + random_below(&dice, 9)) %
                    KEYS;
      if (random_below(&dice, 8) < eighths_added) put(key, dice | 1);
      else remove_key(key);
      if (!one_in(&dice, 2000)) continue;
      uintptr_t last = key + random_below(&dice, 1500);
      lt_btree_remove_range(&tree, key, last);
      memset(&values[key], 0, (LT_MIN(last, KEYS) - key + 1) * sizeof *values);
    }
    check_everything();
  }
}

UNIT_TEST(keys_in_order_fill_their_nodes) {
  for (int descending = 0; descending < 2; descending++) {
    for (uintptr_t i = 1; i <= KEYS; i++) put(descending ? KEYS + 1 - i : i, i);
    check_everything();
    assert_in_range(tree.nodes.live * sizeof(lt_btree_node) / KEYS, 16, 20);
    for (uintptr_t key = 1; key <= KEYS; key++) remove_key(key);
    check_everything();
    assert_in_range(tree.nodes.live, 0, 1);
  }
}

UNIT_TEST(extents_never_overlap_and_join_again) {
  enum { FIRST = 64, SIZE = 4096, HELD = 40 };
  lt_extents extents = {0};
  lt_range held[HELD] = {{0}};
  bool is_taken[FIRST + SIZE] = {false};
  uint64_t seed = test_seed();
  assert_true(lt_extents_give(&extents, (lt_range){FIRST, SIZE}));
  for (int round = 0; round < 20000 + HELD; round++) {
    lt_range *range = &held[round < 20000 ? random_below(&seed, HELD) : (size_t)round % HELD];
    size_t alignment = (size_t)1 << random_below(&seed, 6);
    if (range->size) assert_true(lt_extents_give(&extents, *range));
    memset(&is_taken[range->address], false, range->size);
    *range = (lt_range){0, 1 + random_below(&seed, 200)};
    if (round >= 20000 || !lt_extents_take(&extents, alignment, range)) range->size = 0;
    assert_int_equal(range->address % alignment, 0);
    assert_null(memchr(&is_taken[range->address], true, range->size));
    memset(&is_taken[range->address], true, range->size);
  }
  lt_range all = {0, SIZE};
  assert_true(lt_extents_take(&extents, 1, &all) && all.address == FIRST);
  assert_false(lt_extents_take(&extents, 1, &(lt_range){0, 1}));
  lt_btree_clear(&extents);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(extents_never_overlap_and_join_again),
      cmocka_unit_test_teardown(random_changes_agree_with_an_array, empty_tree),
      cmocka_unit_test_teardown(keys_in_order_fill_their_nodes, empty_tree)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
