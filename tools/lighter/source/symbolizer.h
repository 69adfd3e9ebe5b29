// Asking llvm-symbolizer or addr2line about addresses. Each object has a process of its own.
#ifndef LIGHTER_TOOLS_SOURCE_SYMBOLIZER_H
#define LIGHTER_TOOLS_SOURCE_SYMBOLIZER_H

#include "../file.h"
#include "base/vector.h"

#include <stdio.h>

// An ELF file. Apart from one of the first two fields, it starts zeroed.
typedef struct {
  const char *path;
  lt_bytes image;
  unsigned tool; // the first that has not failed on it
  pid_t process;
  FILE *answers;
  lt_unnamed_file copy; // of the image, while there is a process
} lt_code_object;

typedef struct {
  const char *function, *file; // the file is empty if it is not known
  uint64_t line;
} lt_inline_frame;

// Innermost first. Starts zeroed, and can be used again.
typedef struct {
  LT_VECTOR(lt_inline_frame) frames;
  LT_VECTOR(char) text;
} lt_inline_chain;

typedef struct {
  char **environment;
  uint64_t useless_tools;
  bool has_started_any, has_given_up;
  lt_code_object *running[16];
  size_t starts;
} lt_symbolizer;

// Keeps the environment as it is now, so call this before that is changed for the program.
LT_MUST_USE lt_status lt_symbolizer_open(lt_symbolizer *symbolizer);

// The chain is empty if no tool gives an answer. The object must stay until the close.
void lt_symbolizer_ask(lt_symbolizer *symbolizer, lt_code_object *object, uint64_t address,
                       lt_inline_chain *chain);

// What the user should know about addresses that got no answer, or null.
const char *lt_symbolizer_trouble(const lt_symbolizer *symbolizer);

void lt_symbolizer_close(lt_symbolizer *symbolizer);
void lt_inline_chain_free(lt_inline_chain *chain);

#endif
