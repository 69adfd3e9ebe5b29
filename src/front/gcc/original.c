#include "front/gcc/original.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

const char *lt_gcc_original_name(const lt_gcc_original *original) {
  return *original->object.path ? original->object.path : program_invocation_name;
}

// Notes hold the build id. Code would not do, since a debugger or a sanitizer changes it.
static bool is_as_loaded(const lt_elf *elf, const lt_object *object) {
  lt_bytes segments = lt_elf_segments(elf);
  if (!segments.at || segments.size != object->segment_count * sizeof *object->segments ||
      memcmp(segments.at, object->segments, segments.size) != 0)
    return false;
  LT_ELF_FOR_EACH(Elf64_Phdr, segment, segments) {
    uintptr_t loaded = object->bias + segment.p_vaddr;
    if (segment.p_type == PT_NOTE && lt_object_holds(object, loaded, segment.p_filesz, PF_R) &&
        memcmp(elf->bytes + segment.p_offset, (const void *)loaded, segment.p_filesz) != 0)
      return false;
  }
  return true;
}

static lt_status map_file(const char *path, lt_gcc_original *original) {
  struct stat facts;
  int file = open(path, O_RDONLY | O_CLOEXEC);
  void *bytes =
      file >= 0 && fstat(file, &facts) == 0
          ? mmap(NULL, (size_t)facts.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0)
          : MAP_FAILED;
  int error = errno;
  if (file >= 0) close(file);
  if (bytes == MAP_FAILED) return lt_fail("cannot read its file: %s", strerror(error));
  lt_elf elf;
  lt_status status = lt_elf_open(bytes, (size_t)facts.st_size, &elf);
  if (!status && !is_as_loaded(&elf, &original->object))
    status = lt_fail("its file has been replaced since it was loaded");
  if (status) munmap(bytes, (size_t)facts.st_size);
  else original->elf = elf;
  return status;
}

lt_status lt_gcc_original_open(lt_gcc_original *original) {
  char path[PATH_MAX];
  if (original->elf.bytes) return LT_OK;
  if (lt_object_path_of((void *)lt_object_identity(&original->object), path))
    return map_file(path, original);
  // Where the loader was run as the program, it is what /proc knows of.
  return map_file(getauxval(AT_BASE) ? "/proc/self/exe" : program_invocation_name, original);
}

lt_gcc_original *lt_gcc_originals_find(const lt_gcc_originals *originals, uintptr_t host) {
  LT_FOR_EACH(lt_gcc_original, original, *originals)
    if (original->handle && lt_object_holds(&original->object, host, 1, 0)) return original;
  return NULL;
}

void lt_gcc_original_close(lt_gcc_original *original) {
  lt_outline_free(&original->reach.outline);
  lt_btree_clear(&original->reach.relocations);
  free(original->reach.namings);
  if (original->elf.bytes) munmap((void *)original->elf.bytes, original->elf.size);
  if (original->handle) dlclose(original->handle);
}

lt_gcc_table lt_gcc_original_table(const lt_gcc_original *original) {
  Elf64_Shdr section;
  if (!lt_elf_find_section(&original->elf, ".gnu.offload_vars", &section))
    return (lt_gcc_table){.exists = lt_elf_bytes_of(&original->elf, ".gnu.offload_funcs").size};
  uintptr_t at = original->object.bias + section.sh_addr;
  if (!lt_object_holds(&original->object, at, section.sh_size, PF_R)) return (lt_gcc_table){0};
  return (lt_gcc_table){(const lt_gcc_variable *)at, section.sh_size / sizeof(lt_gcc_variable),
                        section.sh_size ||
                            lt_elf_bytes_of(&original->elf, ".gnu.offload_funcs").size};
}
