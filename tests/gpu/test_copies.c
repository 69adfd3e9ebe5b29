// Random batches through the GPU layer's staging and merging, against plain copies in order.
#include "backend/gpu/gpu.h"
#include "base/settings.h"
#include "random.h"
#include "unit.h"

// Two allocations side by side, then memory that the layer has never heard of.
#define PART (9 * LT_MIB)
#define SIZE (3 * PART)
#define DEVICE ((uintptr_t)1 << 60)
enum { MOST_PENDING = 4096, MOST_OPS = 24 };

static unsigned char *device, *host, *model_device, *model_host;
static lt_gpu_copy pending[MOST_PENDING];
static size_t issued, done, marks[LT_GPU_MARKS], allocations;
static lt_backend_device *gpu;
static uint64_t dice;

static lt_status open_context(int index, lt_gpu_context **context, lt_gpu_limits *limits) {
  (void)index, (void)context, (void)limits;
  return LT_OK;
}

static lt_status open_stream(lt_gpu_context *context, lt_gpu_stream **stream) {
  (void)context, (void)stream;
  return LT_OK;
}

static bool allocate(lt_gpu_context *context, lt_memory *memory) {
  (void)context;
  memory->address = memory->kind == LT_MEMORY_DEVICE ? DEVICE + allocations++ * PART
                                                     : (uintptr_t)aligned_alloc(256, memory->size);
  return true;
}

static void release(lt_gpu_context *context, lt_memory memory) {
  (void)context;
  assert_int_equal(done, issued);
  free((void *)memory.address);
}

static lt_status copy(lt_gpu_stream *stream, const lt_gpu_copy *wanted) {
  (void)stream;
  bool is_in = wanted->kind == LT_OP_COPY_IN;
  size_t first = (is_in ? wanted->to : wanted->from) - DEVICE;
  size_t pitch = is_in ? wanted->rows.to_pitch : wanted->rows.from_pitch;
  size_t last = first + (wanted->rows.count - 1) * pitch + wanted->size - 1;
  assert_true(last < SIZE && first / PART == last / PART && issued - done < MOST_PENDING);
  pending[issued++ % MOST_PENDING] = *wanted;
  return LT_OK;
}

static void copy_rows(unsigned char *to, const unsigned char *from, size_t size, lt_rows rows) {
  for (size_t row = 0; row < rows.count; row++)
    memcpy(to + row * rows.to_pitch, from + row * rows.from_pitch, size);
}

static lt_status mark(lt_gpu_stream *stream, int index) {
  (void)stream;
  marks[index] = issued;
  return LT_OK;
}

// Nothing moves before it must, so staging that is reused too early gives wrong data.
static lt_status wait_for(lt_gpu_stream *stream, int index) {
  (void)stream;
  for (; done < (index == LT_GPU_ALL_WORK ? issued : marks[index]); done++) {
    const lt_gpu_copy *due = &pending[done % MOST_PENDING];
    if (due->kind == LT_OP_COPY_IN)
      copy_rows(device + (due->to - DEVICE), (unsigned char *)due->from, due->size, due->rows);
    else copy_rows((unsigned char *)due->to, device + (due->from - DEVICE), due->size, due->rows);
  }
  return LT_OK;
}

static void run(const lt_batch *batch) {
  lt_backend_queue *queue = NULL;
  assert_ok(lt_gpu_submit(gpu, batch, &queue));
  assert_ok(lt_gpu_finish(gpu, queue));
}

static void add(lt_batch *batch, lt_op_kind kind, size_t at, size_t size, lt_rows rows) {
  uintptr_t near = (uintptr_t)host + at, far = DEVICE + at;
  if (kind == LT_OP_STORE) {
    memcpy(model_device + at, &dice, sizeof dice);
    assert_ok(lt_batch_add(batch, (lt_op){kind, 0, far, dice, sizeof dice}));
  } else if (kind == LT_OP_COPY_IN) {
    copy_rows(model_device + at, model_host + at, size, rows);
    assert_ok(lt_batch_add_rows(batch, (lt_op){kind, 0, far, near, size}, rows));
  } else {
    copy_rows(model_host + at, model_device + at, size, rows);
    assert_ok(lt_batch_add_rows(batch, (lt_op){kind, 0, near, far, size}, rows));
  }
}

static void scribble(unsigned char *bytes, unsigned char *model, lt_range where) {
  for (size_t at = where.address; at < where.address + where.size; at += 1 + where.size / 5000)
    model[at] = bytes[at] = (unsigned char)random_below(&dice, 256);
}

// Within `where`, which may hold the end of the first allocation.
static void add_random(lt_batch *batch, lt_op_kind kind, lt_range where) {
  size_t size = 1 + random_below(&dice, one_in(&dice, 3) ? where.size - 8 : 300);
  size_t at = where.address + random_below(&dice, where.size - LT_MAX(size, 8) + 1);
  if (kind == LT_OP_STORE) at -= at % 8; // pointers never overlap in part
  size_t pitch = size + 1 + random_below(&dice, 50), end = where.address + where.size;
  if (at < PART) end = LT_MIN(end, PART);
  size_t count = one_in(&dice, 4) ? LT_MAX((end - at) / pitch, 1) : 1;
  add(batch, kind, at, size, (lt_rows){count, pitch, pitch});
}

static void play_batch(lt_batch *batch, lt_range where) {
  // As in the mapping rules' batches, stores follow the copies in.
  static const lt_op_kind kinds[] = {LT_OP_COPY_OUT, LT_OP_COPY_IN, LT_OP_STORE, LT_OP_COPY_OUT};
  lt_batch_reset(batch);
  scribble(host, model_host, where);
  scribble(device, model_device, where);
  for (size_t i = 0; i < LT_COUNT_OF(kinds); i++)
    for (size_t count = random_below(&dice, where.size > LT_MIB ? 3 : MOST_OPS); count > 0; count--)
      add_random(batch, kinds[i], where);
  if (batch->ops.count) run(batch);
  assert_true(memcmp(device + where.address, model_device + where.address, where.size) == 0);
  assert_true(memcmp(host + where.address, model_host + where.address, where.size) == 0);
}

UNIT_TEST(random_batches_move_exactly_their_bytes) {
  lt_batch batch = {0};
  for (int round = 0; round < 1500; round++) {
    size_t size =
        round % 150 == 149 ? 2 * PART : 400 + random_below(&dice, round < 300 ? 4000 : 200000);
    play_batch(&batch,
               (lt_range){one_in(&dice, 4) && size < PART ? 2 * PART : PART - size / 16 * 8, size});
  }
  lt_batch_destroy(&batch);
}

UNIT_TEST(gaps_are_written_over_only_where_they_are_fresh) {
  enum { COUNT = 1000, STEP = 48, USED = 40, LIVE = 600 };
  lt_batch batch = {0};
  memset(device, 7, (size_t)COUNT * STEP);
  assert_true(LT_VECTOR_RESERVE(batch.fresh, COUNT));
  for (size_t i = COUNT; i-- > 0;) {
    if (i == LIVE) continue;
    LT_VECTOR_NEXT(batch.fresh) = (lt_range){DEVICE + i * STEP, STEP};
    add(&batch, LT_OP_COPY_IN, i * STEP, USED, (lt_rows){.count = 1});
  }
  size_t before = issued;
  run(&batch);
  assert_int_equal(issued - before, 2);
  for (size_t at = 0; at < (size_t)COUNT * STEP; at++)
    if (at / STEP == LIVE || at % STEP < USED)
      assert_int_equal(device[at], at / STEP == LIVE ? 7 : host[at]);
  lt_batch_destroy(&batch);
}

int main(void) {
  static const lt_gpu_driver driver = {.open = open_context,
                                       .allocate = allocate,
                                       .release = release,
                                       .open_stream = open_stream,
                                       .copy = copy,
                                       .mark = mark,
                                       .wait = wait_for};
  static unsigned char memory[4][SIZE];
  device = memory[0], host = memory[1], model_device = memory[2], model_host = memory[3];
  dice = test_seed();
  if (lt_settings_load() || lt_gpu_open(&driver, 0, (lt_device_place){0}, &gpu)) return 2;
  for (int i = 0; i < 2; i++)
    if (!lt_gpu_allocate(gpu, &(lt_memory){0, PART, 256, LT_MEMORY_DEVICE})) return 2;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(random_batches_move_exactly_their_bytes),
      cmocka_unit_test(gaps_are_written_over_only_where_they_are_fresh)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
