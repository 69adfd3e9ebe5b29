// With an audit module, glibc sizes static thread-local storage before it has seen the program's
// libraries. Those that need some, such as jemalloc and GCC's sanitizers, must fit in its reserve.
#ifndef LIGHTER_TOOLS_STATIC_TLS_H
#define LIGHTER_TOOLS_STATIC_TLS_H

#include "base/status.h"

// Raises the reserve that lt_environment_select_lighter has set, if a program that the command
// names needs more.
LT_MUST_USE lt_status lt_static_tls_make_room(char **command);

#endif
