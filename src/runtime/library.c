#include "runtime/library.h"

#include "base/object.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

lt_library *lt_library_create(const void *descriptor) {
  lt_library *library = calloc(1, sizeof *library);
  if (library) library->descriptor = descriptor;
  return library;
}

static void free_check(lt_image_check *check) {
  free(check->facts);
  free(check->object);
  LT_VECTOR_FREE(check->definitions.symbols);
}

void lt_library_destroy(lt_library *library) {
  LT_FOR_EACH(lt_symbol, symbol, library->symbols) free((void *)symbol->name);
  LT_VECTOR_FREE(library->symbols);
  LT_VECTOR_FREE(library->images);
  LT_FOR_EACH(lt_image_check, check, library->checks) free_check(check);
  for (lt_compiled *compiled; (compiled = library->compiled); free(compiled)) {
    library->compiled = compiled->next;
    compiled->release(compiled);
    free_check(&compiled->check);
    free((void *)compiled->image.bytes.at);
  }
  LT_VECTOR_FREE(library->checks);
  lt_status_free(library->unusable_image);
  lt_btree_clear(&library->twin.names);
  LT_VECTOR_FREE(library->twin.statics);
  free(library->twin.uses);
  if (library->twin.file.at) munmap((void *)library->twin.file.at, library->twin.file.size);
  free(library);
}

// What lies before an image can be read only if the loader mapped it along with the image.
static lt_bytes readable_around(lt_bytes bytes) {
  lt_object object;
  uintptr_t address = (uintptr_t)bytes.at;
  if (!lt_object_containing(address, &object)) return bytes;
  const ElfW(Phdr) *segment = lt_object_segment(&object, address, bytes.size, PF_R);
  if (!segment) return bytes;
  return (lt_bytes){(const unsigned char *)(object.bias + segment->p_vaddr), segment->p_memsz};
}

lt_status lt_library_add_image(lt_library *library, lt_bytes bytes) {
  if (!LT_VECTOR_RESERVE(library->images, 1) || !LT_VECTOR_RESERVE(library->checks, 1))
    return lt_out_of_memory();
  lt_image image;
  lt_status status = lt_image_open(bytes, readable_around(bytes), &image);
  if (!status) {
    LT_VECTOR_NEXT(library->images) = image;
    LT_VECTOR_NEXT(library->checks) = (lt_image_check){0};
  } else if (library->unusable_image) {
    lt_status_free(status);
  } else {
    library->unusable_image = status;
  }
  return LT_OK;
}

lt_status lt_library_add_symbol(lt_library *library, lt_symbol symbol) {
  if (!LT_VECTOR_RESERVE(library->symbols, 1)) return lt_out_of_memory();
  symbol.name = strdup(symbol.name);
  if (!symbol.name) return lt_out_of_memory();
  LT_VECTOR_NEXT(library->symbols) = symbol;
  library->has_kernels |= symbol.kind == LT_SYMBOL_KERNEL;
  return LT_OK;
}

lt_status lt_library_add_twin(lt_library *library, lt_bytes file, const lt_object *host) {
  library->twin.file = file;
  library->twin.bias = host->bias;
  library->twin.host = (lt_range){host->bias, lt_object_end(host) - host->bias};
  library->has_kernels = true;
  LT_TRY(lt_library_add_image(library, file));
  if (library->images.count) library->images.at->is_twin = true;
  return LT_OK;
}

static lt_status index_symbols(lt_library *library, uint32_t type) {
  lt_symbol_table table;
  LT_TRY(lt_symbols_of_section(&library->images.at->elf, type, &table));
  for (size_t i = 0; i < lt_symbols_count(&table); i++) {
    lt_elf_symbol symbol;
    LT_TRY(lt_symbols_read(&table, i, &symbol));
    if (symbol.size && symbol.value && symbol.value != UINT64_MAX && symbol.type != STT_TLS &&
        !lt_btree_put(&library->twin.names, symbol.value, (void *)symbol.name))
      return lt_out_of_memory();
  }
  return LT_OK;
}

// A name is only for messages, so a failure just leaves it out.
const char *lt_library_symbol_at(lt_library *library, uintptr_t host) {
  if (!library->twin.names.root && library->images.count) {
    lt_status_free(index_symbols(library, SHT_DYNSYM));
    lt_status_free(index_symbols(library, SHT_SYMTAB));
  }
  const char *name = lt_btree_find(&library->twin.names, host - library->twin.bias).value;
  return name ? name : "";
}

lt_label lt_library_name(const lt_library *library) {
  enum { LONGEST_PATH = 160 };
  lt_label label = {"a library"};
  lt_object object;
  if (!library->registrations || !lt_object_containing((uintptr_t)library->descriptor, &object))
    return label;
  const char *path = *object.path ? object.path : program_invocation_name;
  size_t skipped = strlen(path) - LT_MIN(strlen(path), LONGEST_PATH);
  snprintf(label.text, sizeof label.text, "'%s%s'", skipped ? "..." : "", path + skipped);
  return label;
}

lt_status lt_library_definitions(lt_library *library, const lt_image *image,
                                 const lt_definitions **definitions) {
  lt_definitions *known = &lt_library_check(library, image)->definitions;
  LT_TRY(lt_definitions_read(image, true, known));
  *definitions = known;
  return LT_OK;
}

bool lt_library_is_beside(const lt_library *library, uintptr_t address) {
  lt_object object;
  return lt_object_containing(address, &object) &&
         lt_object_holds(&object, (uintptr_t)library->descriptor, 1, 0);
}
