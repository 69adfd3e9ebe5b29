// One device's trace: which records the tool wants, and the buffers on their way to it.
//
// All threads fill one buffer. Full ones queue up, and whichever thread finds nobody delivering
// delivers them all, so the tool gets them in order and one at a time. It is never called with the
// lock held.
#ifndef LIGHTER_OBSERVE_OMPT_TRACE_H
#define LIGHTER_OBSERVE_OMPT_TRACE_H

#include "base/mutex.h"
#include "observe/ompt/buffer.h"

typedef struct lt_lent_buffer lt_lent_buffer;

// Starts zeroed, but for the number.
typedef struct {
  int device_number;
  _Atomic uint64_t wanted_types; // a bit for each type of record
  atomic_uint wanted_native;     // LT_OMPT_NATIVE_ flags
  atomic_bool is_recording, is_paused;

  lt_mutex lock;
  lt_ompt_callback_buffer_request *request;
  lt_ompt_callback_buffer_complete *complete; // null unless started
  uint64_t starts;
  lt_lent_buffer *current, *oldest, *newest;
  uint64_t queued, delivered;
  unsigned open_requests;
  bool is_delivering;
} lt_trace;

// The type that an event's record is to have, of its two; 0 if none is wanted now.
unsigned lt_trace_wanted_type(const lt_trace *trace, unsigned plain, unsigned emi);
bool lt_trace_wants_native(const lt_trace *trace, unsigned flags);

// Sets its thread.
void lt_trace_add(lt_trace *trace, lt_ompt_record_ompt record);

// Stops it, without waiting for ever for a thread that the end of the process has halted.
void lt_trace_finish(lt_trace *trace);

void lt_trace_continue_in_child(lt_trace *trace);

// The tool's entry points of these names. The tool's handle for a device is its trace.
unsigned lt_ompt_set_trace_ompt(lt_trace *trace, unsigned enable, unsigned type);
unsigned lt_ompt_set_trace_native(lt_trace *trace, int enable, int flags);
int lt_ompt_start_trace(lt_trace *trace, lt_ompt_callback_buffer_request *request,
                        lt_ompt_callback_buffer_complete *complete);
int lt_ompt_pause_trace(lt_trace *trace, int begins_pause);
int lt_ompt_flush_trace(lt_trace *trace);
int lt_ompt_stop_trace(lt_trace *trace);

#endif
