// Threads that exist for Lighter's sake and never end: root threads, and libomp's in their teams
// and in those of kernels. They must not keep alive a process whose main thread has called
// pthread_exit and whose other threads have ended.
#ifndef LIGHTER_HOST_OWN_THREADS_H
#define LIGHTER_HOST_OWN_THREADS_H

// The caller is one. It may say so any number of times.
void lt_own_threads_join(void);

// In the child of a fork.
void lt_own_threads_forget(void);

#endif
