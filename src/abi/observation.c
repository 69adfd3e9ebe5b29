// LLVM's routines that print what the runtime does.
#include "abi/dispatch.h"
#include "abi/export.h"

LT_EXPORT void __tgt_set_info_flag(uint32_t flags) {
  if (lt_abi_routine_succeeded(__func__, lt_observing_start(flags != 0)) && lt_observing())
    lt_observers_module->set_info(flags);
}
