#include "code_objects.h"

#include "machine.h"

#include <stdlib.h>

bool is_intact(const code_object *code) {
  return !code->borrowed.at || !memcmp(code->borrowed.at, code->copy.at, code->copy.size);
}

// As in ROCm, the handle of such an object is the address of its bytes. LLVM 14 and 15 read them.
static code_object *deserialized;

static code_object **link_to(hsa_code_object_t code) {
  code_object **link = &deserialized;
  while (*link && (uintptr_t)(*link)->copy.at != code.handle) link = &(*link)->next;
  return link;
}

code_object *find_deserialized(hsa_code_object_t code) { return *link_to(code); }

static hsa_status_t open_code(handle_kind kind, lt_bytes bytes, uint64_t *handle) {
  REQUIRE(bytes.at && bytes.size && handle, INVALID_ARGUMENT, "a null pointer or no size");
  code_object *opened = allocate(sizeof *opened);
  opened->copy = (lt_bytes){memcpy(allocate(bytes.size), bytes.at, bytes.size), bytes.size};
  if (kind == READER) opened->borrowed = bytes;
  opened->handle = open_handle(kind, opened);
  *handle = kind == READER ? opened->handle : (uintptr_t)opened->copy.at;
  if (kind == CODE_OBJECT) opened->next = deserialized, deserialized = opened;
  return HSA_STATUS_SUCCESS;
}

static hsa_status_t close_code(handle_kind kind, uint64_t handle) {
  code_object *closed = look_up(kind, handle);
  REQUIRE(closed || kind == READER, INVALID_CODE_OBJECT, "no such code object");
  REQUIRE(closed, INVALID_CODE_OBJECT_READER, "no such reader");
  REQUIRE(!closed->executables || (kind == READER && agents[1].is_lenient), INVALID_ARGUMENT,
          "an executable that loaded it still exists");
  close_handle(kind, handle);
  if (kind == CODE_OBJECT) *link_to((hsa_code_object_t){(uintptr_t)closed->copy.at}) = closed->next;
  closed->borrowed.at = NULL;
  if (closed->executables) return HSA_STATUS_SUCCESS; // they keep the copy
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
  const code_object *found = find_deserialized(code);
  return close_code(CODE_OBJECT, found ? found->handle : 0);
}
