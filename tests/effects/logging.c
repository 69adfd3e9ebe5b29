// Uses logger.c on the host, and with CALLS in a kernel too.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int square(int number);
void write_log(int appends, const char *text);

int main(int argc, char **argv) {
  int result = 0, worker = 0, appends = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1;
  FILE *results = fopen("result.txt", "w");
  if (!results) abort();
  fclose(results);
  write_log(0, "before ");
  write_log(1, "before ");
#pragma omp target map(result, worker)
  {
#ifdef CALLS
    result = square(7);
    write_log(appends, "kernel ");
#else
    result = 49 * appends;
#endif
    worker = getpid();
    puts("kernel");
  }
  if (!getenv("LIGHTER_CLUSTER") && worker != getpid()) kill(worker, SIGUSR1);
  raise(SIGUSR1);
#pragma omp target
  usleep(10000);
  write_log(0, "after ");
  printf("%d %c\n", result, getchar());
}
