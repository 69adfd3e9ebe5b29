// AMD's metadata notes: those that clang writes, and damaged ones.
#include "image/amd_kernels.h"
#include "image/msgpack.h"
#include "unit.h"

#include <stdio.h>

#define BYTES(text) ((lt_bytes){(const unsigned char *)(text), sizeof(text) - 1})

// `order` is "_last" for the one whose kernels are in its second note.
static lt_elf open_code_object(int version, const char *order) {
  static unsigned char bytes[1 << 16];
  char name[32];
  snprintf(name, sizeof name, "amd_kernels_v%d%s.co", version, order);
  FILE *file = fopen(name, "rb");
  size_t size = file ? fread(bytes, 1, sizeof bytes, file) : 0;
  if (file) fclose(file);
  lt_elf elf;
  assert_ok(lt_elf_open(bytes, size, &elf));
  assert_int_equal(elf.header.e_ident[EI_ABIVERSION], version - 2);
  return elf;
}

static lt_amd_kernel kernel_named(lt_amd_kernels kernels, const char *symbol) {
  LT_FOR_EACH(lt_amd_kernel, kernel, kernels)
    if (kernel->symbol.size == strlen(symbol) && lt_bytes_start_with(kernel->symbol, symbol))
      return *kernel;
  fail_msg("there is no %s", symbol);
  return (lt_amd_kernel){0};
}

UNIT_TEST(every_version_gives_its_kernels_in_whichever_note) {
  for (int version = 4; version <= 6; version++) {
    lt_elf elf = open_code_object(version, "_last");
    lt_amd_kernels kernels = {0};
    assert_ok(lt_amd_kernels_read(&elf, &kernels));
    assert_int_equal(kernels.count, 4);
    assert_int_equal(kernel_named(kernels, "bare.kd").explicit_size, 0);
    lt_amd_kernel shares = kernel_named(kernels, "shares.kd");
    assert_int_equal(shares.explicit_size, 17);
    assert_int_equal(shares.argument_size, 24 + (version == 4 ? 56 : 256));
    assert_int_equal(shares.argument_alignment, 8);
    assert_int_equal(shares.team_memory, 1200);
    assert_int_equal(shares.most_threads, 128);
    assert_int_equal(shares.wave_size, version == 5 ? 32 : 64);
    assert_false(shares.has_dynamic_stack);
    // Up to v4, the compiler guesses the stack's size and counts it as fixed.
    lt_amd_kernel calls_out = kernel_named(kernels, "calls_out.kd");
    assert_true(version == 4 ? calls_out.private_memory >= 16384 : calls_out.has_dynamic_stack);
    LT_VECTOR_FREE(kernels);
  }
}

static lt_status read_alone(lt_bytes note) {
  lt_amd_kernels kernels = {0};
  lt_status status = lt_amd_kernels_read_note(note, &kernels);
  LT_VECTOR_FREE(kernels);
  return status;
}

UNIT_TEST(a_note_that_is_cut_short_anywhere_is_refused) {
  lt_elf elf = open_code_object(5, "");
  lt_bytes note = lt_elf_note(&elf, "AMDGPU", 32);
  assert_ok(read_alone(note));
  for (size_t size = 0; size < note.size; size++)
    assert_fails_with(read_alone(lt_bytes_part(note, 0, size)), "malformed");
}

// With `value` as the byte that follows the first `key`.
static lt_status read_with(const char *key, unsigned char value) {
  lt_elf elf = open_code_object(5, "");
  lt_bytes note = lt_elf_note(&elf, "AMDGPU", 32);
  unsigned char *at = (unsigned char *)lt_bytes_after(note, key).at;
  if (at) *at = value;
  return read_alone(note);
}

UNIT_TEST(facts_that_a_launch_cannot_use_are_refused) {
  assert_fails_with(read_with(".kernarg_segment_align", 3), "impossible alignment");
  assert_fails_with(read_with(".wavefront_size", 48), "neither 32 nor 64");
  assert_fails_with(read_with(".wavefront_size", 0xff), "malformed");
  assert_fails_with(read_with(".symbo", 'x'), "no symbol");
  assert_fails_with(read_alone(BYTES("\x81\xae"
                                     "amdhsa.kernels"
                                     "\x91\x82\xa7.symbol\xa1k\xa5.args\x91\x81\xa5.size\x08")),
                    "outside its segment");
}

UNIT_TEST(values_of_every_format_are_skipped) {
  lt_msgpack reader = {
      .rest = BYTES("\xdc\x00\x0b\xc0\xc3\xe0\xc4\x02xy\xc7\x01\x05z\xca\0\0\0\0\xd5\x01xy"
                    "\xd1\xff\xff\xda\x00\x01s\xde\x00\x01\x01\x90\xcf\0\0\0\1\0\0\0\0"
                    "\xcd\x01\x02\xd0\x05\xd0\x85")};
  lt_msgpack_skip(&reader);
  assert_int_equal(lt_msgpack_number(&reader), 0x102);
  assert_int_equal(lt_msgpack_number(&reader), 5);
  assert_false(reader.is_broken);
  assert_int_equal(lt_msgpack_number(&reader), 0);
  assert_true(reader.is_broken);
}

UNIT_TEST(depth_and_counts_cost_no_more_than_their_bytes) {
  static unsigned char nested[1 << 20];
  memset(nested, 0x91, sizeof nested - 1);
  lt_msgpack reader = {.rest = {nested, sizeof nested}};
  lt_msgpack_skip(&reader);
  assert_false(reader.is_broken || reader.rest.size);
  assert_fails_with(read_alone(BYTES("\xdf\xff\xff\xff\xff\xa0\x00")), "malformed");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_version_gives_its_kernels_in_whichever_note),
      cmocka_unit_test(a_note_that_is_cut_short_anywhere_is_refused),
      cmocka_unit_test(facts_that_a_launch_cannot_use_are_refused),
      cmocka_unit_test(values_of_every_format_are_skipped),
      cmocka_unit_test(depth_and_counts_cost_no_more_than_their_bytes),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
