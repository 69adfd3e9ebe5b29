// Threads of the runtime's own.
#ifndef LIGHTER_BASE_THREAD_H
#define LIGHTER_BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <sys/types.h>

// As pthread_create, but the thread takes none of the signals that are meant for the program.
int lt_thread_start(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                    void *argument);

typedef struct {
  bool has_main_ended;
  int others;
} lt_thread_census;

// Of the whole process. All zero if /proc does not tell.
lt_thread_census lt_thread_count(void);
lt_thread_census lt_thread_count_of(pid_t process);

#endif
