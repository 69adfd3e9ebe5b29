// Archer is the OMPT tool that tells ThreadSanitizer of libomp's barriers, locks and tasks.
#ifndef LIGHTER_HOST_LIBOMP_ARCHER_H
#define LIGHTER_HOST_LIBOMP_ARCHER_H

// Once, and only under that sanitizer.
void lt_archer_warn_if_missing(void);

#endif
