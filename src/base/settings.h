// Every setting of Lighter, as one table that the runtime, the flags and the help text share.
#ifndef LIGHTER_BASE_SETTINGS_H
#define LIGHTER_BASE_SETTINGS_H

#include "base/status.h"

typedef enum {
  LT_SETTING_DEVICES,
  LT_SETTING_CPU_DEVICES,
  LT_SETTING_ZERO_COPY,
  LT_SETTING_ISOLATED,
  LT_SETTING_BIND,
  LT_SETTING_CLUSTER,
  LT_SETTING_CLUSTER_TIMEOUT,
  LT_SETTING_MPI,
  LT_SETTING_POOL_LIMIT,
  LT_SETTING_COPY_THREADS,
  LT_SETTING_KEEP_IMAGES,
  LT_SETTING_PREFER_BITCODE,
  LT_SETTING_JIT_LLVM,
  LT_SETTING_JIT_CACHE,
  LT_SETTING_JIT_VARIANTS,
  LT_SETTING_JIT_INEXACT,
  LT_SETTING_JIT_VERBOSE,
  LT_SETTING_JIT_LEVEL,
  LT_SETTING_JIT_SKIP,
  LT_SETTING_ATTACH_ALWAYS,
  LT_SETTING_APU_MAPS,
  LT_SETTING_STACK_SIZE,
  LT_SETTING_HEAP_SIZE,
  LT_SETTING_TEAM_MEMORY,
  LT_SETTING_DEVICE_DEBUG,
  LT_SETTING_POOL_THRESHOLD,
  LT_SETTING_LEAST_LOOP_THREADS,
  LT_SETTING_REUSE_TEAMS,
  LT_SETTING_COUNT,
} lt_setting_id;

typedef enum {
  LT_VALUE_COUNT,
  LT_VALUE_SIZE,
  LT_VALUE_SWITCH,
  LT_VALUE_KINDS,
  LT_VALUE_MPI,
  LT_VALUE_PATH // 0 for "auto"; otherwise its user reads the variable
} lt_value_kind;

typedef enum { LT_MPI_AUTO, LT_MPI_OPEN_MPI, LT_MPI_MPICH, LT_MPI_FAMILIES } lt_mpi_family;
extern const char *const lt_mpi_family_words[LT_MPI_FAMILIES];

enum { LT_KIND_CUDA = 1, LT_KIND_HSA = 2, LT_KIND_CPU = 4 };

// The LT_KIND_ bits that one word of LIGHTER_DEVICES stands for.
uint64_t lt_kinds_named(const char *word);

typedef struct {
  const char *variable;
  const char *flag; // null for a variable that LLVM defined
  lt_value_kind kind;
  uint64_t least, most;
  const char *preset;
  const char *help;
} lt_setting;

extern const lt_setting lt_settings[LT_SETTING_COUNT];

// The failure says what was expected, without naming the variable or flag.
LT_MUST_USE lt_status lt_setting_parse(const lt_setting *setting, const char *text,
                                       uint64_t *value);

// Reads the environment. A setting with a bad value keeps its default; the first is reported.
LT_MUST_USE lt_status lt_settings_load(void);

// Warns of LIGHTER_ variables that are no settings. The command tells its children not to repeat
// that.
void lt_settings_warn_of_strays(bool tells_children);

// Before lt_settings_load: the program can only have isolated CPU devices, whatever is set.
void lt_settings_require_isolation(void);

// What the environment says of it, at any time. A bad value counts as the default.
uint64_t lt_setting_peek(lt_setting_id id);

// Only after lt_settings_load.
uint64_t lt_setting_value(lt_setting_id id);

// Whether the settings offer devices of a back end's kind.
bool lt_setting_allows_kind(const char *kind);

// Any variable of the environment; null if it is unset or blank.
const char *lt_environment(const char *variable);

#endif
