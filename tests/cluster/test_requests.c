// A cluster's worker against requests that are wrong: each is refused, and none touches memory.
#include "../../tools/worker/requests.h"
#include "backend/cpu/cpu.h"
#include "random.h"
#include "unit.h"

enum { BLOCK = 4096, FILLER = 0x5a };

static lt_served_device device = {.backend = &lt_cpu_backend, .checks_ranges = true};
static unsigned char results[LT_MESSAGE_BYTES];
static lt_server server = {
    .device = &device, .all_devices = &device, .device_count = 1, .results = results};

static bool is_accepted(lt_command command, const void *bytes, size_t size) {
  _Alignas(uint64_t) unsigned char request[sizeof command + 256] = {0};
  memcpy(request, &command, sizeof command);
  if (size) memcpy(request + sizeof command, bytes, size);
  lt_status status =
      lt_server_carry_out(&server, (lt_bytes){request, sizeof command + size}, LT_OK);
  lt_status_free(status);
  return !status;
}

static bool ask(lt_command_kind kind, uint64_t subject, uint64_t amount, const void *bytes,
                size_t size) {
  return is_accepted((lt_command){(uint16_t)kind, 0, (uint32_t)size, subject, amount}, bytes, size);
}

static uintptr_t allocate_block(void) {
  uintptr_t address;
  assert_ok(lt_served_open(&device, 0));
  assert_true(ask(LT_COMMAND_ALLOCATE, 64, BLOCK, NULL, 0));
  memcpy(&address, results, sizeof address);
  assert_true(ask(LT_COMMAND_FILL, address, BLOCK, &(char){FILLER}, 1));
  return address;
}

UNIT_TEST(a_copy_may_reach_both_ends_and_no_further) {
  uintptr_t block = allocate_block();
  const char bytes[8] = "1234567";
  assert_true(ask(LT_COMMAND_WRITE, block + BLOCK - 8, 0, bytes, 8));
  assert_true(ask(LT_COMMAND_READ, block, BLOCK, NULL, 0));
  assert_memory_equal(results + BLOCK - 8, bytes, 8);
  assert_false(ask(LT_COMMAND_WRITE, block + BLOCK - 7, 0, bytes, 8));
  assert_false(ask(LT_COMMAND_WRITE, block - 1, 0, bytes, 8));
  assert_false(ask(LT_COMMAND_READ, block, BLOCK + 1, NULL, 0));
  assert_false(ask(LT_COMMAND_FILL, block + 8, UINT64_MAX, bytes, 1));
  assert_false(ask(LT_COMMAND_CLOSE, block & ~(uintptr_t)4095, 4096, NULL, 0));
  assert_false(ask(LT_COMMAND_RELEASE, block + 64, 0, NULL, 0));
  assert_true(ask(LT_COMMAND_RELEASE, block, 0, NULL, 0));
  assert_false(ask(LT_COMMAND_RELEASE, block, 0, NULL, 0));
  assert_false(ask(LT_COMMAND_READ, block, 1, NULL, 0));
}

UNIT_TEST(rows_are_checked_on_both_sides) {
  uintptr_t block = allocate_block();
  const struct {
    lt_wire_copy copy;
    bool is_right;
  } cases[] = {{{0, block + 2048, {32, 64, 64}}, true},
               {{0, block + 2049, {32, 64, 64}}, false},
               {{0, block + 2048, {32, 131, 64}}, false},
               {{1, block + 2048, {32, 64, 64}}, false},
               {{0, block + 2048, {0, 64, 64}}, false},
               {{0, block + 2048, {((size_t)1 << 58) + 1, 64, 64}}, false}};
  for (size_t i = 0; i < LT_COUNT_OF(cases); i++)
    assert_int_equal(ask(LT_COMMAND_COPY, block, 64, &cases[i].copy, sizeof cases[i].copy),
                     cases[i].is_right);
  assert_true(ask(LT_COMMAND_RELEASE, block, 0, NULL, 0));
}

static uint64_t seed;

static uint64_t below(uint64_t bound) { return random_below(&seed, bound); }

static uint64_t pick_number(uintptr_t bait) {
  const uint64_t numbers[] = {
      0, 1, 16, BLOCK, bait, bait + 8, UINT64_MAX, UINT64_MAX - 7, (uint64_t)1 << 63};
  return numbers[below(LT_COUNT_OF(numbers))];
}

UNIT_TEST(no_command_takes_an_address_on_trust) {
  static unsigned char bait[2 * BLOCK], untouched[2 * BLOCK];
  seed = test_seed();
  size_t refused = 0, rounds = 50000;
  assert_ok(lt_served_open(&device, 0));
  for (size_t round = 0; round < rounds; round++) {
    uint64_t words[8];
    for (size_t i = 0; i < LT_COUNT_OF(words); i++) words[i] = pick_number((uintptr_t)bait);
    size_t size = below(4) ? 8 * below(9) : below(sizeof words);
    lt_command command = {(uint16_t)below(LT_COMMAND_PLACE + 3),
                          (uint16_t)(below(8) ? 0 : below(4)),
                          below(16) ? (uint32_t)size : (uint32_t)pick_number(0),
                          pick_number((uintptr_t)bait), pick_number((uintptr_t)bait)};
    if (command.kind == LT_COMMAND_ALLOCATE || command.kind == LT_COMMAND_STAGE)
      command.amount = below(2) ? command.amount % 100 : UINT64_MAX;
    refused += !is_accepted(command, words, size);
  }
  assert_memory_equal(bait, untouched, sizeof bait);
  assert_in_range(refused, rounds * 3 / 4, rounds - 1);
}

// Some requests ask for all the memory that there is.
const char *__asan_default_options(void);
__attribute__((visibility("default"))) const char *__asan_default_options(void) {
  return "allocator_may_return_null=1";
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_copy_may_reach_both_ends_and_no_further),
      cmocka_unit_test(rows_are_checked_on_both_sides),
      cmocka_unit_test(no_command_takes_an_address_on_trust),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
