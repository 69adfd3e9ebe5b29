// The one status type: null for success, else a message worded by whoever first knew the cause.
#ifndef LIGHTER_BASE_STATUS_H
#define LIGHTER_BASE_STATUS_H

#include "base/compiler.h"

// The receiver of a failure owns it, and must pass it on or free it.
typedef struct lt_failure *lt_status;
#define LT_OK ((lt_status)NULL)

#define LT_FAILURE __attribute__((returns_nonnull, cold)) LT_MUST_USE

LT_FAILURE lt_status lt_fail(const char *format, ...) LT_PRINTF(1, 2);

// For the runtime's own bookkeeping, not for device memory. Allocates nothing.
LT_FAILURE lt_status lt_out_of_memory(void);

// Consumes `cause` and returns "CONTEXT: CAUSE".
LT_FAILURE lt_status lt_status_wrap(lt_status cause, const char *format, ...) LT_PRINTF(2, 3);

const char *lt_status_text(lt_status failure);
void lt_status_free(lt_status status);

// Only for callers that hold nothing which an early return would leak.
#define LT_TRY(call)                                                                               \
  do {                                                                                             \
    lt_status tried = (call);                                                                      \
    if (LT_UNLIKELY(tried)) return tried;                                                          \
  } while (0)

#endif
