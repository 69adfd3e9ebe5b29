// Forks that go wrong if a module has state of its own in place of the runtime's.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static _Thread_local int lingers;
static atomic_int is_walking, has_walked;

int dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *), void *argument) {
  Dl_info caller;
  if (lingers && dladdr(__builtin_return_address(0), &caller) &&
      strstr(caller.dli_fname, "libomptarget")) {
    lingers = 0;
    is_walking = 1;
    has_walked = 1;
    usleep(200000);
    is_walking = 0;
  }
  return ((__typeof__(dl_iterate_phdr) *)dlsym(RTLD_NEXT, __func__))(visit, argument);
}

// The checker has the runtime look for a variable on the stack among the loaded files too.
static void *offload(void *lingering) {
  int x = 0;
  lingers = lingering != NULL;
#pragma omp target map(x)
  x++;
  return NULL;
}

static int status_of(pid_t child) {
  int outcome;
  return waitpid(child, &outcome, 0) != child || outcome != 0;
}

static int fork_during_a_walk(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, offload, &thread);
  while (!has_walked) usleep(100);
  pid_t child = fork();
  if (!child) _exit(is_walking);
  pthread_join(thread, NULL);
  return status_of(child);
}

// So many that they share pages, which come from the link to the worker.
static int fill_a_device_in_a_child(void) {
  enum { BLOCKS = 40000, DEVICE = 1 };
  static int *blocks[BLOCKS];
  int host = omp_get_initial_device(), wrong = 0;
  pid_t child = fork();
  if (child) return status_of(child);
  for (int i = 0; i < BLOCKS; i++) {
    blocks[i] = omp_target_alloc(64, DEVICE);
    omp_target_memcpy(blocks[i], &i, sizeof i, 0, 0, DEVICE, host);
  }
  for (int i = 0, value = -1; i < BLOCKS; i++) {
    omp_target_memcpy(&value, blocks[i], sizeof value, 0, 0, host, DEVICE);
    wrong |= value != i;
    omp_target_free(blocks[i], DEVICE);
  }
  exit(wrong);
}

int main(int count, char **words) {
  (void)count;
  offload(NULL);
  return strcmp(words[1], "walk") == 0 ? fork_during_a_walk() : fill_a_device_in_a_child();
}
