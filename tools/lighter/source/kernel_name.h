#ifndef LIGHTER_TOOLS_SOURCE_KERNEL_NAME_H
#define LIGHTER_TOOLS_SOURCE_KERNEL_NAME_H

// "FUNCTION, line N" for a kernel's symbol, or the symbol itself if no compiler made it up.
// The caller frees it. Null when out of memory.
char *lt_kernel_describe(const char *symbol);

#endif
