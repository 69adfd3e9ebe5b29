// What ptxas records about a kernel, in the .nv.info sections.
#include "driver.h"

#include <stdio.h>
#include <string.h>

enum { IS_ENTRY = 0x10, HAS_PAYLOAD = 4, REGISTER_FILE = 65536, REGISTER_GRAIN = 8 };
enum { THREAD_BOUNDS = 0x05, PARAMETER = 0x17, PARAMETERS_SIZE = 0x19, REGISTERS = 0x2f };

typedef struct {
  uint8_t format, kind;
  uint16_t value; // the size of the payload, if there is one
  uint32_t payload[];
} record;

bool is_kernel(const void *cubin, const char *name) {
  const Elf64_Sym *symbol = core_elf_symbol(cubin, name);
  return symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_other & IS_ENTRY;
}

static const Elf64_Shdr *own_section(const void *cubin, const char *prefix, const char *kernel) {
  char name[1024];
  snprintf(name, sizeof name, "%s.%s", prefix, kernel);
  return core_elf_section(cubin, name);
}

static void read_record(const record *fact, uint32_t symbol, CUfunction function) {
  if (fact->kind == PARAMETERS_SIZE) function->parameters_size = fact->value;
  if (fact->kind == THREAD_BOUNDS)
    function->most_threads = (int)(fact->payload[0] * fact->payload[1] * fact->payload[2]);
  if (fact->kind == REGISTERS && fact->payload[0] == symbol)
    function->registers = (int)fact->payload[1];
  if (fact->kind != PARAMETER) return;
  size_t index = fact->payload[1] & UINT16_MAX;
  if (index >= sizeof function->parameters / sizeof *function->parameters) return;
  function->parameters[index].offset = (uint16_t)(fact->payload[1] >> 16);
  function->parameters[index].size = (uint16_t)(fact->payload[2] >> 18);
  function->parameter_count++;
}

static void read_section(const char *cubin, const Elf64_Shdr *section, uint32_t symbol,
                         CUfunction function) {
  for (size_t at = 0; section && at < section->sh_size;) {
    const record *fact = (const void *)(cubin + section->sh_offset + at);
    read_record(fact, symbol, function);
    at += sizeof *fact + (fact->format == HAS_PAYLOAD ? fact->value : 0);
  }
}

void read_kernel_facts(const void *cubin, CUfunction function) {
  const Elf64_Sym *symbols =
      (const void *)((const char *)cubin + core_elf_section(cubin, ".symtab")->sh_offset);
  uint32_t symbol = (uint32_t)(core_elf_symbol(cubin, function->name) - symbols);
  function->most_threads = MOST_THREADS;
  read_section(cubin, core_elf_section(cubin, ".nv.info"), symbol, function);
  read_section(cubin, own_section(cubin, ".nv.info", function->name), symbol, function);
  int registers = (function->registers + REGISTER_GRAIN - 1) / REGISTER_GRAIN * REGISTER_GRAIN;
  int fitting = registers ? REGISTER_FILE / registers / WARP * WARP : MOST_THREADS;
  if (fitting < function->most_threads) function->most_threads = fitting;
  const Elf64_Shdr *shared = own_section(cubin, ".nv.shared", function->name);
  function->static_shared = shared ? (int)shared->sh_size : 0;
  function->most_dynamic_shared = USUAL_SHARED_BYTES - function->static_shared;
}
