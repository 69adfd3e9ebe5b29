// The calls with which each executable and shared library hands over its device code.
#include "abi/dispatch.h"
#include "abi/export.h"
#include "base/usage.h"
#include "runtime/gate.h"

#include <string.h>

typedef struct {
  const char *begin, *end;
} byte_range;

typedef struct {
  byte_range bytes, entries;
} image_record;

typedef struct {
  int32_t image_count;
  const image_record *images;
  byte_range entries;
} descriptor;

// From clang 20 on.
typedef struct {
  uint64_t zero;
  uint16_t version, producer;
  uint32_t flags;
  uintptr_t host;
  const char *name;
  uint64_t size, data;
  const void *auxiliary;
} entry;

typedef struct {
  uintptr_t host;
  const char *name;
  uint64_t size;
  uint32_t flags, data;
} old_entry;

enum { ENTRY_VERSION = 1, PRODUCER_OPENMP = 1 };

enum {
  ENTRY_LINK = 0x1,
  ENTRY_CONSTRUCTOR = 0x2,
  ENTRY_DESTRUCTOR = 0x4,
  ENTRY_INDIRECT = 0x8,
  ENTRY_REQUIRES = 0x10,
  ENTRY_VTABLE = 0x20,
};

// An old entry starts with a host address, which is null only for `requires`; its name follows.
static bool has_new_layout(const char *entries, size_t size) {
  entry first;
  if (size < sizeof first || size % sizeof first) return false;
  memcpy(&first, entries, sizeof first);
  return first.zero == 0 && first.version == ENTRY_VERSION;
}

static entry read_entry(const char *at, bool is_new) {
  entry read;
  old_entry old;
  if (is_new) return *(entry *)memcpy(&read, at, sizeof read);
  memcpy(&old, at, sizeof old);
  return (entry){.producer = PRODUCER_OPENMP,
                 .flags = old.flags,
                 .host = old.host,
                 .name = old.name,
                 .size = old.size,
                 .data = old.data};
}

static lt_symbol_kind kind_of(const entry *given) {
  static const char cell_suffix[] = "_decl_tgt_ref_ptr";
  size_t length = strlen(given->name), suffix_length = sizeof cell_suffix - 1;
  if (given->flags & ENTRY_INDIRECT) return LT_SYMBOL_FUNCTION;
  if (given->flags & ENTRY_LINK) return LT_SYMBOL_LINK;
  if (given->size == 0) return LT_SYMBOL_KERNEL;
  bool is_cell = given->size == sizeof(void *) && length > suffix_length &&
                 strcmp(given->name + length - suffix_length, cell_suffix) == 0;
  return is_cell ? LT_SYMBOL_REFERENCE : LT_SYMBOL_VARIABLE;
}

static lt_status add_entry(lt_library *library, const entry *given) {
  // A CPU kernel calls virtual functions through the object's own table, with no look-up.
  if (given->producer != PRODUCER_OPENMP || (given->flags & ENTRY_VTABLE)) return LT_OK;
  if (given->flags & ENTRY_REQUIRES) {
    library->requirements |= given->data;
    return LT_OK;
  }
  if (given->flags & (ENTRY_CONSTRUCTOR | ENTRY_DESTRUCTOR))
    return lt_fail("it has device constructors in the form of clang 17 and earlier");
  if (!given->name || !given->host || given->host > PTRDIFF_MAX)
    return lt_fail("its table of entries is damaged");
  lt_symbol symbol = {kind_of(given), given->host, given->size, given->name, 0};
  if (symbol.kind == LT_SYMBOL_LINK || symbol.kind == LT_SYMBOL_REFERENCE)
    memcpy(&symbol.host_value, (const void *)symbol.host, sizeof symbol.host_value);
  return lt_library_add_symbol(library, symbol);
}

static size_t size_of(byte_range range) {
  return range.begin && range.end > range.begin ? (size_t)(range.end - range.begin) : 0;
}

static lt_status read_descriptor(const descriptor *given, lt_library *library) {
  size_t size = size_of(given->entries);
  bool is_new = has_new_layout(given->entries.begin, size);
  size_t step = is_new ? sizeof(entry) : sizeof(old_entry);
  if (size % step || given->image_count < 0 || (given->image_count && !given->images))
    return lt_fail("its descriptor is damaged");
  for (size_t at = 0; at < size; at += step) {
    entry read = read_entry(given->entries.begin + at, is_new);
    LT_TRY(add_entry(library, &read));
  }
  for (int32_t i = 0; i < given->image_count; i++)
    LT_TRY(lt_library_add_image(library, given->images[i].bytes.begin,
                                size_of(given->images[i].bytes)));
  return LT_OK;
}

LT_EXPORT void __tgt_register_lib(const descriptor *given) {
  if (!given) return;
  lt_usage_report();
  lt_library *library = lt_library_create(given);
  lt_status status = library ? read_descriptor(given, library) : lt_out_of_memory();
  if (!status) status = lt_code_register(library);
  if (status)
    lt_abi_stop(NULL, lt_status_wrap(status, "cannot register the program's device code"));
}

LT_EXPORT void __tgt_unregister_lib(const descriptor *given) { lt_code_unregister(given); }

LT_EXPORT void __tgt_register_requires(int64_t requirements) {
  lt_code_require((uint64_t)requirements);
}

LT_EXPORT void __tgt_init_all_rtls(void) {
  lt_gate_enter(false);
  for (int number = 0; number < lt_abi_device_count(); number++)
    lt_abi_construct_device(number, NULL);
  lt_gate_leave();
}

// The runtime starts on first use and lasts as long as the process, so these have nothing to do.
LT_EXPORT void __tgt_rtl_init(void) {}
LT_EXPORT void __tgt_rtl_deinit(void) {}
