// Marks a definition as part of the library's interface; exports.map gives it its version.
#ifndef LIGHTER_API_EXPORT_H
#define LIGHTER_API_EXPORT_H

// Compiled code and omp.h declare these functions, so the library has no header for them.
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#define LT_EXPORT __attribute__((visibility("default")))

// For a parameter that the interface has and Lighter does not need.

#endif
