// The routines that a front end may have to adapt to its compiler.
#ifndef LIGHTER_API_ROUTINES_H
#define LIGHTER_API_ROUTINES_H

#include "map/permanent.h"
#include "runtime/transfer.h"

const char *omp_get_uid_from_device(int number);
int omp_get_device_from_uid(const char *uid);
int tgt_pause_resource(int kind, int number);
int omp_target_is_present(const void *host, int device);
void *omp_get_mapped_ptr(const void *host, int device);

// The work of omp_target_associate_ptr, omp_target_disassociate_ptr and omp_target_memcpy, for a
// caller that has found the devices and set lt_caller.
LT_MUST_USE lt_status lt_routine_associate(lt_device *device, lt_binding binding,
                                           const void *device_memory);
LT_MUST_USE lt_status lt_routine_disassociate(lt_device *device, const void *host);
LT_MUST_USE lt_status lt_routine_copy(const lt_box *box);

#endif
