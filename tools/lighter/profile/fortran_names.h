// The names of the variables that flang maps implicitly. It gives the runtime none, but leaves
// three traces: the parameters of the kernel's version for the host, which an optimizer thins out;
// the position where an allocatable or a pointer is declared; and the symbols of static variables.
#ifndef LIGHTER_TOOLS_PROFILE_FORTRAN_NAMES_H
#define LIGHTER_TOOLS_PROFILE_FORTRAN_NAMES_H

#include "../source/sources.h"
#include "base/source.h"

// Starts zeroed.
typedef struct {
  lt_dictionary objects, kernels, texts;
  bool lacks_tool;
} lt_fortran_names;

typedef struct {
  const char *object, *symbol;
  const char *parameters; // as in a subject
} lt_fortran_kernel;

// Parameters count from 1. The name is left alone where it is not certain, and else lasts until
// `names` is freed. This runs llvm-dwarfdump in that environment, once for each object.
LT_MUST_USE lt_status lt_fortran_names_find(lt_fortran_names *names, char **environment,
                                            lt_fortran_kernel kernel, size_t number,
                                            const char **name);

// These two give an empty text where they find none.
lt_label lt_fortran_name_declared(lt_position position, lt_sources *sources);
lt_label lt_fortran_name_static(const char *object, uint64_t address);

void lt_fortran_names_free(lt_fortran_names *names);

#endif
