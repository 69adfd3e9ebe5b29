// The decoder, against the lengths and operands that objdump finds in whole libraries.
#include "image/x86.h"
#include "unit.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static const char *runtime;

// A line is "ADDRESS:\tBYTES\tTEXT", and its text ends with "# TARGET" after a relative operand.
static bool check_line(char *line) {
  unsigned char bytes[16] = {0};
  char *next, *text = strrchr(line, '\t');
  uint64_t address = strtoull(line, &next, 16);
  size_t size = 0;
  if (*next++ != ':' || text <= next || strstr(text, "(bad)") || strstr(text, ".byte"))
    return false;
  *text++ = '\0';
  while (size < sizeof bytes && next[strspn(next, " \t")])
    bytes[size++] = (unsigned char)strtoul(next, &next, 16);
  if (bytes[0] == 0x9b) return false; // objdump joins `fwait` to what follows
  // It lists a prefix alone where a symbol follows, as after the data that UBSan puts into code.
  if (size == 1 &&
      (bytes[0] >> 4 == 4 || strchr("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3", bytes[0])))
    return false;
  lt_x86_instruction found;
  if (!lt_x86_decode((lt_bytes){bytes, sizeof bytes}, &found)) {
    // AMD's XOP is left out.
    if (bytes[0] != 0x8f) fail_msg("unknown: %s", text);
    return false;
  }
  if (found.length != size) fail_msg("%d bytes for %zu: %s", found.length, size, text);
  if (found.is_rip_relative != (strstr(text, "(%rip)") != NULL))
    fail_msg("the operand of %s", text);
  if (found.is_rip_relative)
    assert_int_equal(lt_x86_target(&found, address), strtoull(strchr(text, '#') + 1, NULL, 16));
  assert_false(lt_x86_decode((lt_bytes){bytes, size - 1}, &found));
  return true;
}

static void check_file(const char *path) {
  char line[4096];
  size_t checked = 0;
  setenv("FILE", path, 1);
  // NOLINTNEXTLINE(cert-env33-c,bugprone-command-processor)
  FILE *listing = popen("objdump --disassemble --insn-width=16 \"$FILE\"", "r");
  while (listing && fgets(line, sizeof line, listing)) checked += check_line(line);
  assert_true(listing && pclose(listing) == 0 && checked > 10000);
}

UNIT_TEST(it_reads_compiled_code) { check_file(runtime); }

// That has string functions for each kind of vector, written by hand.
UNIT_TEST(it_reads_the_c_library) {
  Dl_info library;
  assert_true(dladdr(dlsym(RTLD_NEXT, "getpid"), &library));
  check_file(library.dli_fname);
}

int main(int count, char **arguments) {
  runtime = arguments[count - 1];
  const struct CMUnitTest tests[] = {cmocka_unit_test(it_reads_compiled_code),
                                     cmocka_unit_test(it_reads_the_c_library)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
