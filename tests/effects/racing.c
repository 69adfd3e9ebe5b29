// A library whose constructor asks for the devices just after another thread has. With MAIN, the
// program that opens it; with JOINING too, only once that thread is about to start MPI.
#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void offload(void) {
#pragma omp target
  usleep(1);
}

#ifdef MAIN
static sem_t is_ready;

static void let_main_open_it(void) {
  sem_post(&is_ready);
  usleep(200000);
}

#ifdef JOINING
// The thread takes this name for as long as it starts MPI.
int prctl(int option, const char *name, long third, long fourth, long fifth) {
  enum { SET_NAME = 15 };
  if (option == SET_NAME && strcmp(name, "lighter-mpi") == 0) let_main_open_it();
  return (int)syscall(SYS_prctl, option, name, third, fourth, fifth);
}
#endif

static void *race(void *unused) {
  omp_set_default_device(0); // libomp looks names up as it starts
#ifndef JOINING
  let_main_open_it();
#endif
  offload();
  return unused;
}

int main(int argc, char **argv) {
  pthread_t thread;
  pthread_create(&thread, NULL, race, NULL);
  sem_wait(&is_ready);
  return !dlopen(argv[argc - 1], RTLD_NOW);
}
#else
__attribute__((constructor)) static void start(void) {
  sleep(1);
  offload();
}
#endif
