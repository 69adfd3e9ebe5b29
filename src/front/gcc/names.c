#include "front/gcc/names.h"

const lt_gcc_naming *lt_gcc_naming_of(LT_UNUSED const lt_gcc_call *call) {
  static const lt_gcc_naming none = {.site = ";unknown;unknown;0;0;;"};
  return &none;
}

void lt_gcc_find_names(lt_gcc_call *call) { call->site = lt_gcc_naming_of(call)->site; }
