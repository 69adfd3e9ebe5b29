// `--bind`: a default device for each rank of an MPI program.
#ifndef LIGHTER_TOOLS_BIND_H
#define LIGHTER_TOOLS_BIND_H

#include "base/status.h"

// Sets OMP_DEFAULT_DEVICE for the program, if the setting asks for it.
LT_MUST_USE lt_status lt_bind_rank(char **command);

#endif
