// Output that flang's and C++'s libraries buffer by themselves, out of the C library's sight.
//
// flang links its library into each executable, shared library and image, and an executable exports
// none of it. So it is reached through the calls that it makes: it writes each statement out if
// isatty says yes, and right after asking that it gives atexit the routine that closes all units.
#ifndef LIGHTER_HOST_LANGUAGE_IO_H
#define LIGHTER_HOST_LANGUAGE_IO_H

#include "base/object.h"

// In the first constructor of the object that holds this address. Returns whether the process has
// been seen to hold flang's library.
bool lt_language_io_adopt(const void *address);

// Kernels may print, so the host's Fortran must keep no text back. It cannot be told that any more
// once it has done I/O.
void lt_language_io_expect_kernels(void);

// Before any of the image's code runs. Its Fortran then prints through C's streams, and keeps
// nothing back.
void lt_language_io_adopt_image(const lt_object *image);

// Takes a routine that closes an object's Fortran units, or one of its static C++ files, for a
// process that will not run its exit handlers. False if there are no more.
bool lt_language_io_take_closer(void (**close)(void *), void **argument);

#endif
