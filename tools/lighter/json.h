#ifndef LIGHTER_TOOLS_JSON_H
#define LIGHTER_TOOLS_JSON_H

#include <stdio.h>

// Writes any bytes as a JSON string. Those that are not UTF-8 become U+FFFD.
void lt_json_string(FILE *out, const char *text);

#endif
