// What the runtime and its compiler, lighter-jit, agree on, beside that program's command line.
#ifndef LIGHTER_JIT_PROTOCOL_H
#define LIGHTER_JIT_PROTOCOL_H

// A kernel that may be specialized has an array of 64-bit words, named like it with this suffix.
// The first is the number of its parameters. Each other has the bits that the kernel uses of one
// parameter, or is 0 if that is no scalar.
#define LT_JIT_SCALARS_SUFFIX ".scalars"
enum { LT_JIT_MOST_PARAMETERS = 64 };

// An array of addresses: those of the variables that such kernels use, and a null. A variant
// imports the Nth under this name with ".N" added.
#define LT_JIT_SHARED "lighter.shared"

// The exit status when the LLVM that it was given cannot be loaded.
enum { LT_JIT_LACKS_LLVM = 3 };

#endif
