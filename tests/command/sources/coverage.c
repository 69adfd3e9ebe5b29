// A correct program for test_check_coverage.py. Each argument is a step.
#include <dlfcn.h>
#include <omp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int work(int device, int offloads) {
  int x = 0;
#pragma omp target map(x) device(device) if (offloads)
  x++;
  return x;
}

#ifdef LIBRARY
int work_in_library(int offloads) { return work(0, offloads); }
#else
static int call_library(const char *path, int offloads) {
  int (*function)(int) = (int (*)(int))dlsym(dlopen(path, RTLD_NOW), "work_in_library");
  for (int i = 0; i < 1000; i++)
    if (function(offloads) != 1) return 0;
  return 1;
}

static int fork_idle_child(void) {
  pid_t child = fork();
  if (!child) _exit(0);
  return waitpid(child, NULL, 0) == child;
}

static int take_step(char ***words) {
  const char *step = *(*words)++;
  if (!strcmp(step, "device")) return work(0, 1);
  if (!strcmp(step, "host")) return work(omp_get_initial_device(), 1);
  if (!strcmp(step, "if")) return work(0, 0);
  if (!strcmp(step, "library")) return call_library(*(*words)++, 1);
  if (!strcmp(step, "library-if")) return call_library(*(*words)++, 0);
  if (!strcmp(step, "fork")) return fork_idle_child();
  if (!strcmp(step, "signal")) raise(atoi(**words));
  if (!strcmp(step, "exit")) exit(atoi(**words));
  return 0;
}

int main(int count, char **words) {
  (void)count;
  for (words++; *words;)
    if (!take_step(&words)) return 9;
  return 0;
}
#endif
