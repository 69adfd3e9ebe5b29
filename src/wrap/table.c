#include "wrap/table.h"

#include <stdio.h>

typedef struct {
  lt_object_file *object;
  const lt_bundle *bundle;
  uint8_t visibility; // of the references to the host's symbols
} writer;

_Static_assert(sizeof(lt_wrap_header) == 32 && sizeof(lt_wrap_lookup) == 40 &&
                   sizeof(lt_offload_entry) == 56,
               "startup_x86_64.S has these sizes");

static bool is_region(const lt_name *name) {
  return lt_name_is_kernel(name) && lt_text_starts_with(name->text, LT_KERNEL_PREFIX);
}

static lt_place here(const writer *out) {
  return lt_object_append(out->object, LT_WRAP_DATA, NULL, 0);
}

static lt_place add_entry(const writer *out, const char *name, lt_offload_entry entry) {
  entry.version = LT_OFFLOAD_ENTRY_VERSION;
  entry.producer = LT_OFFLOAD_PRODUCER_OPENMP;
  lt_place place = lt_object_append(out->object, LT_WRAP_DATA, &entry, sizeof entry);
  lt_place text = lt_object_append(out->object, LT_WRAP_NAMES, name, strlen(name) + 1);
  lt_wrap_point(out->object, place, offsetof(lt_offload_entry, name), lt_object_refer(text));
  return place;
}

// The references are strong, so the objects of another source file fail to link.
static uint32_t write_fixed_entries(const writer *out) {
  uint32_t count = 0;
  LT_FOR_EACH(const lt_name, name, out->bundle->names.list) {
    if (!is_region(name)) continue;
    lt_import_name region = {{".", name->text, ".region_id"}, STB_GLOBAL, out->visibility};
    lt_place entry = add_entry(out, name->text, (lt_offload_entry){0});
    lt_wrap_point(out->object, entry, offsetof(lt_offload_entry, host),
                  lt_object_import(out->object, region));
    count++;
  }
  if (!out->bundle->requirements) return count;
  add_entry(out, ".requires",
            (lt_offload_entry){.flags = LT_OFFLOAD_REQUIRES, .data = out->bundle->requirements});
  return count + 1;
}

// The constructor overwrites these. Until then they tell a reader what the images have.
static void write_expected_entries(const writer *out) {
  LT_FOR_EACH(const lt_name, name, out->bundle->names.list)
    if (!is_region(name))
      add_entry(out, name->text, (lt_offload_entry){.flags = name->flags, .size = name->size});
}

static void add_candidate(const writer *out, const char *prefix, const char *name) {
  lt_place place = lt_object_append(out->object, LT_WRAP_DATA, NULL, sizeof(uint64_t));
  lt_import_name entry = {{prefix, name}, STB_WEAK, out->visibility};
  if (name) lt_wrap_point(out->object, place, 0, lt_object_import(out->object, entry));
}

// A host that was compiled with other requirements has the variable in place of its cell, or the
// reverse. Registering that entry makes the runtime say what the image lacks, where leaving it out
// would let kernels use a copy that nothing updates.
static void add_lookup(const writer *out, const lt_name *name) {
  bool is_cell = lt_entry_names_cell(name->text);
  size_t stem = strlen(name->text) - (is_cell ? strlen(LT_CELL_SUFFIX) : 0);
  char *other_form;
  if (asprintf(&other_form, "%.*s%s", (int)stem, name->text, is_cell ? "" : LT_CELL_SUFFIX) < 0) {
    out->object->lacks_memory = true;
    return;
  }
  bool may_differ = name->size && !lt_names_find(&out->bundle->names, other_form);
  add_candidate(out, LT_ENTRY_PREFIX, name->text);
  add_candidate(out, LT_OLD_ENTRY_PREFIX, name->text);
  add_candidate(out, LT_ENTRY_PREFIX, may_differ ? other_form : NULL);
  add_candidate(out, LT_OLD_ENTRY_PREFIX, may_differ ? other_form : NULL);
  free(other_form);
  bool is_sure = name->evidence == LT_NAME_IS_ENTRY;
  lt_object_append(out->object, LT_WRAP_DATA, is_sure ? &name->size : NULL, sizeof name->size);
}

static void write_lookups(const writer *out, lt_wrap_header *header) {
  LT_FOR_EACH(const lt_name, name, out->bundle->names.list) {
    if (!lt_name_is_routine(name)) continue;
    add_lookup(out, name);
    header->ordered_count++;
  }
  header->lookup_count = header->ordered_count;
  LT_FOR_EACH(const lt_name, name, out->bundle->names.list) {
    if (is_region(name) || lt_name_is_routine(name)) continue;
    add_lookup(out, name);
    header->lookup_count++;
  }
  if (out->bundle->requirements) return;
  // Its name is empty in clang 19 and 20. Earlier versions call the runtime themselves.
  static const char *const requires_names[LT_WRAP_CANDIDATES] = {".requires", ""};
  for (size_t i = 0; i < LT_WRAP_CANDIDATES; i++)
    add_candidate(out, LT_ENTRY_PREFIX, requires_names[i]);
  lt_object_append(out->object, LT_WRAP_DATA, NULL, sizeof(uint64_t));
  header->lookup_count++;
}

// Kernels from clang 17 or earlier take other parameters than a host from 19 or later passes. The
// prefix of the host's entries changed in between, so such a pair can be kept from linking.
static void write_version_guard(const writer *out) {
  unsigned clang = out->bundle->clang;
  if (!clang || clang == 18) return;
  LT_FOR_EACH(const lt_name, name, out->bundle->names.list) {
    if (!is_region(name)) continue;
    lt_import_name entry = {{clang < 18 ? LT_OLD_ENTRY_PREFIX : LT_ENTRY_PREFIX, name->text},
                            STB_GLOBAL,
                            out->visibility};
    lt_place place = lt_object_append(out->object, LT_WRAP_DATA, NULL, sizeof(uint64_t));
    lt_wrap_point(out->object, place, 0, lt_object_import(out->object, entry));
    return;
  }
}

// A global's name is not unique in a process as a kernel's is, so a look-up must not reach into
// another library. Hiding the kernels too makes a link without the host's objects fail.
static uint8_t visibility_for(const lt_bundle *bundle) {
  LT_FOR_EACH(const lt_name, name, bundle->names.list)
    if (!is_region(name)) return STV_HIDDEN;
  return STV_DEFAULT;
}

lt_wrap_table lt_wrap_table_write(lt_object_file *object, const lt_bundle *bundle) {
  writer out = {object, bundle, visibility_for(bundle)};
  lt_wrap_table written = {.begin = here(&out), .header.format = LT_WRAP_FORMAT};
  memcpy(written.header.magic, LT_WRAP_MAGIC, sizeof written.header.magic);
  written.header.fixed_count = write_fixed_entries(&out);
  write_expected_entries(&out);
  written.end = here(&out);
  lt_object_append(object, LT_WRAP_DATA, NULL, sizeof(lt_offload_entry)); // for the requirements
  written.lookups = here(&out);
  write_lookups(&out, &written.header);
  write_version_guard(&out);
  return written;
}
