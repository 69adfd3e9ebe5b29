// The layout of a tool's trace buffer. Records of one size run up from its start, and a cursor is a
// record's address. The arrays of map records run down from its end, so they last as long as it.
#ifndef LIGHTER_OBSERVE_OMPT_BUFFER_H
#define LIGHTER_OBSERVE_OMPT_BUFFER_H

#include "base/compiler.h"
#include "observe/ompt/interface.h"

typedef struct {
  void *memory;
  lt_ompt_record_ompt *first, *next;
  uintptr_t end; // of the free part
} lt_trace_buffer;

lt_trace_buffer lt_trace_buffer_over(void *memory, size_t size);

bool lt_trace_buffer_is_full(const lt_trace_buffer *buffer);

// In bytes, from the start of the memory to the end of the last record; 0 if there is none.
size_t lt_trace_buffer_used(const lt_trace_buffer *buffer);

// False if some of it is left for another buffer: a map record loses the items that did fit.
bool lt_trace_buffer_put(lt_trace_buffer *buffer, lt_ompt_record_ompt *record);

// The tool's entry points of these names.
int lt_ompt_advance_buffer_cursor(void *device, void *buffer, size_t size, uint64_t current,
                                  uint64_t *next);
unsigned lt_ompt_get_record_type(void *buffer, uint64_t current);
lt_ompt_record_ompt *lt_ompt_get_record_ompt(void *buffer, uint64_t current);
void *lt_ompt_get_record_native(void *buffer, uint64_t current, uint64_t *host_op_id);
lt_ompt_record_abstract *lt_ompt_get_record_abstract(void *native);

#endif
