// Every thread of the worker has a stack for signals, so that it can report its own overflow.
// libomp makes most of them, hence this stands in for pthread_create. A sanitizer does both itself.
#include "base/pages.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#ifndef LIGHTER_ADDRESS_SANITIZER
#define STACK_SIZE (256 * LT_KIB)

typedef struct {
  void *(*run)(void *);
  void *argument;
} start;

static void take_away(void *stack) {
  sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
  if (stack) lt_pages_unmap(stack, STACK_SIZE);
}

static void *run_with_stack(void *argument) {
  start given = *(start *)argument;
  free(argument);
  stack_t stack = {.ss_sp = lt_pages_map(STACK_SIZE), .ss_size = STACK_SIZE};
  void *result;
  if (stack.ss_sp) sigaltstack(&stack, NULL);
  pthread_cleanup_push(take_away, stack.ss_sp);
  result = given.run(given.argument);
  pthread_cleanup_pop(1);
  return result;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
__attribute__((visibility("default"))) int pthread_create(pthread_t *thread,
                                                          const pthread_attr_t *attributes,
                                                          void *(*run)(void *), void *argument) {
  __typeof__(pthread_create) *create =
      (__typeof__(pthread_create) *)dlsym(RTLD_NEXT, "pthread_create");
  if (!create) return EAGAIN;
  // libomp and MPI abort when they get no thread, which is worse than one without such a stack.
  start *given = malloc(sizeof *given);
  if (!given) return create(thread, attributes, run, argument);
  *given = (start){run, argument};
  int error = create(thread, attributes, run_with_stack, given);
  if (error) free(given);
  return error;
}
#endif
