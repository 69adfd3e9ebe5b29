// A library whose constructor asks for the devices just after another thread has. With MAIN, the
// program that opens it.
#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

static void offload(void) {
#pragma omp target
  usleep(1);
}

#ifdef MAIN
static sem_t is_ready;

static void *race(void *unused) {
  omp_set_default_device(0); // libomp looks names up as it starts
  sem_post(&is_ready);
  usleep(200000);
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
