#include "observe/info/line.h"

#include "base/utf8.h"

#include <errno.h>
#include <stdarg.h>
#include <unistd.h>

_Atomic uint32_t lt_info_flags;

// A file's name must not steer the terminal, or break the line.
static void mask_controls(char *text) {
  while (*text) {
    uint32_t code;
    size_t length = lt_utf8_decode((const unsigned char *)text, &code);
    if (!length || lt_utf8_is_control(code)) memset(text, '?', LT_MAX(length, 1));
    text += LT_MAX(length, 1);
  }
}

static void write_line(lt_info_voice voice, const char *text) {
  char *line;
  int length = asprintf(&line, "%s device %d info: %s\n", voice.part, voice.device, text);
  if (length < 0) return;
  while (write(STDERR_FILENO, line, (size_t)length) < 0 && errno == EINTR) continue;
  free(line);
}

void lt_info_say(lt_info_voice voice, const char *format, ...) {
  int saved_errno = errno;
  char *text;
  va_list arguments;
  va_start(arguments, format);
  if (vasprintf(&text, format, arguments) >= 0) {
    mask_controls(text);
    write_line(voice, text);
    free(text);
  }
  va_end(arguments);
  errno = saved_errno;
}

lt_label lt_info_name(const char *name) {
  lt_label expression = lt_source_expression(name);
  return *expression.text ? expression : (lt_label){"unknown"};
}

lt_label lt_info_place(lt_position position) {
  lt_label place = {"unknown:0:0"};
  const char *slash = memrchr(position.file, '/', (size_t)position.file_length);
  int folder = slash ? (int)(slash + 1 - position.file) : 0;
  if (position.file_length)
    snprintf(place.text, sizeof place.text, "%.*s:%u:%u",
             LT_MIN(position.file_length - folder, 255), position.file + folder, position.line,
             position.column);
  return place;
}

lt_label lt_info_place_of(const lt_activity *construct) {
  const char *first = lt_activity_first_name(construct);
  return lt_info_place(
      lt_source_locate_kernel(construct->plan->site, first, construct->kernel_name));
}
