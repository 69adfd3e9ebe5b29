// What the symbols and the instructions of an AMD code object reveal.
#ifndef LIGHTER_IMAGE_AMD_CODE_H
#define LIGHTER_IMAGE_AMD_CODE_H

#include "image/elf.h"

// False only if it has no such variable, or none of its code can reach that. A device runtime keeps
// the variables that the host fills in, even where the code that reads them has been dropped.
bool lt_amd_code_may_use(const lt_elf *elf, const char *variable);

// Refuses one from ROCm's own compilers that calls the host, whose protocols are not LLVM's.
LT_MUST_USE lt_status lt_amd_code_check_host_calls(const lt_elf *elf);

#endif
