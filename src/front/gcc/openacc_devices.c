// OpenACC's current device, and the routines that choose and describe devices.
//
// Lighter's devices answer to every kind of accelerator. A program that asks for acc_device_nvidia
// wants memory apart from the host's, and would otherwise stop, or divide by a count of zero.
#include "base/intern.h"
#include "base/log.h"
#include "base/parse.h"
#include "base/settings.h"
#include "front/gcc/construct.h"
#include "front/gcc/export.h"
#include "front/gcc/names.h"
#include "front/gcc/objects.h"
#include "front/gcc/openacc.h"
#include "host/libgomp/order.h"
#include "map/permanent.h"
#include "runtime/allocation.h"
#include "runtime/dispatch.h"
#include "runtime/gate.h"
#include "runtime/pause.h"

#include <unistd.h>

// acc_device_t.
enum { CURRENT = -1, NONE, DEFAULT, HOST, NOT_HOST = 4, NVIDIA, RADEON = 8 };

typedef struct {
  int kind;   // NONE until it is chosen
  int number; // among the accelerators
} choice;

// A thread that has made no choice follows the main one, as its helpers in a parallel region must.
static _Atomic choice of_main_thread;
static LT_THREAD_LOCAL choice own;

void lt_acc_stop(const void *caller, lt_status failure) {
  lt_gcc_call call = {.kind = LT_CONSTRUCT_UPDATE, .is_openacc = true, .caller = caller};
  lt_gcc_find_names(&call);
  lt_stop(call.site, failure);
}

static bool is_accelerator(int kind) {
  return kind == NOT_HOST || kind == NVIDIA || kind == RADEON;
}

// A library that has just been opened may be the first with code for a device.
static int count_accelerators(const void *caller) {
  lt_gcc_objects_catch_up(caller);
  return lt_dispatch_device_count();
}

static int initial_kind(const void *caller) {
  static const struct {
    const char *word;
    int kind;
  } kinds[] = {{"host", HOST},    {"not_host", NOT_HOST}, {"nvidia", NVIDIA},
               {"nvptx", NVIDIA}, {"radeon", RADEON},     {"gcn", RADEON}};
  const char *text = lt_environment("ACC_DEVICE_TYPE");
  if (!text || !*text || lt_parse_word(text, "default"))
    return count_accelerators(caller) ? NOT_HOST : HOST;
  for (size_t i = 0; i < LT_COUNT_OF(kinds); i++)
    if (lt_parse_word(text, kinds[i].word)) return kinds[i].kind;
  lt_stop(NULL, lt_fail("ACC_DEVICE_TYPE is '%s'; use host, not_host, nvidia or radeon", text));
}

static int initial_number(void) {
  const char *text = lt_environment("ACC_DEVICE_NUM");
  uint64_t number = 0;
  if (text && *text && (!lt_parse_count(text, &number) || number > INT_MAX))
    lt_stop(NULL, lt_fail("ACC_DEVICE_NUM is '%s', which is no device's number", text));
  return (int)number;
}

static choice current(const void *caller) {
  if (own.kind) return own;
  choice shared = of_main_thread;
  if (LT_LIKELY(shared.kind)) return shared;
  choice initial = {initial_kind(caller), initial_number()};
  return atomic_compare_exchange_strong(&of_main_thread, &shared, initial) ? initial : shared;
}

// The host or an accelerator; NONE for what is neither.
static int resolve(int kind, const void *caller) {
  if (kind == CURRENT) return current(caller).kind;
  if (kind == DEFAULT) return initial_kind(caller);
  return kind == HOST || is_accelerator(kind) ? kind : NONE;
}

static int count_of(int kind, const void *caller) {
  kind = resolve(kind, caller);
  return is_accelerator(kind) ? count_accelerators(caller) : kind == HOST;
}

static int need_kind(int given, const void *caller) {
  int kind = resolve(given, caller);
  if (!kind) lt_acc_stop(caller, lt_fail("%d is no type of device", given));
  return kind;
}

// OpenMP's number for the host is one past the last device, so that must not get through.
static void need_device(choice wanted, const void *caller) {
  if (wanted.kind == HOST || wanted.number < lt_devices.count) return;
  int count = count_accelerators(caller);
  if (!count) lt_acc_stop(caller, lt_fail("there is no device but acc_device_host"));
  if (wanted.number >= count)
    lt_acc_stop(caller, lt_fail("there is no device %d: the devices are 0 to %d, and "
                                "'--cpu-devices' gives more",
                                wanted.number, count - 1));
}

static void choose(choice wanted, const void *caller) {
  need_device(wanted, caller);
  own = wanted;
  if (gettid() == getpid()) of_main_thread = wanted;
}

int lt_acc_device_number(const void *caller) {
  choice chosen = current(caller);
  need_device(chosen, caller);
  return chosen.kind == HOST ? LT_GCC_HOST : chosen.number;
}

lt_device *lt_acc_enter_device(const void *caller) {
  lt_gcc_call call = {.kind = LT_CONSTRUCT_UPDATE,
                      .is_openacc = true,
                      .device = lt_acc_device_number(caller),
                      .caller = caller};
  lt_gcc_meet(&call);
  lt_caller = caller;
  lt_gate_enter(false);
  return call.device == LT_GCC_HOST ? NULL : lt_dispatch_construct_device(call.device, call.site);
}

static void set_type(int kind, const void *caller) {
  choose((choice){need_kind(kind, caller), current(caller).number}, caller);
}

// With no type, the number is for all of them. A negative one asks for the default.
static void set_number(int number, int given, const void *caller) {
  int kind = need_kind(given == NONE ? CURRENT : given, caller);
  if (kind == HOST && given != NONE) number = current(caller).number;
  choose((choice){kind, number < 0 ? initial_number() : number}, caller);
}

static int get_number(int given, const void *caller) {
  return need_kind(given, caller) == HOST ? 0 : current(caller).number;
}

static void initialize(int kind, const void *caller) {
  set_type(kind, caller);
  lt_acc_enter_device(caller);
  lt_gate_leave();
}

static void shut_down(int kind, const void *caller) {
  if (need_kind(kind, caller) == HOST) return;
  for (int device = 0; device < lt_devices.count; device++) lt_gomp_order_wait_all(device, NULL);
  if (!lt_pause_devices(0, lt_devices.count - 1, true))
    lt_acc_stop(caller, lt_fail("acc_shutdown is called while another thread uses a device"));
}

// Kernels have an answer of their own.
static int is_on(int kind, LT_UNUSED const void *caller) { return kind == HOST || kind == NONE; }

#define OF_KIND(name, result, pass, routine)                                                       \
  LT_GCC_ENTRY(result, name)(int kind) { pass routine(kind, LT_GCC_CALLER); }                      \
  LT_GCC_ENTRY(result, name##_h_)(const int32_t *kind) { pass routine(*kind, LT_GCC_CALLER); }
OF_KIND(acc_get_num_devices, int, return, count_of)
OF_KIND(acc_get_device_num, int, return, get_number)
OF_KIND(acc_on_device, int, return, is_on)
OF_KIND(acc_set_device_type, void, , set_type)
OF_KIND(acc_init, void, , initialize)
OF_KIND(acc_shutdown, void, , shut_down)

LT_GCC_ENTRY(int, acc_get_device_type)(void) { return current(LT_GCC_CALLER).kind; }
LT_GCC_ENTRY(int, acc_get_device_type_h_)(void) { return current(LT_GCC_CALLER).kind; }

LT_GCC_ENTRY(void, acc_set_device_num)(int number, int kind) {
  set_number(number, kind, LT_GCC_CALLER);
}

LT_GCC_ENTRY(void, acc_set_device_num_h_)(const int32_t *number, const int32_t *kind) {
  set_number(*number, *kind, LT_GCC_CALLER);
}

// acc_device_property_t.
enum { MEMORY = 1, FREE_MEMORY, NAME = 0x10001, VENDOR, DRIVER };

// False if there is no such device.
static bool describe(int number, int kind, const void *caller, lt_device_info *info, size_t *used) {
  if (kind == CURRENT) number = get_number(kind, caller);
  if (number < 0 || number >= count_of(kind, caller)) return false;
  *info = (lt_device_info){.name = "host"};
  *used = 0;
  if (resolve(kind, caller) == HOST) return true;
  lt_device *opened = lt_devices.slots[number].opened;
  lt_devices.slots[number].backend->describe(lt_devices.slots[number].index, info);
  if (opened) *used = lt_map_total_bytes(&opened->table) + lt_allocation_total_bytes(opened);
  return true;
}

static size_t get_size(int number, int kind, int property, const void *caller) {
  lt_device_info info;
  size_t used;
  if (!describe(number, kind, caller, &info, &used)) return 0;
  if (property == FREE_MEMORY) return info.memory_bytes - LT_MIN(used, info.memory_bytes);
  return property == MEMORY ? info.memory_bytes : 0;
}

static const char *get_text(int number, int kind, int property, const void *caller) {
  lt_device_info info;
  size_t used;
  if (!describe(number, kind, caller, &info, &used)) return NULL;
  if (property == NAME) return lt_intern(info.name);
  return property == VENDOR ? "Lighter" : property == DRIVER ? "Lighter " LIGHTER_VERSION : NULL;
}

LT_GCC_ENTRY(size_t, acc_get_property)(int number, int kind, int property) {
  return get_size(number, kind, property, LT_GCC_CALLER);
}

LT_GCC_ENTRY(size_t, acc_get_property_h_)(int number, int kind, int property) {
  return get_size(number, kind, property, LT_GCC_CALLER);
}

LT_GCC_ENTRY(const char *, acc_get_property_string)(int number, int kind, int property) {
  return get_text(number, kind, property, LT_GCC_CALLER);
}

LT_GCC_ENTRY(void, acc_get_property_string_h_)(int number, int kind, int property, char *padded,
                                               size_t length) {
  const char *text = get_text(number, kind, property, LT_GCC_CALLER);
  memset(padded, ' ', length);
  if (text) memcpy(padded, text, strnlen(text, length));
}

// No device is CUDA's, and libgomp gives these answers for such a one.
LT_GCC_ENTRY(void *, acc_get_current_cuda_device)(void) { return NULL; }
LT_GCC_ENTRY(void *, acc_get_current_cuda_context)(void) { return NULL; }
LT_GCC_ENTRY(void *, acc_get_cuda_stream)(LT_UNUSED int queue) { return NULL; }
LT_GCC_ENTRY(int, acc_set_cuda_stream)(LT_UNUSED int queue, LT_UNUSED void *stream) { return -1; }

LT_GCC_ENTRY(void, acc_prof_register)(void) {
  static const char topic;
  lt_log_warning(
      NULL, &topic,
      lt_fail("callbacks from acc_prof_register are never called; use 'lighter profile'"));
}

LT_GCC_ENTRY(void, acc_prof_unregister)(void) {}

// OpenACC defines no routine that this could find.
LT_GCC_ENTRY(void *, acc_prof_lookup)(LT_UNUSED const char *name) { return NULL; }
