// What Lighter uses of LLVM's libomp. The names are weak: libomp has two sonames, so the runtime
// cannot link to it, and a program that only calls device memory routines may not load it at all.
#ifndef LIGHTER_HOST_LIBOMP_LIBOMP_H
#define LIGHTER_HOST_LIBOMP_LIBOMP_H

#include "host/icv.h"

// A construct's source position, ident_t in LLVM.
typedef struct {
  int32_t reserved, flags, more_reserved, length;
  const char *site;
} lt_ident;

enum { LT_IDENT_KMPC = 0x2, LT_IDENT_DISTRIBUTE = 0x800 };

static inline const char *lt_ident_site(const lt_ident *ident) {
  return ident && ident->site ? ident->site : "";
}

// For calls that no construct stands behind.
extern const lt_ident lt_no_ident;

// An outlined parallel or teams region. Pointer-sized arguments follow the two thread numbers.
typedef void lt_microtask(int32_t *global_thread, int32_t *team_thread, ...);

// The kinds of a dependence, of which `inout` has the first two.
enum { LT_IN = 1, LT_OUT = 2, LT_MUTEXINOUTSET = 4, LT_INOUTSET = 8, LT_ALL_MEMORY = 0x80 };

typedef struct {
  intptr_t address;
  size_t length;
  uint8_t kinds;
} lt_dependence;

static inline bool lt_is_on_all_memory(const lt_dependence *given) {
  return given->kinds == LT_ALL_MEMORY || given->address == -1;
}

typedef struct lt_omp_task lt_omp_task;
typedef int32_t lt_task_routine(int32_t thread, lt_omp_task *task);

// The start of a task. Its private variables follow.
struct lt_omp_task {
  void *shareds;
  lt_task_routine *routine;
  int32_t part;
  lt_task_routine *destructors;
  void *priority;
};

enum {
  LT_TASK_TIED = 1,
  LT_TASK_IS_SERIAL = 4, // it is never queued: whoever makes it ready runs it
  LT_TASK_HAS_DESTRUCTORS = 8,
  LT_TASK_PROXY = 16,
  LT_TASK_DETACHABLE = 64,
};

#define LT_LIBOMP extern __attribute__((weak, visibility("default")))

LT_LIBOMP void *kmp_malloc(size_t);
LT_LIBOMP int32_t __kmpc_global_thread_num(const lt_ident *);
LT_LIBOMP int __kmpc_get_target_offload(void);
LT_LIBOMP int __kmpc_pause_resource(int kind);
enum { LT_SEVERITY_FATAL = 2 };
LT_LIBOMP void __kmpc_error(const lt_ident *, int severity, const char *message);

LT_LIBOMP void __kmpc_fork_call(const lt_ident *, int32_t argument_count, lt_microtask *, ...);
LT_LIBOMP void __kmpc_push_num_threads(const lt_ident *, int32_t thread, int32_t count);
LT_LIBOMP void __kmpc_set_thread_limit(const lt_ident *, int32_t thread, int32_t limit); // 18 on
LT_LIBOMP void __kmpc_push_proc_bind(const lt_ident *, int32_t thread, int32_t policy);
LT_LIBOMP void __kmpc_serialized_parallel(const lt_ident *, int32_t thread);
LT_LIBOMP void __kmpc_end_serialized_parallel(const lt_ident *, int32_t thread);
LT_LIBOMP void __kmpc_barrier(const lt_ident *, int32_t thread);
LT_LIBOMP void __kmpc_ordered(const lt_ident *, int32_t thread);
LT_LIBOMP void __kmpc_end_ordered(const lt_ident *, int32_t thread);

LT_LIBOMP int32_t __kmpc_single(const lt_ident *, int32_t thread);
LT_LIBOMP void __kmpc_end_single(const lt_ident *, int32_t thread);
LT_LIBOMP int32_t __kmpc_master(const lt_ident *, int32_t thread);
LT_LIBOMP void __kmpc_end_master(const lt_ident *, int32_t thread);
LT_LIBOMP int32_t __kmpc_masked(const lt_ident *, int32_t thread, int32_t filter);
LT_LIBOMP void __kmpc_end_masked(const lt_ident *, int32_t thread);

// The suffix of a loop routine's name, the types of its bounds and step, and one that may wrap.
#define LT_FOR_EACH_LOOP_TYPE(X)                                                                   \
  X(4, int32_t, int32_t, uint32_t)                                                                 \
  X(4u, uint32_t, int32_t, uint32_t)                                                               \
  X(8, int64_t, int64_t, uint64_t)                                                                 \
  X(8u, uint64_t, int64_t, uint64_t)

#define LT_DECLARE_DISPATCH(suffix, Index, Step, Unsigned)                                         \
  LT_LIBOMP void __kmpc_dispatch_init_##suffix(const lt_ident *, int32_t thread, int32_t schedule, \
                                               Index lower, Index upper, Step step, Step chunk);   \
  LT_LIBOMP int32_t __kmpc_dispatch_next_##suffix(const lt_ident *, int32_t thread,                \
                                                  int32_t *has_last, Index *lower, Index *upper,   \
                                                  Step *stride);                                   \
  LT_LIBOMP void __kmpc_dispatch_fini_##suffix(const lt_ident *, int32_t thread);
LT_FOR_EACH_LOOP_TYPE(LT_DECLARE_DISPATCH)
LT_LIBOMP void __kmpc_dispatch_deinit(const lt_ident *, int32_t thread); // 19 on

LT_LIBOMP int32_t __kmpc_reduce(const lt_ident *, int32_t, int32_t, size_t, void *,
                                void (*)(void *, void *), void *);
LT_LIBOMP int32_t __kmpc_reduce_nowait(const lt_ident *, int32_t, int32_t, size_t, void *,
                                       void (*)(void *, void *), void *);
LT_LIBOMP void __kmpc_end_reduce(const lt_ident *, int32_t thread, void *lock);
LT_LIBOMP void __kmpc_end_reduce_nowait(const lt_ident *, int32_t thread, void *lock);

LT_LIBOMP lt_omp_task *__kmpc_omp_task_alloc(const lt_ident *, int32_t thread, int32_t flags,
                                             size_t task_size, size_t shareds_size,
                                             lt_task_routine *);
LT_LIBOMP lt_omp_task *__kmpc_omp_target_task_alloc(const lt_ident *, int32_t thread, int32_t flags,
                                                    size_t task_size, size_t shareds_size,
                                                    lt_task_routine *, int64_t device);
LT_LIBOMP int32_t __kmpc_omp_task(const lt_ident *, int32_t thread, lt_omp_task *);
LT_LIBOMP void __kmpc_omp_task_begin_if0(const lt_ident *, int32_t thread, lt_omp_task *);
LT_LIBOMP void __kmpc_omp_task_complete_if0(const lt_ident *, int32_t thread, lt_omp_task *);
LT_LIBOMP void __kmpc_proxy_task_completed(int32_t thread, lt_omp_task *);
LT_LIBOMP void *__kmpc_task_allow_completion_event(const lt_ident *, int thread, lt_omp_task *);
LT_LIBOMP void *__kmpc_task_reduction_get_th_data(int thread, void *group, void *original);
LT_LIBOMP void omp_fulfill_event(void *event);
// From 16 on. It lies inside the thread's current task, and so tells tasks apart.
LT_LIBOMP void **__kmpc_omp_get_target_async_handle_ptr(int32_t thread);
LT_LIBOMP int32_t __kmpc_omp_taskwait(const lt_ident *, int32_t thread);
LT_LIBOMP void __kmpc_taskgroup(const lt_ident *, int32_t thread);
LT_LIBOMP void __kmpc_end_taskgroup(const lt_ident *, int32_t thread);
LT_LIBOMP void __kmpc_omp_taskwait_deps_51(const lt_ident *, int32_t thread, int32_t count,
                                           lt_dependence *, int32_t noalias_count,
                                           lt_dependence *noalias, int32_t is_nowait);
LT_LIBOMP int32_t __kmpc_omp_task_with_deps(const lt_ident *, int32_t thread, lt_omp_task *,
                                            int32_t count, lt_dependence *, int32_t noalias_count,
                                            lt_dependence *noalias);
LT_LIBOMP void __kmpc_omp_wait_deps(const lt_ident *, int32_t thread, int32_t count,
                                    lt_dependence *, int32_t noalias_count, lt_dependence *noalias);

LT_LIBOMP int omp_get_level(void);
LT_LIBOMP int omp_get_active_level(void);
LT_LIBOMP int omp_get_ancestor_thread_num(int level);
LT_LIBOMP int omp_get_team_size(int level);
LT_LIBOMP int omp_get_thread_num(void);
LT_LIBOMP int omp_get_num_threads(void);
LT_LIBOMP int omp_get_num_teams(void);
LT_LIBOMP int omp_get_num_procs(void);
LT_LIBOMP int omp_get_thread_limit(void);
LT_LIBOMP int omp_get_proc_bind(void);
LT_LIBOMP int omp_get_cancellation(void);
LT_LIBOMP int omp_in_final(void);
LT_LIBOMP int omp_in_explicit_task(void); // libomp 16 and later

LT_LIBOMP int omp_get_max_threads(void);
LT_LIBOMP void omp_set_num_threads(int count);
LT_LIBOMP int omp_get_dynamic(void);
LT_LIBOMP void omp_set_dynamic(int dynamic);
LT_LIBOMP int omp_get_max_active_levels(void);
LT_LIBOMP void omp_set_max_active_levels(int levels);
LT_LIBOMP void omp_get_schedule(unsigned *kind, int *chunk);
LT_LIBOMP void omp_set_schedule(unsigned kind, int chunk);
LT_LIBOMP int omp_get_default_device(void);
LT_LIBOMP void omp_set_default_device(int device);
LT_LIBOMP uintptr_t omp_get_default_allocator(void);
LT_LIBOMP void omp_set_default_allocator(uintptr_t allocator);

LT_LIBOMP double omp_get_wtime(void);
LT_LIBOMP void kmp_set_blocktime(int milliseconds);
LT_LIBOMP size_t kmp_get_stacksize_s(void);

static inline bool lt_libomp_is_loaded(void) { return __kmpc_global_thread_num != NULL; }

// Whether this is one of the threads on which libomp runs nowait constructs. Other threads read
// their team while they make tasks for them, so they must never enter a region, even of one thread.
// libomp numbers them from 1, ahead of all but the first thread; in any other team the gap between
// a thread's two numbers differs.
static inline bool lt_libomp_is_helper_thread(void) {
  return omp_get_level() == 1 && __kmpc_global_thread_num(&lt_no_ident) == omp_get_thread_num() + 1;
}

// For a routine that only later versions have. Where libraries have brought two copies of libomp,
// all use the first, and calling the second would abort the process.
bool lt_libomp_has(const void *routine);

// As `adopt` in host.h.
LT_MUST_USE lt_status lt_libomp_adopt(void *library);

// A task's routine that does nothing.
lt_task_routine lt_empty_task;

// Those of the calling task.
void lt_icvs_read(lt_task_icvs *icvs);

// Only those that decide the size of a team; the others are left as they are.
void lt_icvs_read_team_size(lt_task_icvs *icvs);

// Sets those that differ from `current`.
void lt_icvs_change(const lt_task_icvs *current, const lt_task_icvs *wanted);

#endif
