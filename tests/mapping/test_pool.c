#include "random.h"
#include "stand_in.h"
#include "unit.h"

static lt_pool pool;

static int start_pool(void **state) {
  (void)state;
  memset(&pool, 0, sizeof pool);
  lt_pool_init(&pool, lt_backends[0], NULL, 8 * LT_MIB);
  stand_in.allocations = 0;
  return 0;
}

static int check_nothing_is_left(void **state) {
  (void)state;
  lt_pool_trim(&pool);
  stand_in.capacity = 0;
  return stand_in.bytes_held != 0 || lt_pool_held_bytes(&pool) != 0;
}

static lt_block take(size_t size, size_t alignment) {
  lt_block block = {0};
  lt_mutex_lock(&pool.lock);
  bool taken = lt_pool_take(&pool, (lt_need){size, alignment}, &block);
  lt_mutex_unlock(&pool.lock);
  assert_int_equal(taken, block.owner != NULL);
  return block;
}

static void give(lt_block block) { lt_pool_free(&pool, &block, 1); }

UNIT_TEST(blocks_are_aligned_and_disjoint) {
  enum { HELD = 200 };
  lt_block blocks[HELD] = {0};
  size_t sizes[HELD];
  uint64_t dice = test_seed();
  for (size_t round = 0; round < 4000; round++) {
    size_t at = random_below(&dice, HELD), alignment = (size_t)16 << random_below(&dice, 13);
    if (blocks[at].owner) give(blocks[at]);
    sizes[at] = 1 + random_below(&dice, (uint64_t)2 << random_below(&dice, 22));
    blocks[at] = take(sizes[at], alignment);
    assert_int_equal(blocks[at].address % alignment, 0);
    *(char *)stand_in_memory(blocks[at].address + sizes[at] - 1) = 1;
    for (size_t other = 0; other < HELD; other++)
      if (other != at && blocks[other].owner)
        assert_true(blocks[at].address + sizes[at] <= blocks[other].address ||
                    blocks[other].address + sizes[other] <= blocks[at].address);
  }
  for (size_t at = 0; at < HELD; at++)
    if (blocks[at].owner) give(blocks[at]);
}

UNIT_TEST(a_freed_block_is_used_again) {
  for (int round = 0; round < 100; round++) {
    give(take(100, 16));
    give(take(3 * LT_MIB, 16));
  }
  assert_int_equal(stand_in.allocations, 2);
}

UNIT_TEST(many_small_blocks_need_few_allocations) {
  enum { COUNT = 200000 };
  static lt_block blocks[COUNT];
  for (size_t i = 0; i < COUNT; i++) blocks[i] = take(32, 16);
  assert_in_range(stand_in.allocations, 1, 40);
  assert_in_range(stand_in.bytes_held, 32 * COUNT, 32 * COUNT * 5 / 4 + 16 * LT_KIB);
  lt_pool_free(&pool, blocks, COUNT);
}

UNIT_TEST(idle_memory_stays_within_the_limit) {
  for (size_t size = LT_MIB; size < 40 * LT_MIB; size += LT_MIB) {
    give(take(size, 16));
    assert_in_range(stand_in.bytes_held, 1, 8 * LT_MIB);
  }
}

UNIT_TEST(impossible_sizes_are_refused) {
  stand_in.capacity = LT_GIB;
  assert_null(take(SIZE_MAX, 16).owner);
  assert_null(take(SIZE_MAX - 7, 4096).owner);
  assert_null(take((size_t)1 << 47, 16).owner);
}

UNIT_TEST(a_block_that_only_just_fits_is_not_rounded_up) {
  stand_in.capacity = 500016;
  lt_block block = take(500001, 16);
  assert_non_null(block.owner);
  give(block);
}

UNIT_TEST(pressure_empties_the_pool) {
  static char array[600000];
  void *address = array;
  stand_in.capacity = 1000000;
  const int64_t sizes[] = {600000, 500000, 600000};
  for (size_t i = 0; i < LT_COUNT_OF(sizes); i++) {
    lt_llvm_maps maps = {1, &address, &address, &sizes[i], (int64_t[]){0}, NULL, NULL};
    assert_ok(stand_in_construct(LT_CONSTRUCT_ENTER, &maps));
    assert_ok(stand_in_construct(LT_CONSTRUCT_EXIT, &maps));
    assert_true(stand_in.bytes_held >= (size_t)sizes[i]);
  }
  lt_devices_trim_pools();
}

#define POOL_TEST(name) cmocka_unit_test_setup_teardown(name, start_pool, check_nothing_is_left)

int main(void) {
  const struct CMUnitTest tests[] = {POOL_TEST(blocks_are_aligned_and_disjoint),
                                     POOL_TEST(a_freed_block_is_used_again),
                                     POOL_TEST(many_small_blocks_need_few_allocations),
                                     POOL_TEST(idle_memory_stays_within_the_limit),
                                     POOL_TEST(impossible_sizes_are_refused),
                                     POOL_TEST(a_block_that_only_just_fits_is_not_rounded_up),
                                     POOL_TEST(pressure_empties_the_pool)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
