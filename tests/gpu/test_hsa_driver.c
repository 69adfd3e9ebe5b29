// The AMD driver alone, on the stand-in for HSA. That runs only the work which a wait is documented
// to follow, so a missing dependency gives wrong data.
#include "backend/hsa/hsa.h"
#include "base/settings.h"
#include "unit.h"

#include <dlfcn.h>
#include <stdio.h>

enum { MAIN, PEER, LONER, APU, TO_FAULT, TO_TRAP, TO_FAIL_A_COPY, GPUS, SPACE = 128 << 10 };

static const lt_gpu_driver *const driver = &lt_hsa_driver;
static const lt_gpu_grid single = {{1, 1, 1}, {1, 1, 1}, 0};

typedef struct {
  lt_gpu_context *context;
  lt_gpu_stream *stream;
  lt_gpu_module *module;
  uintptr_t memory;
} gpu;

static gpu gpus[GPUS];
static unsigned char *sent, *back; // pinned

static uintptr_t allocate(gpu *on, lt_memory_kind kind, size_t size) {
  lt_memory memory = {.size = size, .alignment = 16, .kind = kind};
  assert_true(driver->allocate(on->context, &memory));
  return memory.address;
}

static void open_gpu(int index) {
  static unsigned char bytes[1 << 16];
  gpu *it = &gpus[index];
  FILE *file = fopen(index == APU    ? "amd_kernels_v6.co"
                     : index == PEER ? "amd_kernels_v5.co"
                                     : "amd_kernels_v4.co",
                     "rb");
  lt_bytes code = {bytes, file ? fread(bytes, 1, sizeof bytes, file) : 0};
  if (file) fclose(file);
  lt_image image;
  assert_ok(lt_image_open(code, code, &image));
  assert_ok(driver->open(index, &it->context, &(lt_gpu_limits){0}));
  assert_ok(driver->load(it->context, &image, &it->module));
  memset(bytes, 0, sizeof bytes);
  assert_ok(driver->open_stream(it->context, &it->stream));
  it->memory = allocate(it, LT_MEMORY_DEVICE, SPACE);
}

static int open_all(void **state) {
  (void)state;
  assert_ok(lt_settings_load());
  assert_int_equal(lt_hsa_backend.count_devices(), GPUS);
  for (int i = 0; i < GPUS; i++) open_gpu(i);
  sent = (unsigned char *)allocate(gpus, LT_MEMORY_PINNED_HOST, SPACE);
  back = (unsigned char *)allocate(gpus, LT_MEMORY_MANAGED, SPACE);
  for (size_t i = 0; i < SPACE; i++) sent[i] = (unsigned char)(i % 251);
  return 0;
}

static void copy_in(gpu *on, uintptr_t to, size_t size) {
  assert_ok(driver->copy(
      on->stream, &(lt_gpu_copy){LT_OP_COPY_IN, to, (uintptr_t)sent, size, {.count = 1}, NULL}));
}

static void start_copy_out(gpu *on, uintptr_t from, size_t size) {
  assert_ok(driver->copy(
      on->stream, &(lt_gpu_copy){LT_OP_COPY_OUT, (uintptr_t)back, from, size, {.count = 1}, NULL}));
}

static uint64_t copy_out(gpu *on, uintptr_t from, size_t size) {
  start_copy_out(on, from, size);
  assert_ok(driver->wait(on->stream, LT_GPU_ALL_WORK));
  return *(uint64_t *)back;
}

static lt_status launch(gpu *on, const char *name, lt_gpu_grid grid, size_t size, uintptr_t first,
                        uintptr_t second) {
  lt_gpu_function_facts facts;
  assert_ok(driver->find_function(on->module, name, &facts));
  uintptr_t words[3] = {first, second};
  return driver->launch(on->stream, facts.handle, &grid, (lt_bytes){(unsigned char *)words, size});
}

static lt_status fold(gpu *on, uintptr_t address, uintptr_t digit) {
  return launch(on, "fold", single, 16, address, digit);
}

UNIT_TEST(traits_tell_the_gpus_apart) {
  lt_device_traits plain = lt_hsa_backend.traits(MAIN), apu = lt_hsa_backend.traits(APU);
  assert_string_equal(lt_target_name(plain.target).text, "gfx90a:sramecc+:xnack-");
  assert_string_equal(lt_target_name(apu.target).text, "gfx942:sramecc+:xnack+");
  assert_string_not_equal(plain.uid, apu.uid);
  assert_true(apu.is_apu && apu.meets & LT_REQUIRES_SHARED_MEMORY);
  assert_false(plain.is_apu ||
               (plain.meets | lt_hsa_backend.traits(PEER).meets) & LT_REQUIRES_SHARED_MEMORY);
}

// Longer than the signals, the room for arguments and the queue.
UNIT_TEST(a_long_chain_of_kernels_and_copies_keeps_its_order) {
  gpu *it = &gpus[MAIN];
  uintptr_t at = it->memory, other = at + 8;
  uint64_t expected = *(uint64_t *)sent;
  copy_in(it, at, 8);
  for (uintptr_t i = 0; i < 1500; i++) {
    assert_ok(fold(it, at, i));
    expected = expected * 3 + i;
    if (i % 3) continue;
    assert_ok(driver->copy(
        it->stream, &(lt_gpu_copy){LT_OP_COPY_ACROSS, other, at, 8, {.count = 1}, it->context}));
    uintptr_t moved = other;
    other = at;
    at = moved;
  }
  assert_int_equal(copy_out(it, at, 8), expected);
}

// It runs late, when the stand-in has one more queue to give. The streams then have more kernels
// waiting than the two queues hold.
UNIT_TEST(more_streams_than_queues_keep_their_own_orders) {
  static gpu each[40];
  uint64_t factor = 0;
  for (size_t i = 0; i < LT_COUNT_OF(each); i++) {
    each[i] = gpus[MAIN];
    each[i].memory += 8 * i;
    assert_ok(driver->open_stream(each[i].context, &each[i].stream));
    assert_ok(driver->fill(each[i].stream, (lt_range){each[i].memory, 8}, 0));
  }
  for (size_t digit = 1; digit <= 58; digit++) {
    for (size_t i = 0; i < LT_COUNT_OF(each); i++)
      assert_ok(fold(&each[i], each[i].memory, digit * i));
    factor = factor * 3 + digit;
  }
  for (size_t i = LT_COUNT_OF(each); i--;)
    assert_int_equal(copy_out(&each[i], each[i].memory, 8), factor * i);
}

UNIT_TEST(a_mark_covers_what_came_before_it) {
  gpu *it = &gpus[MAIN];
  memset(back, 0, 64);
  copy_in(it, it->memory, 64);
  start_copy_out(it, it->memory, 64);
  assert_ok(driver->mark(it->stream, 2));
  assert_ok(fold(it, it->memory, 1));
  assert_ok(driver->wait(it->stream, 2));
  assert_memory_equal(back, sent, 64);
  assert_int_equal(copy_out(it, it->memory, 8), *(uint64_t *)sent * 3 + 1);
  assert_ok(driver->wait(it->stream, 2));
}

UNIT_TEST(a_fill_ends_at_any_byte) {
  static const size_t sizes[] = {0, 1, 7, 4096, 4097, 100001};
  gpu *it = &gpus[MAIN];
  for (const size_t *size = sizes; size < sizes + LT_COUNT_OF(sizes); size++) {
    copy_in(it, it->memory, *size + 8);
    assert_ok(driver->fill(it->stream, (lt_range){it->memory + 3, *size}, 0xfe));
    copy_out(it, it->memory, *size + 8);
    for (size_t i = 0; i < *size + 8; i++)
      assert_int_equal(back[i], i - 3 < *size ? 0xfe : sent[i]);
  }
}

// The engine takes the first two, and the rest go row by row.
UNIT_TEST(rows_arrive_whatever_their_alignment) {
  static const struct {
    size_t offset, width, pitch;
    const char *has_engines;
  } cases[] = {
      {0, 16, 32, "1"}, {3, 9, 12, "1"}, {3, 10, 12, "1"}, {0, 5, 7, "1"}, {0, 16, 32, "0"}};
  gpu *it = &gpus[MAIN];
  for (size_t i = 0; i < LT_COUNT_OF(cases); i++) {
    size_t offset = cases[i].offset, width = cases[i].width, pitch = cases[i].pitch;
    setenv("HSA_ENABLE_SDMA", cases[i].has_engines, 1);
    assert_ok(driver->fill(it->stream, (lt_range){it->memory, 4096}, 0xff));
    assert_ok(driver->copy(it->stream, &(lt_gpu_copy){LT_OP_COPY_IN,
                                                      it->memory + offset,
                                                      (uintptr_t)sent + 1,
                                                      width,
                                                      {100, pitch, 64},
                                                      NULL}));
    copy_out(it, it->memory + offset, 100 * pitch);
    for (size_t at = 0; at < 100 * pitch; at++)
      assert_int_equal(back[at],
                       at % pitch < width ? sent[1 + at / pitch * 64 + at % pitch] : 0xff);
  }
}

static void copy_across(gpu *target, uintptr_t to, gpu *source, uintptr_t from, size_t size) {
  assert_ok(driver->copy(
      target->stream,
      &(lt_gpu_copy){LT_OP_COPY_ACROSS, to, from, size, {.count = 1}, source->context}));
}

// More than the buffer on the host holds at once; the end is what is compared.
UNIT_TEST(copies_cross_between_any_two_gpus) {
  const size_t size = 4 * LT_MIB + SPACE / 2, tail = size - SPACE;
  uintptr_t from = allocate(gpus, LT_MEMORY_DEVICE, size);
  copy_in(gpus, from + tail, SPACE);
  assert_ok(driver->wait(gpus->stream, LT_GPU_ALL_WORK));
  lt_range total;
  assert_ok(driver->find_global(gpus->module, "fold.kd", &total));
  assert_int_equal(total.size, 0);
  assert_ok(driver->find_global(gpus->module, "total", &total));
  for (gpu *it = &gpus[PEER]; it <= &gpus[LONER]; it++) {
    uintptr_t to = allocate(it, LT_MEMORY_DEVICE, size);
    copy_across(it, to, gpus, from, size);
    copy_out(it, to + tail, SPACE);
    assert_true(memcmp(back, sent, SPACE) == 0);
    copy_across(it, to, gpus, total.address, total.size);
    assert_int_equal(copy_out(it, to, 8), 5);
    driver->release(it->context, (lt_memory){.address = to, .size = size});
  }
  driver->release(gpus->context, (lt_memory){.address = from, .size = size});
}

UNIT_TEST(the_programs_memory_is_copied_by_its_pinned_address) {
  static uint64_t own[1024] = {77};
  lt_range range = {(uintptr_t)own, sizeof own};
  uintptr_t pinned;
  assert_ok(driver->pin(gpus->context, range, &pinned));
  gpu *it = &gpus[LONER];
  assert_ok(driver->copy(it->stream,
                         &(lt_gpu_copy){LT_OP_COPY_IN, it->memory, pinned, 8, {.count = 1}, NULL}));
  assert_int_equal(copy_out(it, it->memory, 8), 77);
  driver->unpin(gpus->context, range);
}

// The stand-in compares the hidden arguments and the segments with the packet and the metadata.
UNIT_TEST(every_version_gets_its_hidden_arguments_and_its_stack) {
  for (gpu *it = gpus; it <= &gpus[APU]; it++) {
    assert_ok(launch(it, "shares", (lt_gpu_grid){{3, 2, 1}, {128, 1, 1}, 512}, 24, it->memory, 0));
    assert_ok(launch(it, "calls_out", single, 8, it->memory, 0));
    // The first hidden argument is the count of teams from version 5 on, and before it an offset.
    bool counts_teams = it == &gpus[PEER] || it == &gpus[APU];
    assert_int_equal((int)copy_out(it, it->memory, 4), counts_teams ? 4 : 1);
  }
}

UNIT_TEST(a_launch_that_cannot_work_is_refused) {
  lt_gpu_function_facts facts;
  assert_ok(driver->find_function(gpus->module, "absent", &facts));
  assert_null(facts.handle);
  assert_fails_with(launch(gpus, "fold", single, 24, 0, 0), "takes 16 bytes");
  assert_fails_with(launch(gpus, "fold", (lt_gpu_grid){{1 << 23, 2, 1}, {256, 1, 1}, 0}, 16, 0, 0),
                    "more than the 4294967295 threads");
  assert_fails_with(
      launch(&gpus[APU], "fold", (lt_gpu_grid){{1, 1 << 14, 1}, {1, 4, 1}, 0}, 16, 0, 0),
      "16384 teams of 4 threads along y, and HSA allows 65535");
  assert_fails_with(launch(gpus, "shares", (lt_gpu_grid){{1, 1, 1}, {16, 16, 1}, 0}, 24, 0, 0),
                    "allows 128");
  assert_fails_with(launch(gpus, "shares", (lt_gpu_grid){{1, 1, 1}, {128, 1, 1}, 65000}, 24, 0, 0),
                    "66200 bytes");
}

UNIT_TEST(small_teams_may_fill_the_grid_that_recent_runtimes_report) {
  gpu *it = &gpus[APU];
  lt_gpu_limits limits;
  assert_ok(driver->open(APU, &it->context, &limits));
  assert_memory_equal(limits.most_teams, ((uint32_t[]){INT32_MAX, 65535, 65535}), 12);
  assert_ok(launch(it, "shares", (lt_gpu_grid){{1, 1, 64}, {128, 1, 1}, 0}, 24, it->memory, 0));
  assert_ok(driver->wait(it->stream, LT_GPU_ALL_WORK));
}

UNIT_TEST(an_interop_object_has_a_queue_of_its_own) {
  static gpu lender;
  lender = gpus[MAIN];
  lt_foreign_handles handles;
  assert_ok(driver->open_stream(lender.context, &lender.stream));
  driver->foreign_handles(lender.context, lender.stream, &handles);
  assert_true(handles.queue && handles.device);
  assert_string_equal(handles.runtime_name, "hsa");
  assert_ok(driver->fill(lender.stream, (lt_range){lender.memory, 8}, 0));
  assert_ok(fold(&lender, lender.memory, 4));
  assert_int_equal(copy_out(&lender, lender.memory, 8), 4);
}

static void expect_failure(gpu *it, const char *cause, const char *text) {
  setenv(cause, "1", 1);
  copy_in(it, it->memory, 8);
  assert_ok(fold(it, it->memory, 1));
  start_copy_out(it, it->memory, 8);
  assert_fails_with(driver->wait(it->stream, LT_GPU_ALL_WORK), text);
  assert_fails_with(fold(it, it->memory, 1), text);
  unsetenv(cause);
}

// It runs first, since the stand-in counts copies and kernels from the start.
UNIT_TEST(traps_and_failed_copies_end_the_wait_and_spare_other_gpus) {
  expect_failure(&gpus[TO_FAIL_A_COPY], "STAND_IN_HSA_COPY_ERROR", "a copy");
  expect_failure(&gpus[TO_TRAP], "STAND_IN_HSA_TRAP", "stopped a kernel");
  gpu *it = &gpus[TO_FAULT];
  copy_in(it, it->memory, 8);
  assert_ok(fold(it, it->memory, 1));
  assert_int_equal(copy_out(it, it->memory, 8), *(uint64_t *)sent * 3 + 1);
}

// HSA reports only the first. No GPU is of use after this test.
UNIT_TEST(a_second_gpus_memory_fault_ends_its_wait_too) {
  assert_ok(fold(gpus, 8, 1));
  assert_ok(fold(&gpus[TO_FAULT], 8, 1));
  assert_fails_with(driver->wait(gpus[TO_FAULT].stream, LT_GPU_ALL_WORK),
                    "the GPU had a memory fault");
  assert_fails_with(driver->wait(gpus->stream, LT_GPU_ALL_WORK), "another GPU had a memory fault");
}

int main(void) {
  setenv("STAND_IN_HSA",
         "gfx90a,gfx1100,gfx90a:alone,gfx942:apu:xnack+:recent,gfx90a,gfx90a,gfx90a", 1);
  setenv("STAND_IN_CODE", "amd_kernels", 1);
  setenv("STAND_IN_FAIL", "hsa_queue_create:10+", 1);
  unsetenv("HSA_XNACK");
  unsetenv("ROCR_VISIBLE_DEVICES");
  // Once it is loaded, the driver finds it by its name.
  if (!dlopen("drivers/libhsa-runtime64.so.1", RTLD_NOW))
    return printf("skipped: all: %s\n", dlerror()) < 0;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(traps_and_failed_copies_end_the_wait_and_spare_other_gpus),
      cmocka_unit_test(traits_tell_the_gpus_apart),
      cmocka_unit_test(a_long_chain_of_kernels_and_copies_keeps_its_order),
      cmocka_unit_test(a_mark_covers_what_came_before_it),
      cmocka_unit_test(a_fill_ends_at_any_byte),
      cmocka_unit_test(rows_arrive_whatever_their_alignment),
      cmocka_unit_test(copies_cross_between_any_two_gpus),
      cmocka_unit_test(the_programs_memory_is_copied_by_its_pinned_address),
      cmocka_unit_test(every_version_gets_its_hidden_arguments_and_its_stack),
      cmocka_unit_test(a_launch_that_cannot_work_is_refused),
      cmocka_unit_test(small_teams_may_fill_the_grid_that_recent_runtimes_report),
      cmocka_unit_test(an_interop_object_has_a_queue_of_its_own),
      cmocka_unit_test(more_streams_than_queues_keep_their_own_orders),
      cmocka_unit_test(a_second_gpus_memory_fault_ends_its_wait_too),
  };
  return cmocka_run_group_tests(tests, open_all, NULL);
}
