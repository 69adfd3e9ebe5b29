// Threads of the runtime's own.
#ifndef LIGHTER_BASE_THREAD_H
#define LIGHTER_BASE_THREAD_H

#include <pthread.h>

// As pthread_create, but the thread takes none of the signals that are meant for the program.
int lt_thread_start(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                    void *argument);

#endif
