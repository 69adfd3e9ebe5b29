#include "host/libgomp/kernels/imports.h"

#include "base/flush.h"
#include "base/log.h"
#include "host/libgomp/kernels/teams.h"

#include <dlfcn.h>

#define HERE lt_gomp_here

static int is_initial_device(void) { return false; }
static int device_number(void) { return HERE.device->place.number; }
static int device_count(void) { return *HERE.device->place.device_count; }
static int team_count(void) { return HERE.team_count; }
static int team_number(void) { return HERE.team; }
static int thread_limit(void) { return HERE.thread_limit; }
static int most_teams(void) { return HERE.device->teams; }
static int teams_thread_limit(void) { return HERE.device->teams_thread_limit; }

static void set_teams(int count) {
  if (count > 0) HERE.device->teams = count;
}

static void set_teams_thread_limit(int limit) {
  if (limit > 0) HERE.device->teams_thread_limit = limit;
}

static int most_threads(void) { return LT_MIN(lt_libgomp.omp_get_max_threads(), thread_limit()); }
static int level(void) { return lt_libgomp.omp_get_level() - HERE.hidden_levels; }
static int active_level(void) { return lt_libgomp.omp_get_active_level() - HERE.is_league_active; }
static int is_in_parallel(void) { return active_level() > 0; }

static int thread_number(void) {
  return HERE.thread_limit == 1 ? 0 : lt_libgomp.omp_get_thread_num();
}

static int thread_count(void) {
  return HERE.thread_limit == 1 ? 1 : lt_libgomp.omp_get_num_threads();
}

static int ancestor(int at) {
  if (at <= 0) return at ? -1 : 0;
  return lt_libgomp.omp_get_ancestor_thread_num(LT_MIN(at, INT_MAX - 2) + HERE.hidden_levels);
}

static int team_size(int at) {
  if (at <= 0) return at ? -1 : 1;
  return lt_libgomp.omp_get_team_size(LT_MIN(at, INT_MAX - 2) + HERE.hidden_levels);
}

// The device is of the kind acc_device_not_host alone.
static int is_on_device(int kind) {
  enum { NOT_HOST = 4 };
  return kind == NOT_HOST;
}

#define BY_REFERENCE(name, result, pass)                                                           \
  static result name##_(const int32_t *value) { pass name(*value); }                               \
  static result name##_8_(const int64_t *value) {                                                  \
    pass name((int)LT_MAX(LT_MIN(*value, INT_MAX), INT_MIN));                                      \
  }
BY_REFERENCE(set_teams, void, )
BY_REFERENCE(set_teams_thread_limit, void, )
BY_REFERENCE(ancestor, int, return)
BY_REFERENCE(team_size, int, return)

static int is_on_device_(const int32_t *kind) { return is_on_device(*kind); }

static void refuse_nested_target(void) {
  lt_log_error(NULL, "a kernel has met a target construct; Lighter has no reverse offload, so move "
                     "that construct out of the region");
  lt_follow_exit(EXIT_FAILURE);
}

#define DEFINE_FORK(name)                                                                          \
  static void *_Atomic real_##name;                                                                \
  static uintptr_t fork_##name(lt_gomp_region *body, void *data, unsigned threads, uintptr_t a,    \
                               uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e) {               \
    return lt_gomp_parallel((lt_gomp_fork *)real_##name,                                           \
                            strcmp(#name, "GOMP_parallel_reductions") == 0, body, data, threads,   \
                            (uintptr_t[]){a, b, c, d, e});                                         \
  }
LT_LIBGOMP_FORKS(DEFINE_FORK)

typedef struct {
  const char *name;
  void *routine;
  void *_Atomic *real; // for a fork
} replacement;

// clang-format off
#define QUERY(name, routine) {name, (void *)(routine), NULL}, {name "_", (void *)(routine), NULL}
#define WITH_VALUE(name, routine) {name, (void *)(routine), NULL}, {name "_", (void *)routine##_, NULL}, {name "_8_", (void *)routine##_8_, NULL}
#define LIST_FORK(name) {#name, (void *)fork_##name, &real_##name},

static const replacement replacements[] = {
    LT_LIBGOMP_FORKS(LIST_FORK)
    {"GOMP_teams4", (void *)lt_gomp_teams, NULL},
    {"GOMP_target_ext", (void *)refuse_nested_target, NULL},
    {"acc_on_device", (void *)is_on_device, NULL},
    {"acc_on_device_h_", (void *)is_on_device_, NULL},
    QUERY("omp_is_initial_device", is_initial_device),
    QUERY("omp_get_device_num", device_number),
    QUERY("omp_get_num_devices", device_count),
    QUERY("omp_get_initial_device", device_count),
    QUERY("omp_get_num_teams", team_count),
    QUERY("omp_get_team_num", team_number),
    QUERY("omp_get_thread_limit", thread_limit),
    QUERY("omp_get_max_teams", most_teams),
    QUERY("omp_get_teams_thread_limit", teams_thread_limit),
    QUERY("omp_get_max_threads", most_threads),
    QUERY("omp_get_level", level),
    QUERY("omp_get_active_level", active_level),
    QUERY("omp_in_parallel", is_in_parallel),
    QUERY("omp_get_thread_num", thread_number),
    QUERY("omp_get_num_threads", thread_count),
    WITH_VALUE("omp_set_num_teams", set_teams),
    WITH_VALUE("omp_set_teams_thread_limit", set_teams_thread_limit),
    WITH_VALUE("omp_get_ancestor_thread_num", ancestor),
    WITH_VALUE("omp_get_team_size", team_size),
};
// clang-format on

typedef struct {
  const lt_object *object;
  unsigned needs;
} binding;

// The program's copy of a system library's variable, such as std::cout, is the one that has been
// constructed.
static void fill_copy(const lt_symbol_use *use, const lt_object *object) {
  const void *live = use->is_system ? dlsym(RTLD_DEFAULT, use->name) : NULL;
  if (live) memcpy((void *)(object->bias + use->relocation.r_offset), live, use->symbol.st_size);
}

static bool leaves_state_in_region(const char *routine) {
  static const char *const prefixes[] = {"GOMP_taskloop",      "GOMP_cancel",
                                         "omp_set_schedule",   "omp_set_dynamic",
                                         "omp_set_max_active", "omp_set_default_allocator"};
  for (size_t i = 0; i < LT_COUNT_OF(prefixes); i++)
    if (strncmp(routine, prefixes[i], strlen(prefixes[i])) == 0) return true;
  return strcmp(routine, "GOMP_task") == 0;
}

static void bind_use(const lt_symbol_use *use, void *argument) {
  binding *state = argument;
  if (ELF64_R_TYPE(use->relocation.r_info) == R_X86_64_COPY) fill_copy(use, state->object);
  if (use->symbol.st_shndx != SHN_UNDEF || !strchr("Goa", *use->name)) return;
  if (leaves_state_in_region(use->name)) lt_gomp_needs_fresh_regions = true;
  for (size_t i = 0; i < LT_COUNT_OF(replacements); i++) {
    const replacement *found = &replacements[i];
    if (strcmp(found->name, use->name) != 0) continue;
    if (found->real) *found->real = dlsym(lt_libgomp.handle, found->name);
    if (found->real) state->needs |= LT_CPU_FORKS;
    memcpy((void *)(state->object->bias + use->relocation.r_offset), (const void *)&found->routine,
           sizeof found->routine);
  }
}

// A failure to find libgomp is met again by a launch.
unsigned lt_gomp_imports_bind(const lt_shared_object *shared, const lt_object *object) {
  binding state = {object, 0};
  lt_status_free(lt_libgomp_find());
  lt_shared_object_uses(shared, bind_use, &state);
  dlerror();
  return state.needs;
}
