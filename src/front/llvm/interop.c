// The interop construct, and the routines that read its objects.
#include "api/export.h"
#include "host/libomp/nowait/nowait.h"
#include "runtime/dispatch.h"
#include "runtime/gate.h"

typedef struct interop interop;

typedef struct {
  void (*call)(interop *, void *);
  void *argument;
} completion;

struct interop {
  int device;
  const lt_backend *backend;
  lt_foreign_handles handles;
  LT_VECTOR(completion) completions;
};

// omp_interop_rc_t
enum {
  NO_VALUE = 1,
  SUCCESS = 0,
  EMPTY = -1,
  OUT_OF_RANGE = -2,
  IS_INTEGER = -3,
  IS_POINTER = -4,
  IS_STRING = -5,
  OTHER = -6,
};

// omp_interop_property_t, negated.
enum {
  RUNTIME_ID = 1,
  RUNTIME_NAME,
  VENDOR,
  VENDOR_NAME,
  DEVICE_NUMBER,
  PLATFORM,
  DEVICE,
  CONTEXT,
  QUEUE
};

static const struct {
  const char *name, *type_name;
  int type;
} properties[] = {
    [RUNTIME_ID] = {"fr_id", "omp_interop_fr_t", IS_INTEGER},
    [RUNTIME_NAME] = {"fr_name", "const char *", IS_STRING},
    [VENDOR] = {"vendor", "int", IS_INTEGER},
    [VENDOR_NAME] = {"vendor_name", "const char *", IS_STRING},
    [DEVICE_NUMBER] = {"device_num", "int", IS_INTEGER},
    [PLATFORM] = {"platform", "void *", IS_POINTER},
    [DEVICE] = {"device", "void *", IS_POINTER},
    [CONTEXT] = {"device_context", "void *", IS_POINTER},
    [QUEUE] = {"targetsync", "void *", IS_POINTER},
};

static interop *create(const lt_ident *ident, int64_t number) {
  const char *site = lt_ident_site(ident);
  lt_gate_enter(false);
  lt_device *device = lt_dispatch_construct_device(number, site);
  interop *created = device ? calloc(1, sizeof *created) : NULL;
  if (device && !created) lt_stop(site, lt_out_of_memory());
  if (created) {
    created->device = device->number;
    created->backend = device->backend;
    lt_status status = device->backend->foreign_handles(device->handle, &created->handles);
    if (status) lt_stop(site, lt_status_wrap(status, "cannot make the interop object"));
  }
  lt_gate_leave();
  return created;
}

static void complete(const lt_ident *ident, interop *object, bool ends) {
  if (!object) return;
  lt_status status =
      object->backend->foreign_wait ? object->backend->foreign_wait(&object->handles, ends) : LT_OK;
  if (status)
    lt_stop(lt_ident_site(ident), lt_status_wrap(status, "the interop object's work failed"));
  // By index, since a callback may add another.
  for (size_t i = 0; i < object->completions.count; i++)
    object->completions.at[i].call(object, object->completions.at[i].argument);
  LT_VECTOR_FREE(object->completions);
}

// Each action waits for its dependences where it stands, which nowait permits too.
LT_EXPORT void __tgt_interop_init(const lt_ident *ident, int32_t thread, interop **object,
                                  LT_UNUSED int32_t type, int32_t device, int32_t count,
                                  lt_dependence *dependences, LT_UNUSED int32_t nowait) {
  lt_nowait_wait_for(ident, thread, count, dependences);
  *object = create(ident, device);
}

LT_EXPORT void __tgt_interop_use(const lt_ident *ident, int32_t thread, interop **object,
                                 LT_UNUSED int32_t device, int32_t count,
                                 lt_dependence *dependences, LT_UNUSED int32_t nowait) {
  lt_nowait_wait_for(ident, thread, count, dependences);
  complete(ident, *object, false);
}

LT_EXPORT void __tgt_interop_destroy(const lt_ident *ident, int32_t thread, interop **object,
                                     LT_UNUSED int32_t device, int32_t count,
                                     lt_dependence *dependences, LT_UNUSED int32_t nowait) {
  lt_nowait_wait_for(ident, thread, count, dependences);
  complete(ident, *object, true);
  free(*object);
  *object = NULL;
}

// The same three actions, in the form that LLVM 22's library added for OpenMP 6.0.
typedef struct {
  uint32_t version, flags;
  int32_t thread;
} action_context;

typedef struct {
  int32_t count, noalias_count;
  lt_dependence *list, *noalias_list;
} dependence_lists;

static void wait_for_lists(const lt_ident *ident, const action_context *context,
                           const dependence_lists *lists) {
  if (!lists) return;
  lt_nowait_wait_for(ident, context->thread, lists->count, lists->list);
  lt_nowait_wait_for(ident, context->thread, lists->noalias_count, lists->noalias_list);
}

LT_EXPORT interop *__tgt_interop_get(const lt_ident *ident, LT_UNUSED int32_t type, int64_t device,
                                     LT_UNUSED int32_t preference_count,
                                     LT_UNUSED const void *preferences,
                                     const action_context *context, const dependence_lists *lists) {
  wait_for_lists(ident, context, lists);
  return create(ident, device);
}

LT_EXPORT int __tgt_interop_use60(const lt_ident *ident, interop *object,
                                  const action_context *context, const dependence_lists *lists) {
  wait_for_lists(ident, context, lists);
  complete(ident, object, false);
  return object ? SUCCESS : EMPTY;
}

LT_EXPORT int __tgt_interop_release(const lt_ident *ident, interop *object,
                                    const action_context *context, const dependence_lists *lists) {
  int result = object ? SUCCESS : EMPTY;
  wait_for_lists(ident, context, lists);
  complete(ident, object, true);
  free(object);
  return result;
}

// The callback runs at the object's next use or at its destruction.
LT_EXPORT int ompx_interop_add_completion_callback(interop *object, void (*call)(interop *, void *),
                                                   void *argument) {
  if (!object || !call || !LT_VECTOR_RESERVE(object->completions, 1)) return OTHER;
  LT_VECTOR_NEXT(object->completions) = (completion){call, argument};
  return SUCCESS;
}

static bool is_property(int property) { return property <= -RUNTIME_ID && property >= -QUEUE; }

static intptr_t value_of(const interop *object, int property) {
  const lt_foreign_handles *handles = &object->handles;
  switch (-property) {
  case RUNTIME_ID: return handles->runtime_id;
  case RUNTIME_NAME: return (intptr_t)handles->runtime_name;
  case VENDOR: return handles->vendor_id;
  case VENDOR_NAME: return (intptr_t)handles->vendor_name;
  case DEVICE_NUMBER: return object->device;
  case PLATFORM: return (intptr_t)handles->platform;
  case DEVICE: return (intptr_t)handles->device;
  case CONTEXT: return (intptr_t)handles->context;
  default: return (intptr_t)handles->queue;
  }
}

static int check_request(const interop *object, int property, int type) {
  if (!object) return EMPTY;
  if (!is_property(property)) return OUT_OF_RANGE;
  if (properties[-property].type != type) return properties[-property].type;
  return type == IS_INTEGER || value_of(object, property) ? SUCCESS : NO_VALUE;
}

static intptr_t read_property(const interop *object, int property, int type, int *result) {
  int checked = check_request(object, property, type);
  if (result) *result = checked;
  return checked == SUCCESS ? value_of(object, property) : 0;
}

LT_EXPORT intptr_t omp_get_interop_int(const interop *object, int property, int *result) {
  return read_property(object, property, IS_INTEGER, result);
}

LT_EXPORT void *omp_get_interop_ptr(const interop *object, int property, int *result) {
  return (void *)read_property(object, property, IS_POINTER, result);
}

LT_EXPORT const char *omp_get_interop_str(const interop *object, int property, int *result) {
  return (const char *)read_property(object, property, IS_STRING, result);
}

LT_EXPORT const char *omp_get_interop_name(LT_UNUSED const interop *object, int property) {
  return is_property(property) ? properties[-property].name : NULL;
}

LT_EXPORT const char *omp_get_interop_type_desc(const interop *object, int property) {
  return object && is_property(property) ? properties[-property].type_name : NULL;
}

// Counts the properties beyond OpenMP's own.
LT_EXPORT int omp_get_num_interop_properties(LT_UNUSED const interop *object) { return 0; }

LT_EXPORT const char *omp_get_interop_rc_desc(LT_UNUSED const interop *object, int result) {
  static const char *const descriptions[] = {
      "the property has no value",  "success",
      "the interop object is none", "there is no such property",
      "the property is an integer", "the property is a pointer",
      "the property is a string",   "another error occurred"};
  return result <= NO_VALUE && result >= OTHER ? descriptions[NO_VALUE - result] : NULL;
}

// The name that libomp looks up for the routine above.
LT_EXPORT const char *omp_get_interop_rec_desc(const interop *object, int result) {
  return omp_get_interop_rc_desc(object, result);
}
