// Many threads on one table and one pool. These are the tests that ThreadSanitizer runs.
#include "map/permanent.h"
#include "random.h"
#include "runtime/allocation.h"
#include "stand_in.h"
#include "unit.h"

enum { THREADS = 6, ROUNDS = 4000, CELLS = 5 };

static struct {
  _Alignas(64) _Atomic uint64_t value;
} cells[CELLS];
static atomic_int failures;

static void run_threads(void *(*work)(void *)) {
  pthread_t threads[THREADS];
  uint64_t seeds[THREADS];
  stand_in_device();
  for (size_t i = 0; i < THREADS; i++) {
    seeds[i] = test_seed() * THREADS + i;
    assert_int_equal(pthread_create(&threads[i], NULL, work, &seeds[i]), 0);
  }
  for (size_t i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  assert_int_equal(failures, 0);
  lt_devices_trim_pools();
  assert_int_equal(stand_in.bytes_held, 0);
  assert_int_equal(stand_in_device()->table.entry_slab.live, 0);
}

static void map_two(lt_construct_kind kind, void *first, void *second, int64_t type) {
  void *addresses[] = {first, second};
  lt_status status =
      stand_in_construct(kind, &(lt_llvm_maps){2, addresses, addresses, (int64_t[]){8, 8},
                                               (int64_t[]){type, type}, NULL, NULL});
  failures += status != NULL;
  lt_status_free(status);
}

static void increment_each(const uintptr_t *parameters, size_t count) {
  for (size_t i = 0; i < count; i++) ++*(_Atomic uint64_t *)stand_in_memory(parameters[i]);
}

static void *count_up(void *dice) {
  enum { BOTH_WAYS = LT_ITEM_TO | LT_ITEM_FROM };
  for (int round = 0; round < ROUNDS; round++) {
    void *first = &cells[random_below(dice, CELLS)], *second = &cells[random_below(dice, CELLS)];
    bool is_nested = one_in(dice, 3);
    if (is_nested) map_two(LT_CONSTRUCT_ENTER, second, first, BOTH_WAYS);
    map_two(LT_CONSTRUCT_TARGET, first, second, BOTH_WAYS | LT_ITEM_PARAMETER);
    if (is_nested) map_two(LT_CONSTRUCT_EXIT, first, second, BOTH_WAYS);
  }
  return NULL;
}

UNIT_TEST(mapping_in_any_order_loses_no_update) {
  stand_in.kernel = increment_each;
  run_threads(count_up);
  uint64_t total = 0;
  for (size_t i = 0; i < CELLS; i++) total += cells[i].value;
  assert_int_equal(total, 2 * THREADS * ROUNDS);
}

// The program is in error here, but no block may be freed twice, leaked or used after its end.
static void *delete_under_others(void *dice) {
  for (int round = 0; round < ROUNDS; round++) {
    void *first = &cells[random_below(dice, CELLS)], *second = &cells[random_below(dice, CELLS)];
    if (one_in(dice, 3)) map_two(LT_CONSTRUCT_EXIT, first, second, LT_ITEM_DELETE);
    else map_two(LT_CONSTRUCT_TARGET, first, second, LT_ITEM_PARAMETER);
  }
  return NULL;
}

UNIT_TEST(delete_waits_for_running_kernels) {
  stand_in.kernel = increment_each;
  run_threads(delete_under_others);
}

static void *allocate_and_check(void *dice) {
  struct {
    uintptr_t address;
    size_t size;
  } held[16] = {0};
  unsigned char mark = (unsigned char)*(uint64_t *)dice;
  for (size_t round = 0; round < ROUNDS + LT_COUNT_OF(held); round++) {
    size_t at = round % LT_COUNT_OF(held);
    if (held[at].address) {
      const unsigned char *bytes = stand_in_memory(held[at].address);
      failures += bytes[0] != mark || bytes[held[at].size - 1] != mark;
      failures += !lt_allocation_free(stand_in_device(), held[at].address);
    }
    if (round >= ROUNDS) continue;
    held[at].size = 1 + random_below(dice, one_in(dice, 50) ? 200000 : 300);
    held[at].address = lt_allocation_make(stand_in_device(), held[at].size, LT_MEMORY_DEVICE);
    memset(stand_in_memory(held[at].address), mark, held[at].size);
    if (one_in(dice, 200)) lt_devices_trim_pools();
  }
  return NULL;
}

UNIT_TEST(the_pool_gives_no_block_to_two_threads) { run_threads(allocate_and_check); }

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(mapping_in_any_order_loses_no_update),
                                     cmocka_unit_test(delete_waits_for_running_kernels),
                                     cmocka_unit_test(the_pool_gives_no_block_to_two_threads)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
