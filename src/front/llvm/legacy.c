// The entry points of clang 14 and earlier, which pass everything as separate arguments.
// The nowait forms have dependence arguments after these, which the task has already waited for.
#include "api/export.h"
#include "front/llvm/construct.h"
#include "runtime/observing.h"

#define MAPS                                                                                       \
  int32_t count, void **bases, void *const *begins, const int64_t *sizes, const int64_t *types
#define NAMED_MAPS MAPS, const char *const *names, lt_mapper *const *mappers
#define CALL(ident, is_deferred, names, mappers)                                                   \
  (LT_NOTE_CALLER(),                                                                               \
   &(lt_llvm_call){                                                                                \
       ident, device, is_deferred, {(size_t)count, bases, begins, sizes, types, names, mappers}})

enum { NO_TEAMS = -1 };

static LT_THREAD_LOCAL uint64_t next_trip_count;

LT_EXPORT void __kmpc_push_target_tripcount(LT_UNUSED int64_t device, uint64_t trip_count) {
  next_trip_count = trip_count;
}

LT_EXPORT void __kmpc_push_target_tripcount_mapper(LT_UNUSED const lt_ident *ident,
                                                   LT_UNUSED int64_t device, uint64_t trip_count) {
  next_trip_count = trip_count;
}

static int launch(const lt_llvm_call *call, const void *region, int32_t teams, int32_t threads) {
  lt_launch request = {.teams = teams, .threads = threads, .trip_count = next_trip_count};
  next_trip_count = 0;
  return lt_llvm_target(call, region, &request);
}

#define TARGET_ENTRY_POINTS(nowait, is_deferred)                                                   \
  LT_EXPORT int __tgt_target##nowait(int64_t device, const void *region, MAPS) {                   \
    return launch(CALL(NULL, is_deferred, NULL, NULL), region, NO_TEAMS, 0);                       \
  }                                                                                                \
  LT_EXPORT int __tgt_target##nowait##_mapper(const lt_ident *ident, int64_t device,               \
                                              const void *region, NAMED_MAPS) {                    \
    return launch(CALL(ident, is_deferred, names, mappers), region, NO_TEAMS, 0);                  \
  }                                                                                                \
  LT_EXPORT int __tgt_target_teams##nowait(int64_t device, const void *region, MAPS,               \
                                           int32_t teams, int32_t threads) {                       \
    return launch(CALL(NULL, is_deferred, NULL, NULL), region, teams, threads);                    \
  }                                                                                                \
  LT_EXPORT int __tgt_target_teams##nowait##_mapper(const lt_ident *ident, int64_t device,         \
                                                    const void *region, NAMED_MAPS, int32_t teams, \
                                                    int32_t threads) {                             \
    return launch(CALL(ident, is_deferred, names, mappers), region, teams, threads);               \
  }
TARGET_ENTRY_POINTS(, false)
TARGET_ENTRY_POINTS(_nowait, true)

#define DATA_ENTRY_POINTS(name, kind)                                                              \
  LT_EXPORT void name(int64_t device, MAPS) { lt_llvm_data(CALL(NULL, false, NULL, NULL), kind); } \
  LT_EXPORT void name##_nowait(int64_t device, MAPS) {                                             \
    lt_llvm_data(CALL(NULL, true, NULL, NULL), kind);                                              \
  }
DATA_ENTRY_POINTS(__tgt_target_data_begin, LT_CONSTRUCT_ENTER)
DATA_ENTRY_POINTS(__tgt_target_data_end, LT_CONSTRUCT_EXIT)
DATA_ENTRY_POINTS(__tgt_target_data_update, LT_CONSTRUCT_UPDATE)
