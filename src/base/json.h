#ifndef LIGHTER_BASE_JSON_H
#define LIGHTER_BASE_JSON_H

#include <stdio.h>

// Writes any bytes as a JSON string. Those that are not UTF-8 become U+FFFD.
void lt_json_string(FILE *out, const char *text);

// Writes a member that follows another one. The text may be null.
void lt_json_member(FILE *out, const char *name, const char *text);

// Starts a line for an array's item, after a comma unless it is the first.
void lt_json_start_item(FILE *out, size_t index, int depth);

#endif
