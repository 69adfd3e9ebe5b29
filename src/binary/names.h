// The kernels and globals of an image, or of a host's table of entries.
#ifndef LIGHTER_BINARY_NAMES_H
#define LIGHTER_BINARY_NAMES_H

#include "base/vector.h"
#include "binary/budget.h"
#include "image/entries.h"

#define LT_KERNEL_PREFIX "__omp_offloading_"
#define LT_CELL_SUFFIX "_decl_tgt_ref_ptr"

// The symbol of an entry is one of these and then its name.
#define LT_ENTRY_PREFIX ".offloading.entry."
#define LT_OLD_ENTRY_PREFIX ".omp_offloading.entry." // up to clang 18

// A GPU's image has no table, so its symbols are the only evidence of what the host registers.
typedef enum { LT_NAME_PRIVATE, LT_NAME_MAY_BE_ENTRY, LT_NAME_IS_ENTRY } lt_name_evidence;

typedef struct {
  char *text;
  uint64_t size;  // 0 for code
  uint32_t flags; // of its entry, as far as they are known
  lt_name_evidence evidence;
  uint64_t address;  // that its entry gives, or 0
  bool has_namesake; // another entry has this name and another address
} lt_name;

typedef struct {
  LT_VECTOR(lt_name) list;
  bool is_known; // not so for bitcode, say
} lt_names;

// The list gets a copy of `text`, in place of that of `name`.
LT_MUST_USE lt_status lt_names_add(lt_names *names, lt_bytes text, lt_name name, lt_budget *budget);

// Sorts the list, keeps the best evidence for each name, and marks it as known.
void lt_names_settle(lt_names *names);

// In a settled list. Null if it is absent.
const lt_name *lt_names_find(const lt_names *names, const char *text);

void lt_names_free(lt_names *names);

static inline lt_bytes lt_bytes_of_text(const char *text) {
  return (lt_bytes){(const unsigned char *)text, strlen(text)};
}

static inline bool lt_text_starts_with(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

// Device code that clang 14 to 17 run to construct or destroy a global.
static inline bool lt_name_is_routine(const lt_name *name) {
  return name->flags & (LT_OFFLOAD_CONSTRUCTOR | LT_OFFLOAD_DESTRUCTOR);
}

static inline bool lt_name_is_kernel(const lt_name *name) {
  return !name->size && !lt_name_is_routine(name);
}

#endif
