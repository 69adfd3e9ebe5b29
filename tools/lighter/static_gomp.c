#include "static_gomp.h"

#include "child.h"
#include "file.h"
#include "image/elf.h"

// Its messages start so, and they outlast stripping.
static bool holds_libgomp(const char *path) {
  lt_mapped_file file = {0};
  lt_elf elf;
  lt_status failure = lt_file_map(path, &file);
  if (failure) {
    lt_status_free(failure);
    return false;
  }
  failure = lt_elf_open(file.bytes.at, file.bytes.size, &elf);
  bool holds = !failure && lt_bytes_after(lt_elf_bytes_of(&elf, ".rodata"), "\nlibgomp: ").size;
  lt_status_free(failure);
  lt_file_unmap(&file);
  return holds;
}

lt_status lt_static_gomp_check(char **command) {
  char path[PATH_MAX];
  for (size_t i = 0; i < LT_CHILD_MOST_WORDS && command[i]; i++)
    if (lt_child_find_program(command[i], path) && holds_libgomp(path))
      return lt_fail("'%s' never used Lighter, because libgomp is linked into it statically; link "
                     "it without -static and without libgomp.a",
                     command[i]);
  return LT_OK;
}
