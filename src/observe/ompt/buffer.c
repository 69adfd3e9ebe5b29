#include "observe/ompt/buffer.h"

#include <string.h>

enum { ALIGNMENT = _Alignof(lt_ompt_record_ompt) };
enum { MAP_ITEM_SIZE = 2 * sizeof(void *) + sizeof(size_t) + sizeof(unsigned) };

lt_trace_buffer lt_trace_buffer_over(void *memory, size_t size) {
  uintptr_t first = lt_round_up((uintptr_t)memory, ALIGNMENT);
  uintptr_t end = ((uintptr_t)memory + size) / ALIGNMENT * ALIGNMENT;
  return (lt_trace_buffer){memory, (void *)first, (void *)first, LT_MAX(first, end)};
}

static size_t room(const lt_trace_buffer *buffer) { return buffer->end - (uintptr_t)buffer->next; }

bool lt_trace_buffer_is_full(const lt_trace_buffer *buffer) {
  return room(buffer) < sizeof *buffer->next;
}

size_t lt_trace_buffer_used(const lt_trace_buffer *buffer) {
  return buffer->next == buffer->first ? 0 : (uintptr_t)buffer->next - (uintptr_t)buffer->memory;
}

static void *keep_array(lt_trace_buffer *buffer, const void *array, size_t size) {
  buffer->end -= lt_round_up(size, ALIGNMENT);
  return memcpy((void *)buffer->end, array, size);
}

static bool put_map(lt_trace_buffer *buffer, lt_ompt_record_ompt *record) {
  lt_ompt_record_target_map *rest = &record->record.target_map;
  size_t fitting = (room(buffer) - sizeof *record) / MAP_ITEM_SIZE;
  // A map is cut only where a whole buffer is too small for it, and lost if not one item fits.
  if (fitting < rest->nitems && buffer->next != buffer->first) return false;
  if (!fitting) return true;
  unsigned count = (unsigned)LT_MIN(fitting, rest->nitems);
  *buffer->next = *record;
  lt_ompt_record_target_map *part = &buffer->next++->record.target_map;
  part->nitems = count;
  part->host_addr = keep_array(buffer, rest->host_addr, count * sizeof(void *));
  part->device_addr = keep_array(buffer, rest->device_addr, count * sizeof(void *));
  part->bytes = keep_array(buffer, rest->bytes, count * sizeof(size_t));
  part->mapping_flags = keep_array(buffer, rest->mapping_flags, count * sizeof(unsigned));
  rest->nitems -= count;
  rest->host_addr += count;
  rest->device_addr += count;
  rest->bytes += count;
  rest->mapping_flags += count;
  return !rest->nitems;
}

bool lt_trace_buffer_put(lt_trace_buffer *buffer, lt_ompt_record_ompt *record) {
  if (record->type == LT_OMPT_CALLBACK_TARGET_MAP ||
      record->type == LT_OMPT_CALLBACK_TARGET_MAP_EMI)
    return put_map(buffer, record);
  *buffer->next++ = *record;
  return true;
}

int lt_ompt_advance_buffer_cursor(void *device, void *buffer, size_t size, uint64_t current,
                                  uint64_t *next) {
  (void)device;
  size_t step = sizeof(lt_ompt_record_ompt);
  if (!buffer || !next || !lt_fits(current - (uintptr_t)buffer, 2 * step, size)) return 0;
  *next = current + step;
  return 1;
}

unsigned lt_ompt_get_record_type(void *buffer, uint64_t current) {
  if (!buffer || current < (uintptr_t)buffer || current % ALIGNMENT) return LT_OMPT_RECORD_INVALID;
  return ((lt_ompt_record_ompt *)current)->type ? LT_OMPT_RECORD_OMPT : LT_OMPT_RECORD_NATIVE;
}

lt_ompt_record_ompt *lt_ompt_get_record_ompt(void *buffer, uint64_t current) {
  return lt_ompt_get_record_type(buffer, current) == LT_OMPT_RECORD_OMPT ? (void *)current : NULL;
}

void *lt_ompt_get_record_native(void *buffer, uint64_t current, uint64_t *host_op_id) {
  if (lt_ompt_get_record_type(buffer, current) != LT_OMPT_RECORD_NATIVE) return NULL;
  lt_ompt_native *native = &((lt_ompt_record_ompt *)current)->record.native;
  if (host_op_id) *host_op_id = native->host_op_id;
  return native;
}

lt_ompt_record_abstract *lt_ompt_get_record_abstract(void *native) {
  return native ? &((lt_ompt_native *)native)->abstract : NULL;
}
