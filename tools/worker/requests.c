#include "requests.h"

#include "images.h"
#include "work.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/mman.h>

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
  if (server->device->checks_ranges) return lt_damaged_request();
  if (command->kind == LT_COMMAND_DISCARD) munmap(pages, command->amount);
  else if (mprotect(pages, command->amount, access) != 0)
    return lt_fail("its worker cannot protect its memory: %s", strerror(errno));
  return LT_OK;
}

static bool is_work(lt_command_kind kind) {
  return kind == LT_COMMAND_LAUNCH || kind == LT_COMMAND_WRITE || kind == LT_COMMAND_READ ||
         kind == LT_COMMAND_FILL;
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
  case LT_COMMAND_CLOSE:
  case LT_COMMAND_REOPEN:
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
  if (!failure) return lt_work_run(server);
  lt_batch_reset(&server->batch);
  server->batch.launch = NULL;
  return failure;
}
