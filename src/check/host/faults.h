// Catching the host's accesses to closed pages and to device memory.
#ifndef LIGHTER_CHECK_HOST_FAULTS_H
#define LIGHTER_CHECK_HOST_FAULTS_H

// Once, as the checker starts.
void lt_host_faults_catch(void);

#endif
