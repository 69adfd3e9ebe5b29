// What the recorder and the commands agree on: the names in a recording's folder, the request, and
// which kernels a pattern means.
#ifndef LIGHTER_RECORD_FOLDER_H
#define LIGHTER_RECORD_FOLDER_H

#include "base/status.h"
#include "base/vector.h"

#include <inttypes.h>
#include <limits.h>

// From `lighter record` to the programs that it runs.
#define LT_RECORD_FOLDER_VARIABLE "_LIGHTER_RECORD"
#define LT_RECORD_KERNEL_VARIABLE "_LIGHTER_RECORD_KERNEL"
#define LT_RECORD_LAUNCH_VARIABLE "_LIGHTER_RECORD_LAUNCH"
#define LT_RECORD_ALL_DATA_VARIABLE "_LIGHTER_RECORD_ALL_DATA"

#define LT_FOLDER_LAUNCH "launch-"   // and a number
#define LT_FOLDER_CODE "code-"       // and a checksum
#define LT_FOLDER_PARTIAL "partial-" // a file that is being written
#define LT_FOLDER_RANK "rank"        // and a number: a folder like this one

// A line for each kernel that a process launched: its symbol, a tab and its position.
#define LT_FOLDER_KERNELS "kernels"

#define LT_FOLDER_CODE_FORMAT LT_FOLDER_CODE "%016" PRIx64

// Fails if it is too long.
LT_MUST_USE lt_status lt_folder_path(char path[PATH_MAX], const char *folder, const char *format,
                                     ...) LT_PRINTF(3, 4);

// A shell's pattern, for any part of the symbol or the end of the position. Null matches all.
bool lt_folder_is_match(const char *pattern, const char *symbol, const char *position);

#endif
