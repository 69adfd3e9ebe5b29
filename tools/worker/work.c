#include "work.h"

#include "host/host.h"
#include "images.h"
#include "kernel/llvm/convention.h"

enum { MOST_PARAMETERS = 65536 };

lt_status lt_work_run(lt_server *server) {
  if (!server->batch.ops.count) return LT_OK;
  lt_status status =
      lt_backend_run(server->device->backend, server->device->handle, &server->batch);
  lt_batch_reset(&server->batch);
  server->batch.launch = NULL;
  return status;
}

static lt_status read_parameters(lt_server *server, lt_bytes bytes, size_t offset) {
  size_t count = (bytes.size - offset) / sizeof(uintptr_t);
  if (count > MOST_PARAMETERS || (bytes.size - offset) % sizeof(uintptr_t))
    return lt_damaged_request();
  if (!LT_VECTOR_RESERVE(server->parameters, 1 + count)) return lt_out_of_memory();
  server->launch.parameters = server->parameters.at + 1;
  server->launch.parameter_count = count;
  memcpy(server->launch.parameters, bytes.at + offset, count * sizeof(uintptr_t));
  return LT_OK;
}

static lt_status add_launch(lt_server *server, const lt_command *command, lt_bytes bytes) {
  lt_wire_launch given;
  if (server->batch.launch) LT_TRY(lt_work_run(server));
  void *kernel = lt_images_kernel_to_launch(server, command->subject);
  if (!kernel || !lt_bytes_read(bytes, 0, &given, sizeof given) ||
      given.environment > LT_ENVIRONMENT_LAST ||
      given.groupprivate_fallback > LT_GROUPPRIVATE_DEVICE_MEMORY ||
      (given.has_grid && !lt_bytes_read(bytes, sizeof given, server->grid, sizeof server->grid)))
    return lt_damaged_request();
  server->launch = (lt_launch){.kernel = kernel,
                               .environment = given.environment,
                               .teams = given.teams,
                               .threads = given.threads,
                               .trip_count = given.trip_count,
                               .team_memory = given.team_memory,
                               .bare_grid = given.has_grid ? server->grid : NULL,
                               .groupprivate_fallback = given.groupprivate_fallback,
                               .is_deferred = given.is_deferred,
                               .stack_room = given.stack_kib * LT_KIB};
  LT_TRY(read_parameters(server, bytes, sizeof given + (given.has_grid ? sizeof server->grid : 0)));
  lt_images_prepare_for_code(server, command->amount);
  if (given.thread_limit > 0) lt_host.set_thread_limit(given.thread_limit);
  server->batch.launch = &server->launch;
  return lt_batch_add(&server->batch, (lt_op){.kind = LT_OP_LAUNCH});
}

static lt_status time_launch(lt_server *server) {
  uint64_t *time_ns = lt_server_reserve_result(server, sizeof *time_ns);
  if (!time_ns || (uintptr_t)time_ns % _Alignof(uint64_t)) return lt_damaged_request();
  *time_ns = 0;
  server->launch.time_ns = time_ns;
  return LT_OK;
}

lt_status lt_work_add(lt_server *server, const lt_command *command, lt_bytes bytes) {
  if (command->kind == LT_COMMAND_TIME) return time_launch(server);
  if (command->kind == LT_COMMAND_LAUNCH) return add_launch(server, command, bytes);
  lt_range memory = {command->subject,
                     command->kind == LT_COMMAND_WRITE ? bytes.size : command->amount};
  lt_op op = {LT_OP_COPY_IN, 0, memory.address, (uintptr_t)bytes.at, memory.size};
  LT_TRY(lt_served_check(server->device, memory, 1, 0));
  if (command->kind == LT_COMMAND_READ) {
    op = (lt_op){LT_OP_COPY_OUT, 0, (uintptr_t)lt_server_reserve_result(server, memory.size),
                 memory.address, memory.size};
    if (!op.to) return lt_damaged_request();
  } else if (command->kind == LT_COMMAND_FILL) {
    if (bytes.size != 1) return lt_damaged_request();
    op = (lt_op){LT_OP_FILL, 0, memory.address, *bytes.at, memory.size};
  }
  return op.size ? lt_batch_add(&server->batch, op) : LT_OK;
}

lt_status lt_work_copy_across(lt_server *server, const lt_command *command, lt_bytes bytes) {
  lt_wire_copy given;
  if (!lt_bytes_read(bytes, 0, &given, sizeof given) || given.source >= server->device_count)
    return lt_damaged_request();
  lt_served_device *source = &server->all_devices[given.source];
  if (source->backend != server->device->backend || !command->amount) return lt_damaged_request();
  lt_op copy = {LT_OP_COPY_ACROSS, 0, command->subject, given.from, command->amount};
  lt_rows rows = given.rows;
  LT_TRY(
      lt_served_check(server->device, (lt_range){copy.to, copy.size}, rows.count, rows.to_pitch));
  LT_TRY(lt_served_check(source, (lt_range){copy.from, copy.size}, rows.count, rows.from_pitch));
  server->batch.source = source->handle;
  LT_TRY(rows.count > 1 ? lt_batch_add_rows(&server->batch, copy, rows)
                        : lt_batch_add(&server->batch, copy));
  return lt_work_run(server);
}
