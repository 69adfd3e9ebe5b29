#include "json_writer.h"

#include "base/utf8.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

// A count that Jansson cannot hold is a string of a null byte and digits, as no text can be.
#define LARGE_COUNT_START "\"\\u0000"

json_t *lt_json_text(const char *text) {
  static const char replacement[] = "\xef\xbf\xbd";
  if (!text) return json_null();
  char *valid = malloc(strlen(replacement) * strlen(text) + 1), *end = valid;
  if (!valid) return NULL;
  while (*text) {
    size_t length = lt_utf8_decode((const unsigned char *)text, &(uint32_t){0});
    end = length ? mempcpy(end, text, length) : stpcpy(end, replacement);
    text += length ? length : 1;
  }
  json_t *string = json_stringn_nocheck(valid, (size_t)(end - valid));
  free(valid);
  return string;
}

json_t *lt_json_count(uint64_t count) {
  return count <= INT64_MAX ? json_integer((json_int_t)count)
                            : json_sprintf("%c%" PRIu64, 0, count);
}

static json_t *drop(json_t *value) {
  json_decref(value);
  return NULL;
}

json_t *lt_json_merge(json_t *object, json_t *members) {
  return json_object_update_new(object, members) == 0 ? object : drop(object);
}

json_t *lt_json_object(const lt_json_field *fields) {
  json_t *object = json_object();
  for (; !fields->key || *fields->key; fields++) {
    if (!fields->key) object = lt_json_merge(object, fields->value);
    else if (json_object_set_new(object, fields->key, fields->value) != 0) object = drop(object);
  }
  return object;
}

json_t *lt_json_append(json_t *array, json_t *item) {
  return json_array_append_new(array, item) == 0 ? array : drop(array);
}

static void start_value(lt_json_writer *writer, const char *key) {
  if (writer->needs_comma) fputc(',', writer->out);
  if (writer->depth && !(key && writer->is_dense))
    fprintf(writer->out, "\n%*s", 2 * writer->depth, "");
  else if (writer->needs_comma) fputc(' ', writer->out);
  if (key) fprintf(writer->out, "\"%s\": ", key);
  writer->needs_comma = true;
}

void lt_json_open(lt_json_writer *writer, const char *key, const char *brackets) {
  start_value(writer, key);
  fputs(brackets, writer->out);
  writer->depth++;
  writer->needs_comma = false;
}

void lt_json_close(lt_json_writer *writer, const char *brackets) {
  writer->depth--;
  if (writer->needs_comma && !writer->is_dense)
    fprintf(writer->out, "\n%*s", 2 * writer->depth, "");
  fputs(brackets, writer->out);
  writer->needs_comma = true;
}

// In ASCII, so that no character of a name can act on a terminal. Null when out of memory.
static const char *encode(lt_json_writer *writer, const json_t *value) {
  for (size_t size = BUFSIZ; size && LT_VECTOR_RESERVE(writer->buffer, size + 1);) {
    size = json_dumpb(value, writer->buffer.at, writer->buffer.capacity,
                      JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    if (!size || size >= writer->buffer.capacity) continue;
    writer->buffer.at[size] = '\0';
    return writer->buffer.at;
  }
  return NULL;
}

// Jansson leaves DEL and '<' as they are. They occur only within strings.
static void write_escaped(const lt_json_writer *writer, const char *text, const char *end) {
  for (; text < end; text++) {
    if (*text == '\x7f' || (*text == '<' && writer->is_in_html))
      fprintf(writer->out, "\\u%04x", *text);
    else putc_unlocked(*text, writer->out);
  }
}

void lt_json_put(lt_json_writer *writer, const char *key, json_t *value) {
  const char *text = encode(writer, value);
  json_decref(value);
  writer->has_failed |= !text;
  if (!text) return;
  start_value(writer, key);
  for (const char *count; (count = strstr(text, LARGE_COUNT_START));) {
    write_escaped(writer, text, count);
    count += strlen(LARGE_COUNT_START);
    text = strchr(count, '"');
    write_escaped(writer, count, text++);
  }
  write_escaped(writer, text, text + strlen(text));
}

void lt_json_put_numbers(lt_json_writer *writer, const char *format, ...) {
  va_list numbers;
  start_value(writer, NULL);
  va_start(numbers, format);
  vfprintf(writer->out, format, numbers);
  va_end(numbers);
}

lt_status lt_json_finish(lt_json_writer *writer) {
  lt_json_close(writer, "}\n");
  LT_VECTOR_FREE(writer->buffer);
  return writer->has_failed ? lt_out_of_memory() : LT_OK;
}
