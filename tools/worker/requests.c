#include "requests.h"

#include "backend/cpu/cpu.h"
#include "backend/cpu/device.h"
#include "backend/cpu/launch.h"
#include "backend/cpu/loader.h"
#include "host/libomp.h"
#include "host_code.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <sys/mman.h>

enum { MOST_PARAMETERS = 65536 };

typedef struct {
  lt_backend_image *image;
  lt_image_extras extras;
} served_image;

lt_backend_device *lt_served_device;
static atomic_int device_count;

static lt_status damaged(void) { return lt_fail("its worker got a damaged request"); }

static lt_status add_result(lt_server *server, const void *bytes, size_t size) {
  if (!lt_fits(server->result_size, size, LT_MESSAGE_BYTES)) return damaged();
  memcpy(server->results + server->result_size, bytes, size);
  server->result_size += size;
  return LT_OK;
}

static lt_status add_number(lt_server *server, uint64_t number) {
  return add_result(server, &number, sizeof number);
}

static lt_status open_device(lt_server *server, const lt_command *command) {
  lt_device_place place = {(int)command->amount, &device_count};
  LT_TRY(lt_cpu_backend.open((int)command->subject, place, &lt_served_device));
  return add_number(server, (uintptr_t)dlsym(RTLD_NEXT, "environ"));
}

static lt_status stage(lt_server *server, const lt_command *command, lt_bytes bytes) {
  if (command->subject == 0) server->staged.count = 0;
  if (command->subject != server->staged.count ||
      !lt_fits(command->subject, bytes.size, command->amount))
    return damaged();
  if (!LT_VECTOR_RESERVE(server->staged, command->amount - command->subject))
    return lt_out_of_memory();
  memcpy(server->staged.at + server->staged.count, bytes.at, bytes.size);
  server->staged.count += bytes.size;
  return LT_OK;
}

static lt_status load_copy(const lt_command *command, lt_bytes copy, served_image *served) {
  lt_image image;
  void *facts = NULL;
  LT_TRY(lt_image_open(copy, copy, &image));
  image.has_container = command->subject;
  image.clang_versions = command->amount;
  LT_TRY(lt_cpu_backend.check_image(&image, &facts));
  lt_status status = lt_cpu_backend.load_image(lt_served_device, &image, facts, &served->image);
  free(facts);
  return status;
}

// The bytes are the worker's to change, whether they were staged or are still in the request.
static lt_status load(lt_server *server, const lt_command *command, lt_bytes bytes) {
  served_image *served = calloc(1, sizeof *served);
  lt_status status = served ? load_copy(command, bytes, served) : lt_out_of_memory();
  if (status) {
    free(served);
    return status;
  }
  const lt_object *object = lt_cpu_image_object(served->image);
  lt_wire_image loaded = {(uintptr_t)served, object->bias, object->bias, lt_object_end(object)};
  return add_result(server, &loaded, sizeof loaded);
}

static const char *text_of(lt_bytes bytes) {
  return bytes.size && !bytes.at[bytes.size - 1] ? (const char *)bytes.at : NULL;
}

// If it fails, loading the image says what is missing.
static lt_status open_library(const char *path) {
  if (!path) return damaged();
  if (!dlopen(path, RTLD_LAZY | RTLD_GLOBAL)) dlerror();
  return LT_OK;
}

static lt_status find(lt_server *server, const lt_command *command, const char *name) {
  const served_image *served = (served_image *)command->subject;
  uintptr_t address = 0;
  void *kernel = NULL;
  if (!name) return damaged();
  if (command->kind == LT_COMMAND_FIND_GLOBAL) {
    LT_TRY(lt_cpu_backend.find_global(served->image, name, command->amount, &address));
    return add_number(server, address);
  }
  LT_TRY(lt_cpu_backend.find_kernel(served->image, name, &kernel));
  lt_wire_kernel found = {(uintptr_t)kernel,
                          kernel ? (uintptr_t)((lt_cpu_kernel *)kernel)->entry : 0};
  return add_result(server, &found, sizeof found);
}

#define ADD_TO(list, bytes)                                                                        \
  (!LT_VECTOR_RESERVE(list, 1) ? lt_out_of_memory()                                                \
   : lt_bytes_read(bytes, 0, (void *)&(list).at[(list).count++], sizeof *(list).at) ? LT_OK        \
                                                                                    : damaged())

static lt_status add_extra(lt_image_extras *extras, uint64_t list, lt_bytes bytes) {
  if (list == LT_WIRE_CONSTRUCTORS) return ADD_TO(extras->constructors, bytes);
  if (list == LT_WIRE_DESTRUCTORS) return ADD_TO(extras->destructors, bytes);
  return ADD_TO(extras->counterparts, bytes);
}

static void unload(served_image *served) {
  lt_cpu_backend.unload_image(served->image);
  LT_VECTOR_FREE(served->extras.constructors);
  LT_VECTOR_FREE(served->extras.destructors);
  LT_VECTOR_FREE(served->extras.counterparts);
  free(served);
}

static void prepare_for_code(lt_server *server, uint64_t devices) {
  // Every thread reads this line, so a steady state must not write to it.
  if (device_count != (int)devices) device_count = (int)devices;
  // The default of 200 ms would keep idle teams spinning on the cores that the host needs.
  if (!server->has_run_code && lt_libomp_is_loaded() && !getenv("KMP_BLOCKTIME"))
    kmp_set_blocktime(1);
  server->has_run_code = true;
}

static void pass_on_thread_limit(int limit) {
  if (limit > 0 && lt_libomp_is_loaded() && __kmpc_set_thread_limit &&
      limit != omp_get_thread_limit())
    __kmpc_set_thread_limit(&lt_no_ident, __kmpc_global_thread_num(&lt_no_ident), limit);
}

static lt_status launch(const lt_command *command, lt_bytes bytes) {
  lt_wire_launch given;
  if (!lt_bytes_read(bytes, 0, &given, sizeof given) || given.environment > LT_ENVIRONMENT_LAST)
    return damaged();
  size_t count = (bytes.size - sizeof given) / sizeof(uintptr_t);
  if (count > MOST_PARAMETERS) return damaged();
  uintptr_t parameters[1 + count];
  memcpy(parameters + 1, bytes.at + sizeof given, count * sizeof *parameters);
  pass_on_thread_limit(given.thread_limit);
  return lt_cpu_launch_kernel(&(lt_launch){.kernel = (void *)command->subject,
                                           .parameters = parameters + 1,
                                           .parameter_count = count,
                                           .environment = given.environment,
                                           .teams = given.teams,
                                           .threads = given.threads,
                                           .trip_count = given.trip_count,
                                           .team_memory = given.team_memory});
}

static lt_status protect(const lt_command *command, int access) {
  if (mprotect((void *)command->subject, command->amount, access) == 0) return LT_OK;
  return lt_fail("its worker cannot protect its memory: %s", strerror(errno));
}

static lt_status carry_out(lt_server *server, const lt_command *command, lt_bytes bytes) {
  served_image *served = (served_image *)command->subject;
  void *memory = (void *)command->subject;
  switch ((lt_command_kind)command->kind) {
  case LT_COMMAND_OPEN: return open_device(server, command);
  case LT_COMMAND_STAGE: return stage(server, command, bytes);
  case LT_COMMAND_OPEN_LIBRARY: return open_library(text_of(bytes));
  case LT_COMMAND_LOAD: return load(server, command, bytes);
  case LT_COMMAND_FIND_GLOBAL:
  case LT_COMMAND_FIND_KERNEL: return find(server, command, text_of(bytes));
  case LT_COMMAND_ADD_EXTRAS: return add_extra(&served->extras, command->amount, bytes);
  case LT_COMMAND_START:
    prepare_for_code(server, command->amount);
    return lt_cpu_backend.start_image(served->image, &served->extras);
  case LT_COMMAND_STOP:
    lt_cpu_backend.stop_image(served->image);
    lt_host_code_forget();
    return LT_OK;
  case LT_COMMAND_UNLOAD: unload(served); return LT_OK;
  case LT_COMMAND_WRITE: memcpy(memory, bytes.at, bytes.size); return LT_OK;
  case LT_COMMAND_READ: return add_result(server, memory, command->amount);
  case LT_COMMAND_FILL:
    if (bytes.size != 1) return damaged();
    memset(memory, *bytes.at, command->amount);
    return LT_OK;
  case LT_COMMAND_LAUNCH: prepare_for_code(server, command->amount); return launch(command, bytes);
  case LT_COMMAND_CLOSE: return protect(command, PROT_NONE);
  case LT_COMMAND_REOPEN: return protect(command, PROT_READ | PROT_WRITE);
  case LT_COMMAND_DISCARD: munmap(memory, command->amount); return LT_OK;
  }
  return damaged();
}

lt_status lt_server_carry_out(lt_server *server, lt_bytes request) {
  lt_status status = LT_OK;
  server->result_size = 0;
  for (size_t at = 0; !status && at < request.size;) {
    lt_command command;
    if (!lt_bytes_read(request, at, &command, sizeof command) ||
        !lt_fits(at + sizeof command, command.size, request.size))
      return damaged();
    status =
        carry_out(server, &command,
                  command.is_staged ? (lt_bytes){server->staged.at, server->staged.count}
                                    : (lt_bytes){request.at + at + sizeof command, command.size});
    if (command.is_staged) LT_VECTOR_FREE(server->staged);
    at += sizeof command + lt_round_up(command.size, sizeof(uint64_t));
  }
  if (__fpending(stdout)) fflush(stdout);
  return status;
}
