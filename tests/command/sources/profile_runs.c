// Ways for a profiled program to go on, and to end. Usage: WAY [NUMBER]
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void send_again(int times) {
  static int a[10];
  for (int i = 0; i < times; i++) {
#pragma omp target data map(to : a)
    {
#pragma omp target
      (void)a[0];
    }
  }
}

// The children offload first, and send 3, 4, ... times.
static void fork_children(int count) {
  for (int child = 0; child < count; child++) {
    if (fork() == 0) {
      send_again(3 + child);
      exit(EXIT_SUCCESS);
    }
    wait(NULL);
  }
}

static void fork_after_offloading(void) {
  send_again(5);
  fork_children(1);
}

// Threads share its hash. Only the second copy repeats an earlier one.
static void send_large(void) {
  enum { SIZE = (8 << 20) + 5 };
  static char large[SIZE];
#pragma omp target data map(alloc : large)
  for (int i = 0; i < 5; i++) {
    if (i == 2) large[SIZE - 1] = 1;
    if (i == 3) large[0] = 1;
    if (i == 4) large[0] = 0, large[1 << 20] = 1;
#pragma omp target update to(large)
#pragma omp target
    (void)large[0];
#pragma omp target update from(large)
  }
}

// As a wild pointer might, but it spares the counts, so that there is something to read.
static void scribble(void) {
  enum { PROFILE = 2 << 20, DEVICES = PROFILE + 128, WORDS = 16384 };
  static unsigned noise[WORDS];
  for (int i = 0; i < WORDS; i++) noise[i] = (unsigned)rand() >> rand() % 32;
  int file = open(getenv("_LIGHTER_PROFILE"), O_WRONLY);
  if (pwrite(file, noise, sizeof noise, DEVICES) < 0) abort();
  _exit(EXIT_SUCCESS);
}

int main(int argc, char **argv) {
  int number = argc > 2 ? atoi(argv[2]) : 0;
  if (strcmp(argv[1], "large") == 0) send_large();
  if (strcmp(argv[1], "fork") == 0) fork_children(number);
  if (strcmp(argv[1], "fork-later") == 0) fork_after_offloading();
  send_again(strcmp(argv[1], "repeat") == 0 ? number : 10);
  if (strcmp(argv[1], "signal") == 0) raise(number);
  if (strcmp(argv[1], "scribble") == 0) scribble();
  puts("done");
  if (strcmp(argv[1], "wait") == 0 && fflush(stdout) == 0) pause();
  return strcmp(argv[1], "exit") == 0 ? number : 0;
}
