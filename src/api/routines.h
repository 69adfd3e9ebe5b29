// The routines that a front end may have to adapt to its compiler.
#ifndef LIGHTER_API_ROUTINES_H
#define LIGHTER_API_ROUTINES_H

#include <stddef.h>

const char *omp_get_uid_from_device(int number);
int omp_get_device_from_uid(const char *uid);
int tgt_pause_resource(int kind, int number);
int omp_target_is_present(const void *host, int device);
void *omp_get_mapped_ptr(const void *host, int device);

#endif
