#include "code_objects.h"

#include <stdlib.h>

bool is_intact(const code_object *code) {
  return !code->borrowed.at || !memcmp(code->borrowed.at, code->copy.at, code->copy.size);
}

static hsa_status_t open_code(handle_kind kind, lt_bytes bytes, uint64_t *handle) {
  REQUIRE(bytes.at && bytes.size && handle, INVALID_ARGUMENT, "a null pointer or no size");
  code_object *opened = allocate(sizeof *opened);
  opened->copy = (lt_bytes){memcpy(allocate(bytes.size), bytes.at, bytes.size), bytes.size};
  if (kind == READER) opened->borrowed = bytes;
  *handle = open_handle(kind, opened);
  return HSA_STATUS_SUCCESS;
}

static hsa_status_t close_code(handle_kind kind, uint64_t handle) {
  code_object *closed = look_up(kind, handle);
  REQUIRE(closed || kind == READER, INVALID_CODE_OBJECT, "no such code object");
  REQUIRE(closed, INVALID_CODE_OBJECT_READER, "no such reader");
  REQUIRE(!closed->executables, INVALID_ARGUMENT, "an executable that loaded it still exists");
  close_handle(kind, handle);
  free((void *)closed->copy.at);
  free(closed);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_code_object_reader_create_from_memory(const void *bytes, size_t size,
                                                       hsa_code_object_reader_t *reader) {
  ENTER(HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  return open_code(READER, (lt_bytes){bytes, size}, reader ? &reader->handle : NULL);
}

hsa_status_t hsa_code_object_reader_destroy(hsa_code_object_reader_t reader) {
  ENTER(HSA_STATUS_ERROR);
  return close_code(READER, reader.handle);
}

hsa_status_t hsa_code_object_deserialize(void *bytes, size_t size, IGNORED const char *options,
                                         hsa_code_object_t *code) {
  ENTER(HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  return open_code(CODE_OBJECT, (lt_bytes){bytes, size}, code ? &code->handle : NULL);
}

hsa_status_t hsa_code_object_destroy(hsa_code_object_t code) {
  ENTER(HSA_STATUS_ERROR);
  return close_code(CODE_OBJECT, code.handle);
}
