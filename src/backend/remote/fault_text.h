// A kernel's fault in words.
#ifndef LIGHTER_BACKEND_REMOTE_FAULT_TEXT_H
#define LIGHTER_BACKEND_REMOTE_FAULT_TEXT_H

#include "backend/remote/protocol.h"

enum { LT_FAULT_TEXT_SIZE = 160 };

// Points to the checker, unless that has judged the fault already. Allocates nothing.
void lt_fault_explain(const lt_fault *fault, bool was_judged, char text[LT_FAULT_TEXT_SIZE]);

// What most often lies behind a worker's death by this signal, in brackets; or "".
const char *lt_fault_guess_cause(int signal);

#endif
