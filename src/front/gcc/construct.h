// Running a construct of GCC's. Each of these stops the program if it fails.
#ifndef LIGHTER_FRONT_GCC_CONSTRUCT_H
#define LIGHTER_FRONT_GCC_CONSTRUCT_H

#include "front/gcc/call.h"

// Comes first, on the thread that met the construct.
void lt_gcc_meet(lt_gcc_call *call);

// False if it is for the host, whose kernel the caller must then run. `launch` is null for a data
// construct.
bool lt_gcc_run(lt_gcc_call *call, lt_launch *launch);

// Ends the calling thread's innermost data region. libgomp's tasks nest, and so do their regions.
void lt_gcc_end_region(void);

#endif
