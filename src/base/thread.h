// Threads of Lighter's own, and what /proc tells of a process's.
#ifndef LIGHTER_BASE_THREAD_H
#define LIGHTER_BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <sys/types.h>

// As pthread_create, but the thread takes none of the signals that are meant for the program.
int lt_thread_start(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                    void *argument);

#define LT_STATIC_TLS_TUNABLE "glibc.rtld.optional_static_tls"

// What that takes of every thread's stack, by the environment.
size_t lt_thread_tls_reserve(void);

typedef struct {
  char name[16];
  bool has_ended;
  int others;   // in its process, which for a main thread may go on after it has ended
  pid_t parent; // of its process
} lt_thread_facts;

// `process` 0 is this one, and `thread` 0 the main one. All zero if /proc does not tell.
lt_thread_facts lt_thread_examine(pid_t process, pid_t thread);

#endif
