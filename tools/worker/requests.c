#include "requests.h"

#include "base/backoff.h"
#include "base/log.h"
#include "base/object.h"
#include "base/thread.h"
#include "confinement.h"
#include "images.h"
#include "libraries.h"
#include "printing.h"
#include "system_calls.h"
#include "work.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static lt_status open_device(lt_server *server, const lt_command *command) {
  LT_TRY(lt_served_open(server->device, (int)command->amount));
  uint64_t in_libc = (uintptr_t)dlsym(RTLD_NEXT, "environ");
  return lt_server_add_result(server, &in_libc, sizeof in_libc);
}

static lt_status stage(lt_server *server, const lt_command *command, lt_bytes bytes) {
  if (command->subject == 0) server->staged.count = 0;
  if (command->subject != server->staged.count || !bytes.size ||
      !lt_fits(command->subject, bytes.size, command->amount))
    return lt_damaged_request();
  if (!LT_VECTOR_RESERVE(server->staged, command->amount - command->subject))
    return lt_out_of_memory();
  memcpy(server->staged.at + server->staged.count, bytes.at, bytes.size);
  server->staged.count += bytes.size;
  return LT_OK;
}

static lt_status allocate(lt_server *server, const lt_command *command) {
  uint64_t address = 0;
  LT_TRY(lt_served_allocate(server->device, command->amount, command->subject, &address));
  return lt_server_add_result(server, &address, sizeof address);
}

// For the checker, which works on pages that only the host knows.
static lt_status change_pages(const lt_server *server, const lt_command *command) {
  void *pages = (void *)command->subject;
  int access = command->kind == LT_COMMAND_CLOSE ? PROT_NONE : PROT_READ | PROT_WRITE;
  if (command->kind == LT_COMMAND_SEAL) access = PROT_READ;
  if (server->device->checks_ranges) return lt_damaged_request();
  lt_object image;
  if (command->kind == LT_COMMAND_CLOSE && !lt_system_calls_are_guarded(command->subject) &&
      lt_object_containing(command->subject, &image))
    lt_system_calls_guard((lt_range){image.bias, lt_object_end(&image) - image.bias});
  if (command->kind == LT_COMMAND_DISCARD) munmap(pages, command->amount);
  else if (mprotect(pages, command->amount, access) != 0)
    return lt_fail("its worker cannot protect its memory: %s", strerror(errno));
  return LT_OK;
}

static void *enter_own_descriptors(void *error) {
  char path[32];
  snprintf(path, sizeof path, "/proc/%d/fd", (int)gettid());
  *(int *)error = chdir(path) == 0 ? 0 : errno;
  return NULL;
}

// In a folder of a thread that has ended. From one that has merely been removed, ".." still leads
// out, and no permission stops root.
static lt_status stand_nowhere(void) {
  enum { PATIENCE_MS = 5000 };
  pthread_t thread;
  int entry_error = 0, error = lt_thread_start(&thread, NULL, enter_own_descriptors, &entry_error);
  if (!error) pthread_join(thread, NULL);
  if (error || entry_error) return lt_fail("%s", strerror(error ? error : entry_error));
  for (lt_backoff backoff = {0}; access("../..", F_OK) == 0; lt_backoff_wait(&backoff))
    if (lt_backoff_exceeds(&backoff, PATIENCE_MS)) return lt_fail("/proc does not allow that");
  return LT_OK;
}

// Another node may not have it. A relative path must then fail, and not lead to some other file.
static lt_status change_folder(const lt_command *command, lt_bytes bytes) {
  static const char topic;
  const char *path = (const char *)bytes.at;
  if (!bytes.size || path[bytes.size - 1]) return lt_damaged_request();
  if (chdir(path) == 0) return LT_OK;
  const char *cause = strerror(errno);
  lt_status status = stand_nowhere();
  if (status)
    return lt_status_wrap(
        status, "its worker can neither enter the program's folder '%.600s' (%s) nor leave its own",
        path, cause);
  if (command->subject)
    lt_log_warning(NULL, &topic,
                   lt_fail("relative paths fail in kernels, since their worker cannot enter the "
                           "program's folder '%.600s': %s",
                           path, cause));
  return LT_OK;
}

static bool lists_name(lt_bytes list, const char *name) {
  size_t length = strlen(name);
  for (const char *at = (const char *)list.at; *at; at += strlen(at) + 1)
    if (strncmp(at, name, length) == 0 && at[length] == '=') return true;
  return false;
}

static lt_status change_environment(lt_bytes list) {
  if (!list.size || list.at[list.size - 1] || (list.size > 1 && list.at[list.size - 2]))
    return lt_damaged_request();
  bool has_room = true;
  for (size_t i = 0; has_room && environ && environ[i];) {
    char *name = strndup(environ[i], strcspn(environ[i], "="));
    const char *variable = environ[i];
    if (name && !lists_name(list, name)) unsetenv(name);
    i += environ[i] == variable;
    has_room = name;
    free(name);
  }
  for (const char *at = (const char *)list.at; has_room && *at; at += strlen(at) + 1) {
    size_t length = strcspn(at, "=");
    char *name = strndup(at, length);
    has_room = name && (!length || !at[length] || setenv(name, at + length + 1, 1) == 0);
    free(name);
  }
  return has_room && lt_libraries_subdue() ? LT_OK : lt_out_of_memory();
}

static bool is_work(lt_command_kind kind) {
  return kind == LT_COMMAND_LAUNCH || kind == LT_COMMAND_WRITE || kind == LT_COMMAND_READ ||
         kind == LT_COMMAND_FILL || kind == LT_COMMAND_TIME;
}

static lt_status carry_out(lt_server *server, const lt_command *command, lt_bytes bytes) {
  if (command->kind == LT_COMMAND_OPEN) return open_device(server, command);
  if (!server->device->handle) return lt_damaged_request();
  if (is_work(command->kind)) return lt_work_add(server, command, bytes);
  LT_TRY(lt_work_run(server));
  switch (command->kind) {
  case LT_COMMAND_STAGE: return stage(server, command, bytes);
  case LT_COMMAND_ALLOCATE: return allocate(server, command);
  case LT_COMMAND_RELEASE: return lt_served_release(server->device, command->subject);
  case LT_COMMAND_COPY: return lt_work_copy_across(server, command, bytes);
  case LT_COMMAND_FOLDER: return change_folder(command, bytes);
  case LT_COMMAND_ENVIRONMENT: return change_environment(bytes);
  case LT_COMMAND_CLOSE:
  case LT_COMMAND_REOPEN:
  case LT_COMMAND_SEAL:
  case LT_COMMAND_DISCARD: return change_pages(server, command);
  default: return lt_images_carry_out(server, command, bytes);
  }
}

static lt_status carry_out_staged(lt_server *server, const lt_command *command, lt_status failure) {
  lt_bytes bytes = {server->staged.at, server->staged.count};
  if (!failure && (!bytes.size || command->kind == LT_COMMAND_STAGE))
    failure = lt_damaged_request();
  if (!failure) failure = carry_out(server, command, bytes);
  if (!failure) failure = lt_work_run(server);
  LT_VECTOR_FREE(server->staged);
  return failure;
}

static lt_status lose_step(lt_server *server, lt_status failure) {
  server->is_out_of_step = true;
  return failure ? failure : lt_damaged_request();
}

static lt_status take_command(lt_server *server, const lt_command *command, lt_bytes bytes,
                              lt_status failure) {
  lt_wire_stream stream;
  if (LT_LIKELY(command->carriage == LT_CARRIED_INLINE))
    return failure ? failure : carry_out(server, command, bytes);
  if (command->carriage == LT_CARRIED_STAGED) return carry_out_staged(server, command, failure);
  if (command->carriage != LT_CARRIED_STREAMED || !server->take_stream ||
      !lt_bytes_read(bytes, 0, &stream, sizeof stream))
    return lose_step(server, failure);
  failure = server->take_stream(server, command, stream, failure ? failure : lt_work_run(server));
  bool is_complete = command->kind == LT_COMMAND_WRITE || command->kind == LT_COMMAND_READ ||
                     command->kind == LT_COMMAND_NOTIFY;
  return is_complete ? failure : carry_out_staged(server, command, failure);
}

lt_status lt_server_carry_out(lt_server *server, lt_bytes request, lt_status failure) {
  server->result_size = 0;
  server->is_out_of_step = false;
  for (size_t at = 0; at < request.size && !server->is_out_of_step;) {
    lt_command command = {0};
    bool is_whole = lt_bytes_read(request, at, &command, sizeof command) &&
                    lt_fits(at + sizeof command, command.size, request.size);
    failure =
        is_whole ? take_command(server, &command,
                                (lt_bytes){request.at + at + sizeof command, command.size}, failure)
                 : lose_step(server, failure);
    at += sizeof command + lt_round_up(command.size, sizeof(uint64_t));
  }
  if (!failure) {
    failure = lt_work_run(server);
  } else {
    lt_batch_reset(&server->batch);
    server->batch.launch = NULL;
  }
  lt_printing_flush();
  return failure ? failure : lt_confinement_check_copies();
}
