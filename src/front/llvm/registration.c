// The calls with which each executable and shared library hands over its device code.
#include "api/export.h"
#include "backend/host_calls.h"
#include "base/usage.h"
#include "front/llvm/output.h"
#include "host/libomp/nowait/nowait.h"
#include "image/entries.h"
#include "runtime/checking.h"
#include "runtime/dispatch.h"
#include "runtime/driver.h"
#include "runtime/gate.h"

#include <dlfcn.h>
#include <string.h>

typedef struct {
  const unsigned char *begin, *end;
} byte_range;

typedef struct {
  byte_range bytes, entries;
} image_record;

typedef struct {
  int32_t image_count;
  const image_record *images;
  byte_range entries;
} descriptor;

static lt_symbol_kind kind_of(const lt_offload_entry *entry) {
  if (entry->flags & LT_OFFLOAD_VTABLE) return LT_SYMBOL_VTABLE;
  if (entry->flags & LT_OFFLOAD_CONSTRUCTOR) return LT_SYMBOL_CONSTRUCTOR;
  if (entry->flags & LT_OFFLOAD_DESTRUCTOR) return LT_SYMBOL_DESTRUCTOR;
  if (entry->flags & LT_OFFLOAD_INDIRECT) return LT_SYMBOL_FUNCTION;
  if (entry->flags & LT_OFFLOAD_LINK) return LT_SYMBOL_LINK;
  if (entry->size == 0) return LT_SYMBOL_KERNEL;
  return entry->size == sizeof(void *) && lt_entry_names_cell((const char *)entry->name)
             ? LT_SYMBOL_REFERENCE
             : LT_SYMBOL_VARIABLE;
}

static lt_status add_symbol(lt_library *library, const lt_offload_entry *entry) {
  if (!entry->name || !entry->host || !lt_fits(entry->host, entry->size, PTRDIFF_MAX))
    return lt_fail("its table of entries is damaged");
  if (library->symbols.count == LT_MOST_ENTRIES)
    return lt_fail("it has more than %zu kernels and variables", LT_MOST_ENTRIES);
  lt_symbol symbol = {kind_of(entry), entry->host, entry->size, (const char *)entry->name, 0};
  if (symbol.kind == LT_SYMBOL_LINK || symbol.kind == LT_SYMBOL_REFERENCE)
    memcpy(&symbol.host_value, (const void *)symbol.host, sizeof symbol.host_value);
  return lt_library_add_symbol(library, symbol);
}

static lt_status read_entries(lt_bytes table, lt_library *library) {
  // A unit's requirements follow its kernels, so kernels after the last come from one with none.
  bool has_open_unit = false;
  lt_offload_entry entry;
  for (size_t before = table.size; lt_entries_take(&table, &entry); before = table.size) {
    library->has_old_entries |= before - table.size < sizeof entry;
    if (entry.producer != LT_OFFLOAD_PRODUCER_OPENMP) continue;
    bool is_requires = entry.flags & LT_OFFLOAD_REQUIRES;
    if (is_requires) lt_units_add(&library->requirements, entry.data);
    else LT_TRY(add_symbol(library, &entry));
    has_open_unit = !is_requires && (has_open_unit || kind_of(&entry) == LT_SYMBOL_KERNEL);
  }
  if (has_open_unit && library->requirements.has_units) lt_units_add(&library->requirements, 0);
  return table.size ? lt_fail("its table of entries is damaged") : LT_OK;
}

static lt_bytes bytes_of(byte_range range) {
  if (!range.begin || range.end <= range.begin) return (lt_bytes){0};
  return (lt_bytes){range.begin, (size_t)(range.end - range.begin)};
}

static lt_status read_descriptor(const descriptor *given, lt_library *library) {
  if (given->image_count < 0 || (given->image_count && !given->images))
    return lt_fail("its descriptor is damaged");
  if (given->image_count > LT_MOST_IMAGES)
    return lt_fail("it has %d images, and the limit is %d", given->image_count, LT_MOST_IMAGES);
  LT_TRY(read_entries(bytes_of(given->entries), library));
  for (int32_t i = 0; i < given->image_count; i++)
    LT_TRY(lt_library_add_image(library, bytes_of(given->images[i].bytes)));
  return LT_OK;
}

// Code from GCC may have brought Lighter in before there was a libomp.
static void use_libomp(const descriptor *given) {
  char path[PATH_MAX];
  if (atomic_exchange(&lt_host_in_use, &lt_libomp_host) == &lt_libomp_host) return;
  const void *routine = (void *)lt_object_look_up(given, "__kmpc_global_thread_num");
  void *libomp = lt_object_path_of(routine, path) ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  lt_status status = libomp ? lt_host.adopt(libomp) : LT_OK;
  if (status) lt_stop(NULL, lt_status_wrap(status, "cannot use libomp"));
}

LT_EXPORT void __tgt_register_lib(const descriptor *given) {
  if (!given) return;
  lt_usage_report();
  use_libomp(given);
  lt_library *library = lt_library_create(given);
  lt_status status = library ? read_descriptor(given, library) : lt_out_of_memory();
  if (!status) lt_llvm_prepare_output(library);
  if (!status) lt_drivers_preload(library);
  if (!status) status = lt_code_register(library);
  if (status) lt_stop(NULL, lt_status_wrap(status, "cannot register the program's device code"));
  lt_nowait_adopt(given, lt_dispatch_place_task, lt_stop, lt_checking_is_wanted());
}

LT_EXPORT void __tgt_unregister_lib(const descriptor *given) { lt_code_unregister(given); }

LT_EXPORT void __tgt_register_requires(int64_t requirements) {
  lt_code_require((uint64_t)requirements);
}

LT_EXPORT void __tgt_register_rpc_callback(lt_host_call_function *function) {
  lt_status status = function ? lt_host_calls_register(function) : LT_OK;
  if (status) lt_stop(NULL, lt_status_wrap(status, "%s", __func__));
}

LT_EXPORT void __tgt_init_all_rtls(void) {
  lt_gate_enter(false);
  for (int number = 0; number < lt_dispatch_device_count(); number++)
    lt_dispatch_construct_device(number, NULL);
  lt_gate_leave();
}

// The runtime starts on first use and lasts as long as the process, so these have nothing to do.
LT_EXPORT void __tgt_rtl_init(void) {}
LT_EXPORT void __tgt_rtl_deinit(void) {}
