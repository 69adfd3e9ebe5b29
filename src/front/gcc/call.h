// A construct as GCC's code passes it, for OpenMP or for OpenACC.
#ifndef LIGHTER_FRONT_GCC_CALL_H
#define LIGHTER_FRONT_GCC_CALL_H

#include "host/libgomp/libgomp.h"
#include "map/plan.h"

// The low byte of a kind. The high one is the logarithm of the item's alignment.
enum {
  LT_GCC_ALLOC = 0x00,
  LT_GCC_TO = 0x01,
  LT_GCC_FROM = 0x02,
  LT_GCC_POINTER = 0x04,
  LT_GCC_DESCRIPTOR = 0x05,
  LT_GCC_PRESENT = 0x06,
  LT_GCC_DELETE = 0x07,
  LT_GCC_DEVICE_POINTER = 0x08,
  LT_GCC_DEVICE_RESIDENT = 0x09,
  LT_GCC_IF_PRESENT = 0x0b,
  LT_GCC_FIRSTPRIVATE = 0x0c,
  LT_GCC_VALUE = 0x0d,
  LT_GCC_USE_DEVICE = 0x0e,
  LT_GCC_EMPTY = 0x0f,
  LT_GCC_USE_DEVICE_IF_PRESENT = 0x10,
  LT_GCC_RELEASE = 0x17,
  LT_GCC_STRUCT = 0x1c,
  LT_GCC_ALWAYS_POINTER = 0x1d,
  LT_GCC_POINTER_TO_EMPTY = 0x1e,
  LT_GCC_DELETE_EMPTY = 0x1f,
  LT_GCC_ATTACH = 0x50,
  LT_GCC_DETACH = 0x51,
  LT_GCC_ATTACH_TO_EMPTY = 0x52,
  LT_GCC_UNORDERED_STRUCT = 0x5c,
  LT_GCC_FINAL_DETACH = 0xd1,

  // Added to TO, FROM or both, and the last two also to ALLOC.
  LT_GCC_ALWAYS = 0x10,
  LT_GCC_ALWAYS_PRESENT = 0x94,
  LT_GCC_IMPLICIT = 0x60,
  LT_GCC_FORCE = 0x80,
};

typedef struct {
  size_t count;
  void **addresses;
  const size_t *sizes; // of a pointer, its bias; of a struct, how many members follow
  const uint16_t *kinds;
} lt_gcc_maps;

static inline unsigned lt_gcc_kind(const lt_gcc_maps *maps, size_t index) {
  return maps->kinds[index] & 0xffU;
}

static inline bool lt_gcc_is_pointer(unsigned kind) {
  return kind == LT_GCC_POINTER || kind == LT_GCC_POINTER_TO_EMPTY ||
         kind == LT_GCC_ALWAYS_POINTER || kind == LT_GCC_ATTACH || kind == LT_GCC_ATTACH_TO_EMPTY ||
         kind == LT_GCC_DETACH || kind == LT_GCC_FINAL_DETACH;
}

typedef struct {
  lt_construct_kind kind;
  bool is_openacc;
  bool is_region;   // the start of a data region, which lt_gcc_end_region ends
  bool is_declared; // by OpenACC's `declare`, whose start and end are calls of their own
  bool is_deferred; // it has `nowait` or `async`
  int device;       // Lighter's number for it, or LT_GCC_HOST
  lt_gcc_maps maps;
  const void *caller;     // the return address of the program's call
  lt_gomp_region *kernel; // the host's version of a target construct's region

  // As base/source.h reads them; null until names.h has found them. They last.
  const char *site;
  const char *const *names; // one for each map
} lt_gcc_call;

// For a construct that has asked for the host without naming it, as a false `if` does.
enum { LT_GCC_HOST = INT32_MIN };

#endif
