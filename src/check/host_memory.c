#include "check/host_memory.h"

#include "base/object.h"
#include "base/pages.h"
#include "check/names.h"
#include "image/elf.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

lt_heap *lt_host_heap;

// For each loaded file, by a hash of its path and place: from a variable's end to its start.
static lt_btree variables_of_files;

static void add_variables(const lt_elf *elf, uintptr_t bias, lt_btree *variables) {
  lt_bytes table = lt_elf_bytes_of(elf, ".symtab");
  if (!table.size) table = lt_elf_bytes_of(elf, ".dynsym");
  Elf64_Sym symbol;
  for (size_t at = 0; lt_bytes_read(table, at, &symbol, sizeof symbol); at += sizeof symbol) {
    uintptr_t begin = bias + symbol.st_value;
    if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || !symbol.st_size ||
        symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS ||
        !lt_fits(begin, symbol.st_size, PTRDIFF_MAX))
      continue;
    // Symbols that overlap count as one variable.
    uintptr_t end = begin + symbol.st_size;
    for (lt_btree_pair other;
         (other = lt_btree_above(variables, begin)).key && (uintptr_t)other.value < end;) {
      begin = LT_MIN(begin, (uintptr_t)other.value);
      end = LT_MAX(end, other.key);
      lt_btree_remove(variables, other.key);
    }
    if (!lt_btree_put(variables, end, (void *)begin)) return;
  }
}

// The file may have been built anew since it was loaded.
static bool is_loaded_from(const lt_elf *elf, const lt_object *object) {
  if (elf->header.e_phnum != object->segment_count) return false;
  for (size_t i = 0; i < object->segment_count; i++) {
    Elf64_Phdr segment = lt_elf_segment(elf, i);
    if (memcmp(&segment, &object->segments[i], sizeof segment) != 0) return false;
  }
  return true;
}

static void read_variables(const lt_object *object, lt_btree *variables) {
  int descriptor = open(*object->path ? object->path : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  struct stat file;
  void *bytes = fstat(descriptor, &file) == 0
                    ? mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0)
                    : MAP_FAILED;
  close(descriptor);
  if (bytes == MAP_FAILED) return;
  lt_elf elf;
  lt_status damage = lt_elf_open(bytes, (size_t)file.st_size, &elf);
  if (!damage && is_loaded_from(&elf, object)) add_variables(&elf, object->bias, variables);
  lt_status_free(damage);
  munmap(bytes, (size_t)file.st_size);
}

static lt_range variable_at(uintptr_t address) {
  lt_object object;
  if (!lt_object_containing(address, &object)) return (lt_range){0};
  uintptr_t parts[] = {object.bias, lt_object_end(&object), (uintptr_t)lt_intern(object.path)};
  uint64_t key = lt_hash(parts, sizeof parts);
  lt_btree *variables = lt_btree_find(&variables_of_files, key).value;
  if (!variables) {
    variables = calloc(1, sizeof *variables);
    if (!variables || !lt_btree_put(&variables_of_files, key, variables)) {
      free(variables);
      return (lt_range){0};
    }
    read_variables(&object, variables);
  }
  lt_btree_pair found = lt_btree_above(variables, address);
  uintptr_t begin = (uintptr_t)found.value;
  return found.key && begin <= address ? (lt_range){begin, found.key - begin} : (lt_range){0};
}

lt_range lt_host_allocation_at(uintptr_t address) {
  return lt_host_heap ? lt_host_heap->find(address).bytes : (lt_range){0};
}

lt_range lt_host_object_at(uintptr_t address) {
  lt_range allocation = lt_host_allocation_at(address);
  return allocation.size ? allocation : variable_at(address);
}

size_t lt_host_mapped_bytes(uintptr_t address, size_t size) {
  if (lt_pages_are_mapped(address, size)) return size;
  size_t good = 0, bad = size;
  while (bad - good > 1) {
    size_t middle = good + (bad - good) / 2;
    *(lt_pages_are_mapped(address, middle) ? &good : &bad) = middle;
  }
  return good;
}

void lt_host_memory_forget(void) { variables_of_files = (lt_btree){0}; }
