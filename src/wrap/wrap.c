#include "wrap/wrap.h"

#include "base/list_text.h"
#include "wrap/container_writer.h"
#include "wrap/startup.h"
#include "wrap/table.h"

#include <inttypes.h>
#include <stdio.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { LOADED = SHF_ALLOC | SHF_GROUP };

// Priority 1 comes after the calls of __tgt_register_requires, which have 0, and before all that a
// program may use. The images are not in .llvm.offloading, where clang would link them again.
static const lt_section_kind sections[LT_WRAP_SECTION_COUNT] = {
    [LT_WRAP_CODE] = {".text.lighter.wrap", SHT_PROGBITS, LOADED | SHF_EXECINSTR, 16},
    [LT_WRAP_IMAGES] = {".lighter.images", SHT_PROGBITS, LOADED, LT_CONTAINER_ALIGNMENT},
    [LT_WRAP_NAMES] = {".rodata.lighter.wrap", SHT_PROGBITS, LOADED, 1},
    [LT_WRAP_DATA] = {".data.lighter.wrap", SHT_PROGBITS, LOADED | SHF_WRITE, 8},
    [LT_WRAP_CONSTRUCTORS] = {".init_array.00001", SHT_INIT_ARRAY, LOADED | SHF_WRITE, 8},
    [LT_WRAP_DESTRUCTORS] = {".fini_array.00001", SHT_FINI_ARRAY, LOADED | SHF_WRITE, 8},
    [LT_WRAP_STACK_NOTE] = {".note.GNU-stack", SHT_PROGBITS, 0, 1},
    [LT_WRAP_PROPERTY_NOTE] = {".note.gnu.property", SHT_NOTE, SHF_ALLOC, 8},
};

static void point_at_entries(lt_object_file *object, lt_place record, const lt_wrap_table *table) {
  lt_wrap_point(object, record, offsetof(lt_stored_image, entries_begin),
                lt_object_refer(table->begin));
  lt_wrap_point(object, record, offsetof(lt_stored_image, entries_end),
                lt_object_refer(table->end));
}

static lt_place write_descriptor(lt_object_file *object, const lt_bundle *bundle,
                                 const lt_wrap_table *table) {
  lt_place header = lt_object_append(object, LT_WRAP_DATA, &table->header, sizeof table->header);
  lt_wrap_point(object, header, offsetof(lt_wrap_header, lookups), lt_object_refer(table->lookups));
  lt_stored_descriptor stored = {.image_count = bundle->members.count};
  lt_place descriptor = lt_object_append(object, LT_WRAP_DATA, &stored, sizeof stored);
  lt_wrap_point(object, descriptor, offsetof(lt_stored_descriptor, images),
                lt_object_refer(lt_object_append(object, LT_WRAP_DATA, NULL, 0)));
  point_at_entries(object, descriptor, table);
  LT_FOR_EACH(const lt_bundle_member, member, bundle->members) {
    lt_place record = lt_object_append(object, LT_WRAP_DATA, NULL, sizeof(lt_stored_image));
    lt_reference payload =
        lt_object_refer(lt_container_write(object, LT_WRAP_IMAGES, member->image));
    lt_wrap_point(object, record, offsetof(lt_stored_image, begin), payload);
    payload.addend += member->image->bytes.size;
    lt_wrap_point(object, record, offsetof(lt_stored_image, end), payload);
    point_at_entries(object, record, table);
  }
  return descriptor;
}

// A displacement counts from its own end.
static void relocate_operand(lt_object_file *object, uint32_t offset, uint32_t type,
                             lt_reference target) {
  target.addend -= sizeof(int32_t);
  lt_object_relocate(object, (lt_place){LT_WRAP_CODE, offset}, type, target);
}

static void write_code(lt_object_file *object, lt_place descriptor) {
  const struct {
    lt_startup_routine offsets;
    size_t list;
    const char *callee;
  } routines[] = {{lt_startup.constructor, LT_WRAP_CONSTRUCTORS, "__tgt_register_lib"},
                  {lt_startup.destructor, LT_WRAP_DESTRUCTORS, "__tgt_unregister_lib"}};
  lt_object_append(object, LT_WRAP_CODE, lt_startup.code, lt_startup.size);
  for (size_t i = 0; i < LT_COUNT_OF(routines); i++) {
    lt_startup_routine offsets = routines[i].offsets;
    lt_import_name callee = {{routines[i].callee}, STB_GLOBAL, STV_DEFAULT};
    relocate_operand(object, offsets.descriptor_operand, R_X86_64_PC32,
                     lt_object_refer(descriptor));
    relocate_operand(object, offsets.runtime_operand, R_X86_64_PLT32,
                     lt_object_import(object, callee));
    lt_wrap_point(object, lt_object_append(object, routines[i].list, NULL, sizeof(uint64_t)), 0,
                  lt_object_refer((lt_place){LT_WRAP_CODE, offsets.entry}));
  }
}

// One object without this note would switch off branch tracking and the shadow stack for the
// whole program.
static void write_properties(lt_object_file *object) {
  const struct {
    Elf64_Nhdr header;
    char owner[4];
    uint32_t type, size, features, padding;
  } note = {{4, 16, NT_GNU_PROPERTY_TYPE_0},
            "GNU",
            GNU_PROPERTY_X86_FEATURE_1_AND,
            4,
            GNU_PROPERTY_X86_FEATURE_1_IBT | GNU_PROPERTY_X86_FEATURE_1_SHSTK,
            0};
  lt_object_append(object, LT_WRAP_PROPERTY_NOTE, &note, sizeof note);
}

// The format's version is no part of it: a set is the same set whichever release wrapped it.
static void print_key(const lt_bundle *bundle, char *key, size_t size) {
  lt_list_text triples = {.separator = "+"};
  XXH128_hash_t chain[2] = {0};
  LT_FOR_EACH(const lt_bundle_member, member, bundle->members) {
    lt_list_add(&triples, "%s", lt_target_triple(member->image->target));
    chain[1] = XXH3_128bits(member->image->bytes.at, member->image->bytes.size);
    chain[0] = XXH3_128bits(chain, sizeof chain);
  }
  snprintf(key, size, ".lighter.wrap.%s.%016" PRIx64 "%016" PRIx64, triples.text,
           (uint64_t)chain[0].high64, (uint64_t)chain[0].low64);
}

lt_status lt_wrap_write(const lt_bundle *bundle, lt_buffer *file) {
  lt_object_file object;
  lt_object_start(&object, sections, LT_COUNT_OF(sections));
  lt_wrap_table table = lt_wrap_table_write(&object, bundle);
  lt_place descriptor = write_descriptor(&object, bundle, &table);
  write_code(&object, descriptor);
  write_properties(&object);
  char key[sizeof(lt_list_text) + 64];
  print_key(bundle, key, sizeof key);
  return lt_object_finish(&object, key, descriptor, file);
}
