// Compilers put each declaration at the start of a line:
//   .weak .entry NAME(
//   .visible .global .align 4 .b8 NAME[16] = ...
#include "binary/ptx.h"

#include "binary/symbol_evidence.h"

#include <ctype.h>

static lt_bytes take_word(lt_bytes *line) {
  size_t start = 0;
  while (start < line->size && isspace(line->at[start])) start++;
  size_t end = start;
  while (end < line->size &&
         (isalnum(line->at[end]) || (line->at[end] && strchr("._$%", line->at[end]))))
    end++;
  lt_bytes word = lt_bytes_part(*line, start, end - start);
  *line = lt_bytes_from(*line, end);
  return word;
}

static bool is(lt_bytes word, const char *text) {
  return word.size == strlen(text) && lt_bytes_start_with(word, text);
}

static uint64_t read_number(lt_bytes text) {
  char digits[20];
  lt_bytes_copy_word(text, "0123456789", digits, sizeof digits);
  return strtoull(digits, NULL, 10);
}

// `*line` is left after the name. Empty if the line defines nothing.
static lt_bytes take_declaration(lt_bytes *line, lt_elf_symbol *symbol) {
  uint64_t lanes = 1;
  lt_bytes word = take_word(line);
  for (; lt_bytes_start_with(word, "."); word = take_word(line)) {
    uint64_t number = read_number(lt_bytes_from(word, 2));
    if (is(word, ".visible")) symbol->binding = STB_GLOBAL;
    else if (is(word, ".weak") || is(word, ".common")) symbol->binding = STB_WEAK;
    else if (is(word, ".entry")) symbol->type = STT_FUNC;
    else if (is(word, ".global") || is(word, ".const")) symbol->type = STT_OBJECT;
    else if (is(word, ".align")) take_word(line);
    else if (number && word.at[1] == 'v') lanes = number;
    else if (number) symbol->size = lanes * (number / 8);
    else return (lt_bytes){0};
  }
  return symbol->type == STT_NOTYPE ? (lt_bytes){0} : word;
}

static lt_status read_line(lt_bytes line, lt_budget *budget, lt_names *names) {
  lt_elf_symbol symbol = {.other = LT_SYMBOL_IS_CUDA_KERNEL, .is_defined = true};
  lt_bytes word = take_declaration(&line, &symbol);
  if (!word.size) return LT_OK;
  for (; lt_bytes_start_with(line, "["); line = lt_bytes_after(line, "]"))
    symbol.size *= read_number(lt_bytes_from(line, 1));
  char *name = strndup((const char *)word.at, word.size);
  if (!name) return lt_out_of_memory();
  symbol.name = name;
  lt_status status =
      lt_symbol_evidence_add(&symbol, (lt_symbol_origin){.machine = EM_CUDA}, names, budget);
  free(name);
  return status;
}

lt_status lt_ptx_read_names(lt_bytes text, lt_budget *budget, lt_names *names) {
  for (lt_bytes rest; text.size; text = rest) {
    rest = lt_bytes_after(text, "\n");
    if (*text.at == '.')
      LT_TRY(read_line((lt_bytes){text.at, text.size - rest.size}, budget, names));
  }
  return LT_OK;
}
