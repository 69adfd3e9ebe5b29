// A tool that prints each callback and record as a line of JSON.
//   TOOL_CALLBACKS  holds "plain", "emi" or both
//   TOOL_RECORDS    holds "plain", "emi" or "native"; tracing starts with the device
//   TOOL_BUFFER     the bytes in a buffer
//   TOOL_ANSWERS    it prints what ompt_set_callback answers
//   TOOL_MEDDLES    its callbacks use the device and flush the trace
#include "ompt_tool.h"

#include <omp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SAY(event, format, ...) printf("{\"event\":\"" event "\"," format "}\n", __VA_ARGS__)
#define NUMBER(pointer) ((unsigned long)(pointer))

static ompt_function_lookup_t host_lookup, device_lookup;
static ompt_device_t *devices[16];
static size_t buffer_size;
static atomic_ulong last_id = 1UL << 40;
static atomic_int lent, deliverers[16];

static int has(const char *variable, const char *word) {
  const char *value = getenv(variable);
  return value && strstr(value, word);
}

ompt_device_t *tool_device(int number) { return devices[number]; }
ompt_interface_fn_t tool_entry(const char *name) { return device_lookup(name); }
void tool_finalize(void) { ((ompt_finalize_tool_t)host_lookup("ompt_finalize_tool"))(); }

static void meddle(int device) {
  static _Thread_local int is_meddling;
  if (!has("TOOL_MEDDLES", "1") || is_meddling) return;
  is_meddling = 1;
  omp_target_free(omp_target_alloc(1, device), device);
  omp_target_is_present(&device, device);
  ENTRY(flush_trace)(devices[device]);
  is_meddling = 0;
}

static void say_target(const char *form, int kind, int endpoint, int device, uint64_t task,
                       uint64_t target, const void *caller, uint64_t time) {
  SAY("target",
      "\"form\":\"%s\",\"kind\":%d,\"endpoint\":%d,\"device\":%d,\"task\":%lu,\"target\":%lu,"
      "\"caller\":%lu,\"start\":%lu",
      form, kind, endpoint, device, task, target, NUMBER(caller), time);
}

static void say_op(const char *form, int endpoint, uint64_t target, uint64_t start,
                   ompt_record_target_data_op_t op) {
  int is_callback = form[0] != 'r', first_byte = -1;
  if (is_callback && op.optype == ompt_target_data_transfer_to_device)
    first_byte = *(unsigned char *)op.src_addr;
  SAY("op",
      "\"form\":\"%s\",\"endpoint\":%d,\"target\":%lu,\"id\":%lu,\"kind\":%d,\"source\":[%lu,%d],"
      "\"dest\":[%lu,%d],\"bytes\":%zu,\"caller\":%lu,\"start\":%lu,\"end\":%lu,\"first_byte\":%d",
      form, endpoint, target, op.host_op_id, op.optype, NUMBER(op.src_addr), op.src_device_num,
      NUMBER(op.dest_addr), op.dest_device_num, op.bytes, NUMBER(op.codeptr_ra), start, op.end_time,
      first_byte);
}

static void say_map(const char *form, ompt_record_target_map_t map) {
  for (unsigned i = 0; i < map.nitems; i++)
    SAY("map",
        "\"form\":\"%s\",\"target\":%lu,\"host\":%lu,\"copy\":%lu,\"bytes\":%zu,\"flags\":%u", form,
        map.target_id, NUMBER(map.host_addr[i]), NUMBER(map.device_addr[i]), map.bytes[i],
        map.mapping_flags[i]);
}

static void say_submit(const char *form, int endpoint, uint64_t target, uint64_t start,
                       ompt_record_target_kernel_t kernel) {
  SAY("submit",
      "\"form\":\"%s\",\"endpoint\":%d,\"target\":%lu,\"id\":%lu,\"teams\":%u,\"start\":%lu,"
      "\"end\":%lu",
      form, endpoint, target, kernel.host_op_id, kernel.requested_num_teams, start,
      kernel.end_time);
}

static void on_target(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device,
                      ompt_data_t *task, ompt_id_t target, const void *caller) {
  say_target("plain", kind, endpoint, device, NUMBER(task), target, caller, 0);
}

static void on_target_emi(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device,
                          ompt_data_t *task, ompt_data_t *target_task, ompt_data_t *target,
                          const void *caller) {
  if (endpoint == ompt_scope_begin && (target->value || target_task->value)) abort();
  if (endpoint == ompt_scope_begin) target_task->value = target->value = ++last_id;
  say_target("emi", kind, endpoint, device, NUMBER(task), target->value, caller, 0);
  meddle(device);
}

static void on_op(ompt_id_t target, ompt_id_t id, ompt_target_data_op_t kind, void *from,
                  int from_device, void *to, int to_device, size_t bytes, const void *caller) {
  say_op(
      "plain", 0, target, 0,
      (ompt_record_target_data_op_t){id, kind, from, from_device, to, to_device, bytes, 0, caller});
}

static void on_op_emi(ompt_scope_endpoint_t endpoint, ompt_data_t *target_task, ompt_data_t *target,
                      ompt_id_t *id, ompt_target_data_op_t kind, void *from, int from_device,
                      void *to, int to_device, size_t bytes, const void *caller) {
  if ((target_task ? target_task->value : 0) != target->value) abort();
  if (endpoint != ompt_scope_end) *id = ++last_id;
  say_op("emi", endpoint, target->value, 0,
         (ompt_record_target_data_op_t){*id, kind, from, from_device, to, to_device, bytes, 0,
                                        caller});
  if (kind == ompt_target_data_transfer_to_device) meddle(to_device);
}

static void on_map(ompt_id_t target, unsigned count, void **hosts, void **copies, size_t *bytes,
                   unsigned *flags, const void *caller) {
  say_map("plain", (ompt_record_target_map_t){target, count, hosts, copies, bytes, flags, caller});
}

static void on_map_emi(ompt_data_t *target, unsigned count, void **hosts, void **copies,
                       size_t *bytes, unsigned *flags, const void *caller) {
  say_map("emi",
          (ompt_record_target_map_t){target->value, count, hosts, copies, bytes, flags, caller});
}

static void on_submit(ompt_id_t target, ompt_id_t id, unsigned teams) {
  say_submit("plain", 0, target, 0, (ompt_record_target_kernel_t){id, teams, 0, 0});
}

static void on_submit_emi(ompt_scope_endpoint_t endpoint, ompt_data_t *target, ompt_id_t *id,
                          unsigned teams) {
  if (endpoint == ompt_scope_begin) *id = ++last_id;
  say_submit("emi", endpoint, target->value, 0, (ompt_record_target_kernel_t){*id, teams, 0, 0});
}

static void say_record(const ompt_record_ompt_t *r) {
  const char *form = r->type >= ompt_callback_target_emi ? "record emi" : "record plain";
  const ompt_record_target_t *target = &r->record.target;
  if (r->type == ompt_callback_target || r->type == ompt_callback_target_emi)
    say_target(form, target->kind, target->endpoint, target->device_num, target->task_id,
               target->target_id, target->codeptr_ra, r->time);
  else if (r->type == ompt_callback_target_data_op || r->type == ompt_callback_target_data_op_emi)
    say_op(form, 0, r->target_id, r->time, r->record.target_data_op);
  else if (r->type == ompt_callback_target_map || r->type == ompt_callback_target_map_emi)
    say_map(form, r->record.target_map);
  else say_submit(form, 0, r->target_id, r->time, r->record.target_kernel);
}

static void say_native(ompt_buffer_t *buffer, ompt_buffer_cursor_t at) {
  ompt_id_t id;
  ompt_record_abstract_t *r = ENTRY(get_record_abstract)(ENTRY(get_record_native)(buffer, at, &id));
  SAY("native", "\"type\":\"%s\",\"id\":%lu,\"start\":%lu,\"end\":%lu", r->type, id, r->start_time,
      r->end_time);
}

// The buffers are misaligned on purpose.
static void on_request(int device, ompt_buffer_t **buffer, size_t *bytes) {
  *bytes = buffer_size;
  *buffer = buffer_size ? (char *)malloc(buffer_size + 1) + 1 : NULL;
  lent += buffer_size != 0;
  SAY("request", "\"device\":%d", device);
  meddle(device);
}

static void on_complete(int device, ompt_buffer_t *buffer, size_t bytes, ompt_buffer_cursor_t at,
                        int is_owned) {
  if (deliverers[device]++ || !is_owned) abort();
  for (int goes_on = bytes != 0; goes_on;
       goes_on = ENTRY(advance_buffer_cursor)(devices[device], buffer, bytes, at, &at))
    if (ENTRY(get_record_type)(buffer, at) == ompt_record_native) say_native(buffer, at);
    else say_record(ENTRY(get_record_ompt)(buffer, at));
  SAY("complete", "\"device\":%d,\"bytes\":%zu", device, bytes);
  meddle(device);
  free((char *)buffer - 1);
  lent--, deliverers[device]--;
}

int tool_start_trace(int number, size_t size) {
  buffer_size = size;
  return ENTRY(start_trace)(devices[number], on_request, on_complete);
}

static void on_initialize(int device, const char *type, ompt_device_t *handle,
                          ompt_function_lookup_t lookup, const char *documentation) {
  devices[device] = handle;
  device_lookup = lookup;
  SAY("initialize", "\"device\":%d,\"type\":\"%s\",\"processors\":%d", device, type,
      ENTRY(get_device_num_procs)(handle));
  if (has("TOOL_RECORDS", "plain")) ENTRY(set_trace_ompt)(handle, 1, 0);
  for (int type = ompt_callback_target_emi; type <= ompt_callback_target_map_emi; type++)
    ENTRY(set_trace_ompt)(handle, has("TOOL_RECORDS", "emi"), type);
  ENTRY(set_trace_native)(handle, has("TOOL_RECORDS", "native"), 0xff);
  if (getenv("TOOL_BUFFER")) tool_start_trace(device, atol(getenv("TOOL_BUFFER")));
  meddle(device);
}

static void on_finalize(int device) { SAY("finalize", "\"device\":%d", device); }

static void on_load(int device, const char *file, int64_t offset, void *address, size_t bytes,
                    void *on_host, void *on_device, uint64_t id) {
  SAY("load", "\"device\":%d,\"file\":\"%s\",\"offset\":%ld,\"bytes\":%zu,\"id\":%lu", device, file,
      offset, bytes, id);
}

static void on_unload(int device, uint64_t id) {
  SAY("unload", "\"device\":%d,\"id\":%lu", device, id);
}

static int start(ompt_function_lookup_t lookup, int host, ompt_data_t *data) {
  ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
  host_lookup = lookup;
  SAY("start", "\"host\":%d", host);
#define SET(event, callback)                                                                       \
  (has("TOOL_ANSWERS", "1") ? SAY("answer", "\"to\":\"%s\",\"answer\":%d", #event,                 \
                                  set(ompt_callback_##event, (ompt_callback_t)callback))           \
                            : (int)set(ompt_callback_##event, (ompt_callback_t)callback))
  SET(device_initialize, on_initialize), SET(device_finalize, on_finalize);
  SET(device_load, on_load), SET(device_unload, on_unload);
  if (has("TOOL_CALLBACKS", "plain")) {
    SET(target, on_target), SET(target_data_op, on_op);
    SET(target_map, on_map), SET(target_submit, on_submit);
  }
  if (has("TOOL_CALLBACKS", "emi")) {
    SET(target_emi, on_target_emi), SET(target_data_op_emi, on_op_emi);
    SET(target_map_emi, on_map_emi), SET(target_submit_emi, on_submit_emi);
  }
  return 1;
}

static void end(ompt_data_t *data) { SAY("end", "\"lent\":%d", lent); }

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t tool = {start, end, {0}};
  return &tool;
}
