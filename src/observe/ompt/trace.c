#include "observe/ompt/trace.h"

#include "base/backoff.h"
#include "observe/ompt/tool.h"

#include <stdlib.h>
#include <unistd.h>

#define BIT(type) ((uint64_t)1 << (type))
#define PLAIN_TYPES                                                                                \
  (BIT(LT_OMPT_CALLBACK_TARGET) | BIT(LT_OMPT_CALLBACK_TARGET_DATA_OP) |                           \
   BIT(LT_OMPT_CALLBACK_TARGET_SUBMIT) | BIT(LT_OMPT_CALLBACK_TARGET_MAP))
#define EMI_TYPES                                                                                  \
  (BIT(LT_OMPT_CALLBACK_TARGET_EMI) | BIT(LT_OMPT_CALLBACK_TARGET_DATA_OP_EMI) |                   \
   BIT(LT_OMPT_CALLBACK_TARGET_SUBMIT_EMI) | BIT(LT_OMPT_CALLBACK_TARGET_MAP_EMI))

enum {
  NATIVE_FLAGS = LT_OMPT_NATIVE_DATA_MOTION_EXPLICIT | LT_OMPT_NATIVE_DATA_MOTION_IMPLICIT |
                 LT_OMPT_NATIVE_KERNEL_INVOCATION | LT_OMPT_NATIVE_KERNEL_EXECUTION
};
enum { PATIENCE_AT_EXIT_MS = 5000 };

struct lt_lent_buffer {
  lt_trace_buffer buffer;
  size_t size;
  lt_ompt_callback_buffer_complete *complete; // of the start that asked for it
  lt_lent_buffer *next;
};

// Such a thread must not wait for deliveries, and what it does on a device is not recorded, or each
// buffer could fill the next.
static LT_THREAD_LOCAL bool is_in_buffer_callback;
static LT_THREAD_LOCAL pid_t thread_id;

static bool takes_records(const lt_trace *trace) {
  return trace->is_recording && !trace->is_paused && !is_in_buffer_callback &&
         lt_tool_is_connected();
}

unsigned lt_trace_wanted_type(const lt_trace *trace, unsigned plain, unsigned emi) {
  uint64_t wanted = takes_records(trace) ? trace->wanted_types : 0;
  if (wanted & BIT(emi)) return emi;
  return wanted & BIT(plain) ? plain : 0;
}

bool lt_trace_wants_native(const lt_trace *trace, unsigned flags) {
  return (trace->wanted_native & flags) && takes_records(trace);
}

// From here to lt_trace_add, the lock is held on entry and on return.

static void enqueue(lt_trace *trace, lt_lent_buffer *lent) {
  *(trace->oldest ? &trace->newest->next : &trace->oldest) = lent;
  trace->newest = lent;
  trace->queued++;
}

static void retire_current(lt_trace *trace) {
  if (trace->current) enqueue(trace, trace->current);
  trace->current = NULL;
}

static void deliver(lt_trace *trace) {
  if (trace->is_delivering || is_in_buffer_callback) return;
  trace->is_delivering = is_in_buffer_callback = true;
  for (lt_lent_buffer *lent; (lent = trace->oldest); trace->delivered++) {
    trace->oldest = lent->next;
    lt_mutex_unlock(&trace->lock);
    if (lt_tool_is_connected())
      lent->complete(trace->device_number, lent->buffer.memory, lt_trace_buffer_used(&lent->buffer),
                     (uintptr_t)lent->buffer.first, true);
    free(lent);
    lt_mutex_lock(&trace->lock);
  }
  trace->is_delivering = is_in_buffer_callback = false;
}

// A stopped trace also waits for the buffers that threads are still asking for.
static void flush(lt_trace *trace, bool is_at_exit) {
  retire_current(trace);
  if (is_in_buffer_callback) return;
  uint64_t awaited = trace->queued;
  for (lt_backoff backoff = {0};;) {
    deliver(trace);
    if (!trace->complete) awaited = trace->queued + trace->open_requests;
    if (trace->delivered >= awaited) return;
    if (is_at_exit && lt_backoff_exceeds(&backoff, PATIENCE_AT_EXIT_MS)) return;
    lt_mutex_unlock(&trace->lock);
    lt_backoff_wait(&backoff);
    lt_mutex_lock(&trace->lock);
    awaited = LT_MIN(awaited, trace->queued);
  }
}

static void ask_tool(lt_trace *trace, lt_lent_buffer *lent) {
  lt_ompt_callback_buffer_request *request = trace->request;
  void *memory = NULL;
  lent->complete = trace->complete;
  trace->open_requests++;
  lt_mutex_unlock(&trace->lock);
  is_in_buffer_callback = true;
  request(trace->device_number, &memory, &lent->size);
  is_in_buffer_callback = false;
  lt_mutex_lock(&trace->lock);
  trace->open_requests--;
  if (!memory) lent->size = 0;
  lent->buffer = lt_trace_buffer_over(memory, lent->size);
}

// A tool that gives no room turns recording off until it starts the trace again.
static bool obtain_buffer(lt_trace *trace) {
  uint64_t start = trace->starts;
  lt_lent_buffer *lent = calloc(1, sizeof *lent);
  if (!lent) return false;
  ask_tool(trace, lent);
  if (trace->starts == start && lt_trace_buffer_is_full(&lent->buffer)) trace->is_recording = false;
  if (trace->starts == start && trace->is_recording) {
    retire_current(trace); // another thread has asked at the same time
    trace->current = lent;
    return true;
  }
  if (lent->size) enqueue(trace, lent);
  else free(lent);
  return false;
}

void lt_trace_add(lt_trace *trace, lt_ompt_record_ompt record) {
  if (!thread_id) thread_id = gettid();
  record.thread_id = (uint64_t)thread_id;
  lt_mutex_lock(&trace->lock);
  for (bool is_put = false; !is_put && takes_records(trace);) {
    if (!trace->current && !obtain_buffer(trace)) break;
    is_put = lt_trace_buffer_put(&trace->current->buffer, &record);
    if (!is_put || lt_trace_buffer_is_full(&trace->current->buffer)) retire_current(trace);
    // A tool with few buffers needs them back before it is asked for another.
    if (!is_put) deliver(trace);
  }
  deliver(trace);
  lt_mutex_unlock(&trace->lock);
}

static void stop(lt_trace *trace, bool is_at_exit) {
  lt_mutex_lock(&trace->lock);
  trace->is_recording = false;
  trace->complete = NULL;
  flush(trace, is_at_exit);
  lt_mutex_unlock(&trace->lock);
}

void lt_trace_finish(lt_trace *trace) { stop(trace, true); }

static void empty(lt_lent_buffer *lent) {
  lent->buffer = lt_trace_buffer_over(lent->buffer.memory, lent->size);
}

// The records so far are the parent's to deliver.
void lt_trace_continue_in_child(lt_trace *trace) {
  thread_id = 0;
  if (trace->lock.state != LT_MUTEX_FREE) trace->current = trace->oldest = NULL;
  trace->lock.state = LT_MUTEX_FREE;
  if (trace->current) empty(trace->current);
  trace->queued = trace->delivered;
  for (lt_lent_buffer *lent = trace->oldest; lent; lent = lent->next, trace->queued++) empty(lent);
  trace->open_requests = 0;
  trace->is_delivering = false;
}

unsigned lt_ompt_set_trace_ompt(lt_trace *trace, unsigned enable, unsigned type) {
  if (!trace) return LT_OMPT_SET_ERROR;
  uint64_t types = type < 64 ? BIT(type) & (PLAIN_TYPES | EMI_TYPES) : 0;
  if (type == 0) types = enable ? PLAIN_TYPES : PLAIN_TYPES | EMI_TYPES;
  if (!types) return LT_OMPT_SET_NEVER;
  if (enable) trace->wanted_types |= types;
  else trace->wanted_types &= ~types;
  return LT_OMPT_SET_ALWAYS;
}

unsigned lt_ompt_set_trace_native(lt_trace *trace, int enable, int flags) {
  if (!trace) return LT_OMPT_SET_ERROR;
  unsigned known = (unsigned)flags & NATIVE_FLAGS;
  if (!known) return LT_OMPT_SET_NEVER;
  if (enable) trace->wanted_native |= known;
  else trace->wanted_native &= ~known;
  return known == (unsigned)flags ? LT_OMPT_SET_ALWAYS : LT_OMPT_SET_SOMETIMES;
}

int lt_ompt_start_trace(lt_trace *trace, lt_ompt_callback_buffer_request *request,
                        lt_ompt_callback_buffer_complete *complete) {
  if (!trace || !request || !complete) return 0;
  lt_mutex_lock(&trace->lock);
  retire_current(trace);
  trace->request = request;
  trace->complete = complete;
  trace->starts++;
  trace->is_paused = false;
  trace->is_recording = true;
  lt_mutex_unlock(&trace->lock);
  return 1;
}

int lt_ompt_pause_trace(lt_trace *trace, int begins_pause) {
  if (!trace) return 0;
  lt_mutex_lock(&trace->lock);
  bool is_started = trace->complete;
  trace->is_paused = begins_pause;
  lt_mutex_unlock(&trace->lock);
  return is_started;
}

int lt_ompt_flush_trace(lt_trace *trace) {
  if (!trace) return 0;
  lt_mutex_lock(&trace->lock);
  flush(trace, false);
  lt_mutex_unlock(&trace->lock);
  return 1;
}

int lt_ompt_stop_trace(lt_trace *trace) {
  if (trace) stop(trace, false);
  return trace != NULL;
}
