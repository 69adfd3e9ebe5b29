// Writing out what the program has buffered, where no call of exit will.
#ifndef LIGHTER_HOST_FLUSH_H
#define LIGHTER_HOST_FLUSH_H

// Flushes the C streams that no other thread is using just now.
void lt_flush_streams(void);

// For a process that is about to end by _exit or a signal, also from a signal handler. Flushes C's
// streams and C++'s standard ones, and closes Fortran's units and C++'s static files, but runs none
// of the program's code. It gives up on what hangs or crashes. From here on, another thread that
// crashes just stops.
void lt_flush_before_death(void);

#endif
