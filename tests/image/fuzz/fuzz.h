// What the fuzzers share.
#ifndef LIGHTER_TESTS_FUZZ_H
#define LIGHTER_TESTS_FUZZ_H

#include "base/status.h"
#include "image/bytes.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void expect(bool holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "expected: %s\n", what);
  abort();
}

static inline bool succeeds(lt_status status) {
  bool is_ok = !status;
  expect(is_ok || *lt_status_text(status), "a failure names its cause");
  lt_status_free(status);
  return is_ok;
}

static inline void expect_within(lt_bytes part, lt_bytes whole) {
  expect(!part.size ||
             (part.at >= whole.at && lt_fits((size_t)(part.at - whole.at), part.size, whole.size)),
         "a part lies within the input");
}

#endif
