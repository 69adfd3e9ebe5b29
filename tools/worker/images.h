// The commands that load images and find what is in them.
#ifndef LIGHTER_WORKER_IMAGES_H
#define LIGHTER_WORKER_IMAGES_H

#include "server.h"

// Any other command counts as damaged.
LT_MUST_USE lt_status lt_images_carry_out(lt_server *server, const lt_command *command,
                                          lt_bytes bytes);

// The back end's kernel for the host's number; null if there is none.
void *lt_images_kernel_to_launch(lt_server *server, uint64_t number);

// Before this thread runs any of the program's code.
void lt_images_prepare_for_code(lt_server *server, uint64_t device_count);

#endif
