// What kernels print goes to the host, which writes it to its own streams. So it stays in order
// with the program's output, and follows a redirection that the program makes after the worker's
// start.
#ifndef LIGHTER_WORKER_PRINTING_H
#define LIGHTER_WORKER_PRINTING_H

#include "base/compiler.h"

// Takes text for descriptor 1 or 2. False leaves it to the worker's own descriptor.
typedef bool lt_printing_sink(int file, const char *text, size_t size);

// Replaces stdout and stderr. It comes before C++'s library is loaded, which keeps the two.
void lt_printing_divert(lt_printing_sink *sink);

// From now on, drops the text of each thread for which `test` is true.
void lt_printing_mute(bool (*test)(void));

// After freopen, which makes ordinary streams of them.
void lt_printing_divert_again(void);

// Without a buffer, each thread's text is written by that thread.
void lt_printing_set_buffered(bool is_buffered);

// After the program's code has run. It also flushes the files that kernels have left open, since a
// worker gets no notice of its end.
void lt_printing_flush(void);

// To the worker's own descriptor.
bool lt_printing_write(int file, const char *text, size_t size);

#endif
