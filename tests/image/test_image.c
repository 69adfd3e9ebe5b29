// The ELF parsers, on a real shared object: the runtime itself, whose path is the argument.
#include "image/image.h"
#include "image/shared_object.h"
#include "random.h"
#include "unit.h"

#include <stdio.h>

static unsigned char *file;
static size_t file_size;

typedef struct {
  size_t count;
  bool has_libc_call, has_libomp_call;
} census;

static void count_import(const lt_import *import, void *argument) {
  census *seen = argument;
  seen->count += strlen(import->name) > 0;
  seen->has_libc_call |= strcmp(import->name, "memfd_create") == 0 && import->is_system;
  seen->has_libomp_call |=
      strcmp(import->name, "__kmpc_fork_call") == 0 && import->is_weak && !import->is_system;
}

static lt_status read_imports(const unsigned char *bytes, size_t size, census *seen) {
  lt_elf elf;
  lt_shared_object object;
  LT_TRY(lt_elf_open(bytes, size, &elf));
  LT_TRY(lt_shared_object_open(&elf, &object));
  lt_shared_object_imports(&object, count_import, seen);
  return LT_OK;
}

UNIT_TEST(imports_are_told_apart_by_library) {
  census seen = {0};
  assert_ok(read_imports(file, file_size, &seen));
  assert_true(seen.has_libc_call && seen.has_libomp_call);
}

UNIT_TEST(every_truncation_is_refused) {
  for (size_t size = 0; size < file_size; size += 1 + size / 8) {
    unsigned char *cut = malloc(size + 1);
    lt_image image;
    // At an odd address, and flush with the end of its allocation.
    lt_bytes bytes = {memcpy(cut + 1, file, size), size};
    assert_fails_with(lt_image_open(bytes, bytes, &image), "before the end of its");
    free(cut);
  }
}

// Under AddressSanitizer, this also shows that no table leads a read outside the file.
UNIT_TEST(damaged_tables_are_refused_or_harmless) {
  lt_elf elf;
  assert_ok(lt_elf_open(file, file_size, &elf));
  Elf64_Phdr tables = {0}, dynamic = {0};
  for (size_t i = elf.header.e_phnum; i-- > 0;) {
    Elf64_Phdr segment = lt_elf_segment(&elf, i);
    if (segment.p_type == PT_LOAD) tables = segment;
    if (segment.p_type == PT_DYNAMIC) dynamic = segment;
  }
  uint64_t dice = test_seed();
  int refused = 0;
  for (int round = 0; round < 1500; round++) {
    const Elf64_Phdr *part = one_in(&dice, 3) ? &dynamic : &tables;
    size_t at = part->p_offset +
                random_below(&dice, LT_MIN(part->p_filesz, one_in(&dice, 2) ? 1024 : 16384));
    unsigned char original = file[at];
    file[at] ^= (unsigned char)(1 + random_below(&dice, 255));
    lt_status status = read_imports(file, file_size, &(census){0});
    refused += status != NULL;
    lt_status_free(status);
    file[at] = original;
  }
  assert_in_range(refused, 300, 1499);
}

UNIT_TEST(bitcode_fits_the_machine_that_it_is_for) {
  lt_image image;
  lt_bytes bytes = {(const unsigned char *)"BC\xc0\xde....", 8};
  assert_ok(lt_image_open(bytes, bytes, &image));
  assert_int_equal(lt_image_fit(&image, lt_target_of_triple("x86_64")).rank, 0);
  image.target = lt_target_of_triple("x86_64");
  assert_int_not_equal(lt_image_fit(&image, lt_target_of_triple("x86_64")).rank, 0);
  assert_int_equal(lt_image_fit(&image, lt_target_of_triple("aarch64")).rank, 0);
}

int main(int argc, char **argv) {
  FILE *in = argc == 2 ? fopen(argv[1], "rb") : NULL;
  if (!in) return 2;
  long size = fseek(in, 0, SEEK_END) == 0 ? ftell(in) : -1;
  file = size > 0 && fseek(in, 0, SEEK_SET) == 0 ? malloc((size_t)size) : NULL;
  file_size = file ? fread(file, 1, (size_t)size, in) : 0;
  fclose(in);
  const struct CMUnitTest tests[] = {cmocka_unit_test(imports_are_told_apart_by_library),
                                     cmocka_unit_test(every_truncation_is_refused),
                                     cmocka_unit_test(damaged_tables_are_refused_or_harmless),
                                     cmocka_unit_test(bitcode_fits_the_machine_that_it_is_for)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
