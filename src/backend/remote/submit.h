// A batch as commands. Copies that the transport lets the host make itself need none.
#ifndef LIGHTER_BACKEND_REMOTE_SUBMIT_H
#define LIGHTER_BACKEND_REMOTE_SUBMIT_H

#include "backend/backend.h"

lt_status lt_remote_submit(lt_backend_device *device, const lt_batch *batch,
                           lt_backend_queue **queue);
bool lt_remote_test(lt_backend_device *device, lt_backend_queue *queue);
lt_status lt_remote_finish(lt_backend_device *device, lt_backend_queue *queue);

// Before the worker runs the program's code, so that what both sides print stays in order.
void lt_remote_flush_output(void);

#endif
