// There is no checker for this processor, and the command refuses --check before it comes to this.
#include "checked.h"

const lt_backend *lt_checked_start(const lt_backend *isolated) { return isolated; }

void lt_checked_name_block(LT_UNUSED uintptr_t address, LT_UNUSED const char *name,
                           LT_UNUSED const char *site) {}

void lt_checked_expect_launch(LT_UNUSED const char *site) {}
void lt_checked_finish(void) {}
