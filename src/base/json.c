#include "base/json.h"

#include "base/utf8.h"

void lt_json_string(FILE *out, const char *text) {
  fputc('"', out);
  for (const unsigned char *at = (const unsigned char *)text; *at;) {
    uint32_t code;
    size_t length = lt_utf8_decode(at, &code);
    if (length == 0) fputs("\\ufffd", out);
    else if (code == '"' || code == '\\') fprintf(out, "\\%c", *at);
    else if (lt_utf8_is_control(code)) fprintf(out, "\\u%04x", code);
    else fwrite(at, 1, length, out);
    at += length ? length : 1;
  }
  fputc('"', out);
}

void lt_json_member(FILE *out, const char *name, const char *text) {
  fprintf(out, ", \"%s\": ", name);
  if (text) lt_json_string(out, text);
  else fputs("null", out);
}

void lt_json_start_item(FILE *out, size_t index, int depth) {
  fprintf(out, "%s\n%*s", index ? "," : "", 2 * depth, "");
}
