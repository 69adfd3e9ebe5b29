// Waits for the signal in argv[1] with data on a device, and then prints that. With a second
// argument, the signal comes of the worker's own use of time.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static volatile sig_atomic_t is_told;

static void note(int number) { is_told = number; }

int main(int argc, char **argv) {
  int number = (int)strtol(argv[1], NULL, 10), state = 0;
  signal(number, note);
#pragma omp target data map(state)
  {
#pragma omp target map(state)
    {
      struct rlimit limit;
      getrlimit(RLIMIT_CPU, &limit);
      limit.rlim_cur = 1;
      if (argc > 2) setrlimit(RLIMIT_CPU, &limit);
      state = 41;
    }
    int worker = 0;
#pragma omp target map(worker)
    worker = getpid();
    if (argc == 2) kill(worker, number), raise(number), usleep(50000);
    while (!is_told) {
#pragma omp target
      for (volatile int i = 0; i < 1000000;) i = i + 1;
    }
#pragma omp target map(state)
    state++;
  }
  printf("%d\n", state);
}
