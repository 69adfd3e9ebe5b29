#include "observe/ompt/operations.h"

#include "base/intern.h"
#include "base/log.h"
#include "observe/ompt/devices.h"
#include "observe/ompt/regions.h"
#include "observe/ompt/tool.h"

#include <stdlib.h>
#include <string.h>

// Places in an operation's `for_ompt`.
enum { HOST_OP_ID, FILL_SOURCE };

typedef lt_ompt_record_target_data_op data_op;

static void record_native(lt_activity *activity, unsigned flags, const char *name, uint64_t id,
                          const uint64_t span[2]) {
  lt_trace *trace = lt_ompt_trace_of(activity->device);
  if (!lt_trace_wants_native(trace, flags)) return;
  const char *lasting = lt_intern(name);
  lt_ompt_native native = {
      {LT_OMPT_RECORD_NATIVE_EVENT, lasting ? lasting : "", span[0], span[1], LT_OMPT_HWID_NONE},
      id};
  lt_trace_add(
      trace, (lt_ompt_record_ompt){0, span[0], 0, lt_ompt_target_id(activity), {.native = native}});
}

static unsigned requested_teams(const lt_launch *launch) {
  return launch->teams < 0 ? 1 : (unsigned)launch->teams;
}

static void call_submit(lt_activity *activity, uint64_t *id, unsigned endpoint) {
  unsigned teams = requested_teams(activity->launch);
  __auto_type emi = LT_TOOL_CALLBACK(TARGET_SUBMIT_EMI, target_submit_emi);
  __auto_type plain = LT_TOOL_CALLBACK(TARGET_SUBMIT, target_submit);
  if (emi) emi(endpoint, &lt_ompt_region_of(activity)->target, id, teams);
  else if (plain && endpoint == LT_OMPT_SCOPE_BEGIN) plain(lt_ompt_target_id(activity), *id, teams);
}

static void record_kernel(lt_activity *activity, const lt_operation *launch) {
  lt_trace *trace = lt_ompt_trace_of(activity->device);
  unsigned type = lt_trace_wanted_type(trace, LT_OMPT_CALLBACK_TARGET_SUBMIT,
                                       LT_OMPT_CALLBACK_TARGET_SUBMIT_EMI);
  unsigned teams = requested_teams(activity->launch);
  // Back ends do not tell how many teams they made, so only a single one is certain.
  lt_ompt_record_target_kernel kernel = {launch->for_ompt[HOST_OP_ID], teams, teams == 1,
                                         launch->end_ns};
  if (type)
    lt_trace_add(
        trace,
        (lt_ompt_record_ompt){
            type, launch->start_ns, 0, lt_ompt_target_id(activity), {.target_kernel = kernel}});
  record_native(activity, LT_OMPT_NATIVE_KERNEL_INVOCATION | LT_OMPT_NATIVE_KERNEL_EXECUTION,
                activity->kernel_name, kernel.host_op_id,
                (uint64_t[]){launch->start_ns, launch->end_ns});
}

static unsigned data_op_type(lt_operation_kind kind) {
  switch (kind) {
  case LT_OPERATION_ALLOCATE: return LT_OMPT_TARGET_DATA_ALLOC;
  case LT_OPERATION_FREE: return LT_OMPT_TARGET_DATA_DELETE;
  case LT_OPERATION_COPY_OUT:
  case LT_OPERATION_COPY_ACROSS: return LT_OMPT_TARGET_DATA_TRANSFER_FROM_DEVICE;
  case LT_OPERATION_ASSOCIATE: return LT_OMPT_TARGET_DATA_ASSOCIATE;
  case LT_OPERATION_DISASSOCIATE: return LT_OMPT_TARGET_DATA_DISASSOCIATE;
  default: return LT_OMPT_TARGET_DATA_TRANSFER_TO_DEVICE;
  }
}

// Where OpenMP 5.2 leaves the two sides open, they are those that LLVM's runtime gives.
static data_op describe(const lt_activity *activity, const lt_operation *operation) {
  lt_operation_kind kind = operation->kind;
  int host = lt_tool_host_number(activity->device), device = activity->device->number;
  data_op op = {.optype = data_op_type(kind),
                .src_addr = (void *)operation->host,
                .src_device_num =
                    kind == LT_OPERATION_COPY_ACROSS ? activity->source->number : host,
                .dest_addr = (void *)operation->device,
                .dest_device_num = device,
                .bytes = operation->size,
                .codeptr_ra = activity->caller};
  if (kind == LT_OPERATION_FILL) op.src_addr = (void *)operation->for_ompt[FILL_SOURCE];
  if (kind == LT_OPERATION_ALLOCATE && operation->has_failed) op.dest_addr = NULL;
  if (kind != LT_OPERATION_COPY_OUT && kind != LT_OPERATION_FREE) return op;
  op.src_addr = (void *)operation->device;
  op.src_device_num = device;
  op.dest_addr = kind == LT_OPERATION_FREE ? NULL : (void *)operation->host;
  op.dest_device_num = kind == LT_OPERATION_FREE ? -1 : host;
  return op;
}

static void call_data_op(lt_activity *activity, lt_operation *operation, const data_op *op,
                         unsigned endpoint) {
  lt_ompt_region *region = lt_ompt_region_of(activity);
  uint64_t *id = &operation->for_ompt[HOST_OP_ID];
  if (operation->kind == LT_OPERATION_FILL && !operation->for_ompt[FILL_SOURCE]) return;
  __auto_type emi = LT_TOOL_CALLBACK(TARGET_DATA_OP_EMI, target_data_op_emi);
  if (emi) {
    emi(endpoint, activity->plan ? &region->target_task : NULL, &region->target, id, op->optype,
        op->src_addr, op->src_device_num, op->dest_addr, op->dest_device_num, op->bytes,
        op->codeptr_ra);
    return;
  }
  // The plain callback comes once, at the moment when the memory exists and holds the data.
  bool is_due = (endpoint == LT_OMPT_SCOPE_BEGIN) == (operation->kind == LT_OPERATION_FREE);
  __auto_type plain = LT_TOOL_CALLBACK(TARGET_DATA_OP, target_data_op);
  if (plain && is_due && !operation->has_failed)
    plain(lt_ompt_target_id(activity), *id, op->optype, op->src_addr, op->src_device_num,
          op->dest_addr, op->dest_device_num, op->bytes, op->codeptr_ra);
}

static const char *motion_name(lt_operation_kind kind) {
  switch (kind) {
  case LT_OPERATION_COPY_IN: return "copy to device";
  case LT_OPERATION_COPY_OUT: return "copy from device";
  case LT_OPERATION_COPY_ACROSS: return "copy between devices";
  case LT_OPERATION_ATTACH: return "attach";
  case LT_OPERATION_FILL: return "fill";
  default: return NULL;
  }
}

static void record_data_op(lt_activity *activity, const lt_operation *operation, data_op op,
                           const uint64_t span[2]) {
  lt_trace *trace = lt_ompt_trace_of(activity->device);
  unsigned type = lt_trace_wanted_type(trace, LT_OMPT_CALLBACK_TARGET_DATA_OP,
                                       LT_OMPT_CALLBACK_TARGET_DATA_OP_EMI);
  op.host_op_id = operation->for_ompt[HOST_OP_ID];
  op.end_time = span[1];
  if (type)
    lt_trace_add(trace, (lt_ompt_record_ompt){
                            type, span[0], 0, lt_ompt_target_id(activity), {.target_data_op = op}});
  bool is_implicit = operation->kind == LT_OPERATION_ATTACH ||
                     (operation->item && (operation->item->flags & LT_ITEM_IMPLICIT));
  if (motion_name(operation->kind))
    record_native(activity,
                  is_implicit ? LT_OMPT_NATIVE_DATA_MOTION_IMPLICIT
                              : LT_OMPT_NATIVE_DATA_MOTION_EXPLICIT,
                  motion_name(operation->kind), op.host_op_id, span);
}

static bool is_instant(const lt_operation *operation) {
  return operation->kind == LT_OPERATION_ASSOCIATE || operation->kind == LT_OPERATION_DISASSOCIATE;
}

// OpenMP 5.2 has no event for a fill, so it is a transfer, whose source tools read.
static void make_fill_source(lt_operation *fill) {
  if (!LT_TOOL_CALLBACK(TARGET_DATA_OP_EMI, target_data_op_emi) &&
      !LT_TOOL_CALLBACK(TARGET_DATA_OP, target_data_op))
    return;
  void *source = malloc(fill->size);
  if (source) fill->for_ompt[FILL_SOURCE] = (uintptr_t)memset(source, fill->byte, fill->size);
  else
    lt_log_warning(NULL, "fill event",
                   lt_status_wrap(lt_out_of_memory(), "the tool cannot be told of a fill"));
}

void lt_ompt_operation_begin(lt_activity *activity, lt_operation *operation) {
  operation->for_ompt[HOST_OP_ID] = lt_tool_new_id();
  if (operation->kind == LT_OPERATION_FILL) make_fill_source(operation);
  if (operation->kind == LT_OPERATION_LAUNCH) {
    call_submit(activity, &operation->for_ompt[HOST_OP_ID], LT_OMPT_SCOPE_BEGIN);
  } else if (!is_instant(operation)) {
    data_op op = describe(activity, operation);
    call_data_op(activity, operation, &op, LT_OMPT_SCOPE_BEGIN);
  }
}

// An event has one range on each side, so each row is one. They went to the device together, and
// share its time.
static void end_rows(lt_activity *activity, lt_operation *operation) {
  data_op op = describe(activity, operation);
  lt_rows rows = operation->rows;
  double row_ns = (double)(operation->end_ns - operation->start_ns) / (double)rows.count;
  uint64_t span[2] = {operation->start_ns};
  for (size_t done = 1;; done++) {
    span[1] = operation->start_ns + (uint64_t)(row_ns * (double)done);
    call_data_op(activity, operation, &op,
                 is_instant(operation) ? LT_OMPT_SCOPE_BEGINEND : LT_OMPT_SCOPE_END);
    if (operation->has_failed) return;
    if (operation->kind == LT_OPERATION_FILL) op.src_addr = NULL; // gone before the record is read
    record_data_op(activity, operation, op, span);
    if (done >= rows.count) return;
    span[0] = span[1];
    op.src_addr = (char *)op.src_addr + rows.from_pitch;
    op.dest_addr = (char *)op.dest_addr + rows.to_pitch;
    operation->for_ompt[HOST_OP_ID] = lt_tool_new_id();
    call_data_op(activity, operation, &op, LT_OMPT_SCOPE_BEGIN);
  }
}

void lt_ompt_operation_end(lt_activity *activity, lt_operation *operation) {
  if (operation->kind == LT_OPERATION_LAUNCH) {
    call_submit(activity, &operation->for_ompt[HOST_OP_ID], LT_OMPT_SCOPE_END);
    if (!operation->has_failed) record_kernel(activity, operation);
  } else if (!is_instant(operation) || !operation->has_failed) {
    end_rows(activity, operation);
  }
  free((void *)operation->for_ompt[FILL_SOURCE]);
}
