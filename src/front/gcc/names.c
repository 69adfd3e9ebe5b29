#include "front/gcc/names.h"

void lt_gcc_find_names(lt_gcc_call *call) { call->site = ";unknown;unknown;0;0;;"; }
