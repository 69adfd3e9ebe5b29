// Writes a JSON document of Jansson's values. Long arrays go out item by item, so a report is never
// held in memory as a whole.
#ifndef LIGHTER_TOOLS_JSON_WRITER_H
#define LIGHTER_TOOLS_JSON_WRITER_H

#include "base/status.h"
#include "base/vector.h"

#include <jansson.h>

// Starts zeroed, but for the first three. base/output.c knows an earlier report by its layout.
typedef struct {
  FILE *out;
  bool is_dense;   // only an array's items start a line
  bool is_in_html; // has no '<', which could end a script element
  bool needs_comma, has_failed;
  int depth;
  LT_VECTOR(char) buffer;
} lt_json_writer;

// Any bytes as a string; those that are not UTF-8 become U+FFFD. A null pointer gives JSON's null.
json_t *lt_json_text(const char *text);

// Exact even beyond Jansson's signed integers.
json_t *lt_json_count(uint64_t count);

typedef struct {
  const char *key; // null if the value is an object whose members are meant
  json_t *value;
} lt_json_field;

// LT_JSON_OBJECT({"line", lt_json_count(line)}, ...)
#define LT_JSON_OBJECT(...) lt_json_object((lt_json_field[]){__VA_ARGS__, {"", NULL}})

// These take over the values, and return null if one is or when out of memory.
json_t *lt_json_object(const lt_json_field *fields); // up to an empty key
json_t *lt_json_merge(json_t *object, json_t *members);
json_t *lt_json_append(json_t *array, json_t *item);

// `key` is null for the document and for an array's item. `brackets` may be several, as in "[{".
void lt_json_open(lt_json_writer *writer, const char *key, const char *brackets);
void lt_json_close(lt_json_writer *writer, const char *brackets);

// Takes over the value. A null pointer means that memory ran out, which lt_json_finish reports.
void lt_json_put(lt_json_writer *writer, const char *key, json_t *value);

// An item that is only numbers, for a great many of them: Jansson takes four times as long.
void lt_json_put_numbers(lt_json_writer *writer, const char *format, ...) LT_PRINTF(2, 3);

// Closes the document's object. Errors of the stream are left in it, for its owner.
LT_MUST_USE lt_status lt_json_finish(lt_json_writer *writer);

#endif
