#include "fixture.h"

#include <elf.h>

#define LOAD_SAYS(reason) SAYS(hsa_executable_load_agent_code_object, reason)
#define ANOTHER_ISA LOAD_SAYS("the code object is for another ISA")

static void demand_xnack(unsigned char *bytes) { bytes[offsetof(Elf64_Ehdr, e_flags) + 1] |= 3; }
static void make_version_3(unsigned char *bytes) { bytes[EI_ABIVERSION] = 1; }

TEST(another_processor, .output = ANOTHER_ISA) {
  start();
  FAILS(load_program(open_program(NULL), peer), INCOMPATIBLE_ARGUMENTS);
}

TEST(xnack_is_off, .environment = "HSA_XNACK=0", .output = ANOTHER_ISA) {
  start();
  FAILS(load_program(open_program(demand_xnack), gpu), INCOMPATIBLE_ARGUMENTS);
}

TEST(xnack_is_on, .environment = "HSA_XNACK=1") {
  start();
  OK(load_program(open_program(demand_xnack), gpu));
}

TEST(an_old_code_object, .output = LOAD_SAYS("not a code object of version 4 to 6")) {
  start();
  FAILS(load_program(open_program(make_version_3), gpu), INVALID_CODE_OBJECT);
}

TEST(a_reader_needs_its_buffer, .output = LOAD_SAYS("the reader's buffer has changed")) {
  start();
  program opened = open_program(NULL);
  opened.bytes[0]++;
  FAILS(load_program(opened, gpu), INVALID_CODE_OBJECT);
}

TEST(the_life_of_an_executable,
     .output = LOAD_SAYS("the executable is frozen")
         SAYS(hsa_code_object_reader_destroy, "an executable that loaded it still exists")
             SAYS(hsa_executable_symbol_get_info, "no such symbol")) {
  start();
  program opened = open_program(NULL);
  hsa_executable_symbol_t symbol;
  uint64_t address;
  OK(load_program(opened, gpu));
  FAILS(hsa_executable_get_symbol_by_name(opened.executable, "step", NULL, &symbol),
        INVALID_SYMBOL_NAME);
  OK(hsa_executable_get_symbol_by_name(opened.executable, "step", &gpu, &symbol));
  OK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS, &address));
  CHECK_EQUAL(address, 0);
  OK(hsa_executable_freeze(opened.executable, NULL));
  OK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS, &address));
  int step = 0;
  OK(hsa_memory_copy(&step, (void *)address, sizeof step));
  CHECK_EQUAL(step, 1);
  FAILS(load_program(opened, gpu), FROZEN_EXECUTABLE);
  FAILS(hsa_code_object_reader_destroy(opened.reader), INVALID_ARGUMENT);
  OK(hsa_executable_destroy(opened.executable));
  OK(hsa_code_object_reader_destroy(opened.reader));
  FAILS(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_TYPE, &address),
        INVALID_EXECUTABLE_SYMBOL);
}
