// The pool of queues, putting a batch into one, and waiting for it once.
#include "backend/gpu/queue.h"

#include "backend/gpu/gpu.h"
#include "base/clock.h"
#include "base/source.h"

static lt_status create(lt_gpu_device *device, lt_gpu_queue **queue) {
  lt_gpu_queue *created = calloc(1, sizeof *created);
  if (!created) return lt_out_of_memory();
  created->device = device;
  created->staging.buffer.kind = LT_MEMORY_PINNED_HOST;
  lt_status status = device->driver->open_stream(device->context, &created->stream);
  if (status) free(created);
  else *queue = created;
  return status;
}

// Enters the device too.
static lt_status take_queue(lt_gpu_device *device, lt_gpu_queue **queue) {
  LT_TRY(lt_gpu_enter(device));
  lt_mutex_lock(&device->queue_lock);
  lt_gpu_queue *idle = device->idle_queues;
  if (idle) device->idle_queues = idle->next_idle;
  lt_mutex_unlock(&device->queue_lock);
  if (!idle) return create(device, queue);
  *queue = idle;
  return LT_OK;
}

// Keeps the leader from being used again until `queue` is returned.
static lt_status follow(lt_gpu_queue *queue, lt_gpu_queue *leader) {
  if (!LT_VECTOR_RESERVE(queue->leaders, 1)) return lt_out_of_memory();
  LT_VECTOR_NEXT(queue->leaders) = leader;
  lt_mutex_lock(&queue->device->queue_lock);
  leader->other_holders++;
  lt_mutex_unlock(&queue->device->queue_lock);
  return queue->device->driver->follow(queue->stream, leader->stream);
}

static void let_go_locked(lt_gpu_queue *queue) {
  if (queue->other_holders) {
    queue->other_holders--;
    return;
  }
  queue->next_idle = queue->device->idle_queues;
  queue->device->idle_queues = queue;
}

static lt_gpu_image *image_of(const lt_gpu_kernel *kernel) {
  return (lt_gpu_image *)kernel->base.image;
}

static lt_status take_turn(lt_gpu_queue *queue) {
  lt_gpu_image *image = image_of(queue->kernel);
  if (!LT_VECTOR_RESERVE(queue->leaders, 1)) return lt_out_of_memory();
  lt_mutex_lock(&image->turn_lock);
  lt_mutex_lock(&queue->device->queue_lock);
  lt_gpu_queue *leader = image->last_turn;
  if (leader) (LT_VECTOR_NEXT(queue->leaders) = leader)->other_holders++;
  lt_mutex_unlock(&queue->device->queue_lock);
  lt_status status = leader ? queue->device->driver->follow(queue->stream, leader->stream) : LT_OK;
  if (status) lt_mutex_unlock(&image->turn_lock);
  else queue->has_turn = true;
  return status;
}

// Without a launch the queue may be empty, and the one before stays the last.
static void pass_turn(lt_gpu_queue *queue, bool has_launched) {
  lt_gpu_image *image = image_of(queue->kernel);
  lt_mutex_lock(&queue->device->queue_lock);
  if (has_launched) image->last_turn = queue;
  lt_mutex_unlock(&queue->device->queue_lock);
  queue->has_turn = false;
  lt_mutex_unlock(&image->turn_lock);
}

static void forget_turn(lt_gpu_queue *queue) {
  lt_gpu_image *image = image_of(queue->kernel);
  lt_mutex_lock(&queue->device->queue_lock);
  if (image->last_turn == queue) image->last_turn = NULL;
  lt_mutex_unlock(&queue->device->queue_lock);
}

// Its stream is idle.
static void return_queue(lt_gpu_queue *queue) {
  lt_gpu_device *device = queue->device;
  queue->kernel = NULL;
  queue->to_notify = NULL;
  queue->is_done = queue->has_failed = false;
  lt_mutex_lock(&device->queue_lock);
  while (queue->leaders.count) let_go_locked(queue->leaders.at[--queue->leaders.count]);
  let_go_locked(queue);
  lt_mutex_unlock(&device->queue_lock);
}

// Its stream could not be waited for and may still be at work, so it is kept but never used again.
static void retire_queue(lt_gpu_queue *queue) {
  lt_gpu_device *device = queue->device;
  lt_mutex_lock(&device->queue_lock);
  queue->next_idle = device->retired_queues;
  device->retired_queues = queue;
  lt_mutex_unlock(&device->queue_lock);
}

// clang does not say whether an object for `target` is for `targetsync` too, so each has a stream.
lt_status lt_gpu_foreign_handles(lt_backend_device *handle, lt_foreign_handles *handles) {
  lt_gpu_device *device = (lt_gpu_device *)handle;
  lt_gpu_queue *queue;
  LT_TRY(take_queue(device, &queue));
  device->driver->foreign_handles(device->context, queue->stream, handles);
  handles->own = queue;
  return LT_OK;
}

lt_status lt_gpu_foreign_wait(const lt_foreign_handles *handles, bool ends) {
  lt_gpu_queue *queue = handles->own;
  LT_TRY(lt_gpu_enter(queue->device));
  LT_TRY(queue->device->driver->wait(queue->stream, LT_GPU_ALL_WORK));
  if (ends) return_queue(queue);
  return LT_OK;
}

static lt_status prepare_locked(lt_gpu_kernel *kernel) {
  const lt_gpu_image *image = image_of(kernel);
  if (!kernel->function.handle)
    LT_TRY(image->device->driver->find_function(image->module, kernel->name, &kernel->function));
  if (!kernel->function.handle) return lt_fail("the device image does not have it");
  kernel->base.most_threads = kernel->function.most_threads;
  kernel->base.warp_size = kernel->function.warp_size;
  kernel->base.static_team_memory = kernel->function.static_team_memory;
  kernel->base.parameters = kernel->function.parameters;
  LT_TRY(image->abi->prepare(&kernel->base));
  kernel->is_prepared = true;
  return LT_OK;
}

static lt_status prepare(lt_gpu_kernel *kernel) {
  if (LT_LIKELY(kernel->is_prepared)) return LT_OK;
  lt_mutex_lock(&image_of(kernel)->preparing);
  lt_status status = kernel->is_prepared ? LT_OK : prepare_locked(kernel);
  lt_mutex_unlock(&image_of(kernel)->preparing);
  return status;
}

enum { NOTIFY_MARK = 2, START_MARK, END_MARK }; // the first two are the staging buffer's

// A queue takes one launch, which lt_gpu_finish ends.
static lt_status launch_kernel(lt_gpu_queue *queue, const lt_launch *request) {
  lt_gpu_kernel *kernel = request->kernel;
  const lt_gpu_image *image = image_of(kernel);
  lt_gpu_grid grid;
  lt_bytes parameters;
  queue->kernel = kernel;
  image->abi->begin_launch(kernel->base.image);
  LT_TRY(prepare(kernel));
  LT_TRY(
      image->abi->arrange(&kernel->base, request, (lt_backend_queue *)queue, &grid, &parameters));
  if (LT_UNLIKELY(kernel->base.takes_turns)) LT_TRY(take_turn(queue));
  const lt_gpu_driver *driver = queue->device->driver;
  lt_status status = request->time_ns ? driver->mark(queue->stream, START_MARK) : LT_OK;
  if (!status) status = driver->launch(queue->stream, kernel->function.handle, &grid, parameters);
  if (status && queue->has_turn) pass_turn(queue, false);
  return status;
}

lt_status lt_gpu_launch_shape(const lt_launch *request, lt_launch_shape *shape) {
  lt_gpu_kernel *kernel = request->kernel;
  LT_TRY(lt_gpu_enter(image_of(kernel)->device));
  LT_TRY(prepare(kernel));
  return image_of(kernel)->abi->shape(&kernel->base, request, shape);
}

// Adds to a failure which device it was on, and which kernel the queue was running.
static LT_COLD lt_status blame(const lt_gpu_queue *queue, lt_status failure) {
  int number = queue->device->facts.place.number;
  if (!queue->kernel) return lt_status_wrap(failure, "a copy failed on device %d", number);
  const char *name = queue->kernel->name;
  if (!lt_source_kernel_line(name))
    return lt_status_wrap(failure, "the kernel %.300s failed on device %d", name, number);
  return lt_status_wrap(failure, "the kernel %.300s, from line %u, failed on device %d", name,
                        lt_source_kernel_line(name), number);
}

// The kernel's time is that between the moments when the host sees its two marks pass.
static lt_status time_kernel(lt_gpu_queue *queue, bool waits) {
  const lt_gpu_driver *driver = queue->device->driver;
  while (queue->time_ns) {
    int mark = queue->kernel_start_ns ? END_MARK : START_MARK;
    bool has_passed = true;
    LT_TRY(waits ? driver->wait(queue->stream, mark)
                 : driver->query(queue->stream, mark, &has_passed));
    if (!has_passed) break;
    if (mark == START_MARK) queue->kernel_start_ns = lt_now_ns();
    else *queue->time_ns = lt_now_ns() - queue->kernel_start_ns, queue->time_ns = NULL;
  }
  return LT_OK;
}

// Copies that follow may have to wait for staging room, and the marks would pass unseen meanwhile.
static lt_status launch_timed(lt_gpu_queue *queue, const lt_launch *launch, bool is_last) {
  LT_TRY(launch_kernel(queue, launch));
  LT_TRY(queue->device->driver->mark(queue->stream, END_MARK));
  queue->time_ns = launch->time_ns;
  queue->kernel_start_ns = 0;
  return is_last ? LT_OK : time_kernel(queue, true);
}

static bool is_same_way(lt_op_kind one, lt_op_kind other) {
  return one == LT_OP_COPY_OUT ? other == one : other == LT_OP_COPY_IN || other == LT_OP_STORE;
}

static lt_status copy_across(lt_gpu_queue *queue, const lt_batch *batch, const lt_op *op) {
  lt_rows rows = lt_batch_rows(batch, op);
  const lt_gpu_device *source = batch->source;
  return queue->device->driver->copy(
      queue->stream, &(lt_gpu_copy){op->kind, op->to, op->from, op->size, rows, source->context});
}

static lt_status submit_other(lt_gpu_queue *queue, const lt_batch *batch, const lt_op *op) {
  const lt_gpu_driver *driver = queue->device->driver;
  bool is_last = op + 1 == batch->ops.at + batch->ops.count;
  switch (op->kind) {
  case LT_OP_LAUNCH:
    return batch->launch->time_ns ? launch_timed(queue, batch->launch, is_last)
                                  : launch_kernel(queue, batch->launch);
  case LT_OP_FILL:
    return driver->fill(queue->stream, (lt_range){op->to, op->size}, (unsigned char)op->from);
  case LT_OP_NOTIFY:
    queue->to_notify = batch;
    queue->is_notify_marked = !is_last;
    return queue->is_notify_marked ? driver->mark(queue->stream, NOTIFY_MARK) : LT_OK;
  default: return copy_across(queue, batch, op);
  }
}

static void notify(lt_gpu_queue *queue) {
  if (queue->to_notify) queue->to_notify->notify(queue->to_notify->notify_argument);
  queue->to_notify = NULL;
}

static lt_status submit_all(lt_gpu_queue *queue, const lt_batch *batch) {
  const lt_op *end = batch->ops.at + batch->ops.count;
  for (const lt_op *op = batch->ops.at, *next; op < end; op = next) {
    next = op + 1;
    if (op->kind != LT_OP_COPY_OUT && !is_same_way(LT_OP_COPY_IN, op->kind)) {
      LT_TRY(submit_other(queue, batch, op));
      continue;
    }
    while (next < end && is_same_way(op->kind, next->kind)) next++;
    LT_TRY(lt_gpu_copy_run(queue, batch, op, next));
  }
  return LT_OK;
}

lt_status lt_gpu_submit_after(lt_backend_device *device, const lt_batch *batch,
                              lt_backend_queue *const *leaders, size_t leader_count,
                              lt_backend_queue **handle) {
  lt_gpu_queue *queue;
  LT_TRY(take_queue((lt_gpu_device *)device, &queue));
  *handle = (lt_backend_queue *)queue;
  lt_status status = LT_OK;
  for (size_t i = 0; !status && i < leader_count; i++)
    status = follow(queue, (lt_gpu_queue *)leaders[i]);
  if (!status) status = submit_all(queue, batch);
  if (LT_UNLIKELY(queue->has_turn)) pass_turn(queue, true);
  queue->has_failed |= status != LT_OK;
  return status ? blame(queue, status) : LT_OK;
}

lt_status lt_gpu_submit(lt_backend_device *device, const lt_batch *batch,
                        lt_backend_queue **handle) {
  return lt_gpu_submit_after(device, batch, NULL, 0, handle);
}

static bool notifies_early(const lt_gpu_queue *queue) {
  return queue->to_notify && queue->is_notify_marked && !queue->has_failed;
}

static lt_status query(lt_gpu_queue *queue) {
  const lt_gpu_driver *driver = queue->device->driver;
  LT_TRY(lt_gpu_enter(queue->device));
  if (notifies_early(queue)) {
    bool is_due = false;
    LT_TRY(driver->query(queue->stream, NOTIFY_MARK, &is_due));
    if (!is_due) return LT_OK;
    notify(queue);
  }
  LT_TRY(time_kernel(queue, false));
  if (queue->time_ns) return LT_OK;
  return driver->query(queue->stream, LT_GPU_ALL_WORK, &queue->is_done);
}

bool lt_gpu_test(lt_backend_device *device, lt_backend_queue *handle) {
  (void)device;
  lt_gpu_queue *queue = (lt_gpu_queue *)handle;
  if (!queue->is_done && !queue->failure) queue->failure = query(queue);
  return queue->is_done || queue->failure;
}

static lt_status wait_for_all(lt_gpu_queue *queue) {
  lt_status status = queue->failure;
  queue->failure = LT_OK;
  // The kernel is already queued behind the copies, so this wait does not hold it up.
  if (!status && notifies_early(queue)) {
    status = queue->device->driver->wait(queue->stream, NOTIFY_MARK);
    if (!status) notify(queue);
  }
  if (!status) status = time_kernel(queue, true);
  if (!status) return lt_gpu_staging_drain(queue);
  queue->has_failed = true;
  lt_status_free(lt_gpu_staging_drain(queue));
  return status;
}

lt_status lt_gpu_finish(lt_backend_device *device, lt_backend_queue *handle) {
  (void)device;
  lt_gpu_queue *queue = (lt_gpu_queue *)handle;
  // Another thread may have done the testing.
  if (queue->is_done) queue->failure = lt_gpu_enter(queue->device);
  lt_status status = wait_for_all(queue);
  if (queue->kernel && queue->kernel->is_prepared && queue->kernel->base.takes_turns)
    forget_turn(queue);
  if (queue->kernel) image_of(queue->kernel)->abi->end_launch(queue->kernel->base.image);
  if (status) {
    retire_queue(queue);
    return blame(queue, status);
  }
  if (!queue->has_failed) notify(queue);
  return_queue(queue);
  return LT_OK;
}

lt_status lt_gpu_run(lt_gpu_device *device, lt_op op, const lt_launch *launch) {
  assert(!op.rows &&
         (op.kind == LT_OP_COPY_IN || op.kind == LT_OP_COPY_OUT || op.kind == LT_OP_LAUNCH));
  static const lt_backend steps = {.submit = lt_gpu_submit, .finish = lt_gpu_finish};
  return lt_backend_run(&steps, (lt_backend_device *)device,
                        &(lt_batch){.ops = {&op, 1, 1}, .launch = launch});
}
