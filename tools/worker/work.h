// The commands that copy and launch. They gather into a batch, so that a GPU is waited for once.
#ifndef LIGHTER_WORKER_WORK_H
#define LIGHTER_WORKER_WORK_H

#include "server.h"

// For a write, read, fill or launch. The bytes are in use until the work has run.
LT_MUST_USE lt_status lt_work_add(lt_server *server, const lt_command *command, lt_bytes bytes);

LT_MUST_USE lt_status lt_work_run(lt_server *server);

// This runs at once, and so follows lt_work_run.
LT_MUST_USE lt_status lt_work_copy_across(lt_server *server, const lt_command *command,
                                          lt_bytes bytes);

#endif
