// Launches a kernel until its input ends, and checks every result bit for bit against the first.
// Usage: hot KERNEL [fork|pause|children]. It may also be opened as a library.
#include <math.h>
#include <omp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIZE = 1 << 14, MOST_TAPS = 8 };
static double x[SIZE + MOST_TAPS], z[SIZE];

#pragma omp declare target
long launches;
static long count_privately(void) {
  static long count;
  return ++count;
}
#pragma omp end declare target

static long counted;

// Far quicker once the divisor is known.
static void divide(int divisor, int step) {
#pragma omp target teams map(counted) num_teams(1)
  {
    launches++;
    counted = count_privately() + step % 2;
#pragma omp distribute
    for (int part = 0; part < 2; part++) {
#pragma omp parallel for
      for (int i = part * SIZE / 2; i < (part + 1) * SIZE / 2; i++)
        z[i] = i / divisor / divisor % divisor + i % divisor;
    }
  }
  counted -= step % 2;
}

// A compiler that knows `scale` could round its products and its power ahead of time.
static void filter(int taps, double scale) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < SIZE; i++) {
    double sum = scale * scale + x[i];
    for (int j = 0; j < taps; j++) sum += (scale * j + 0.1) * x[i + j];
    z[i] = i % 1024 ? sum : pow(sum, scale * 0 + taps);
  }
}

static void reassociate(int n) {
#pragma omp target
  {
#pragma clang fp reassociate(on)
    double sum = 0;
    for (int i = 0; i < n; i++) sum += x[i];
    z[0] = sum;
  }
}

static void expect(int holds, const char *what) {
  if (!holds) exit((puts(what), 1));
}

static void launch(const char *kernel, int step) {
  static double first[2][SIZE];
  static long expected;
  static int has_first[2];
  int side = step / 3 % 2;
  if (!step) expected = 0;
  if (strcmp(kernel, "divide") == 0) divide(side ? 8 : 4, step);
  else if (strcmp(kernel, "filter") == 0) filter(side ? 2 : 3, 0.3);
  else reassociate(SIZE);
  if (!has_first[side]++) memcpy(first[side], z, sizeof z);
  expect(memcmp((void *)first[side], (void *)z, sizeof z) == 0, "a result has changed");
  if (strcmp(kernel, "divide") != 0) return;
#pragma omp target update from(launches)
  expected++;
  expect(launches == expected && counted == expected, "a variable is not shared");
}

static int has_input(void) { return poll(&(struct pollfd){0, POLLIN, 0}, 1, 0) == 0; }

static volatile sig_atomic_t has_heard_of_child;
static void hear(int number) { has_heard_of_child = number; }

int run(const char *kernel, const char *also, int least_steps) {
  int watches_children = strcmp(also, "children") == 0;
  if (watches_children) signal(SIGCHLD, hear);
  for (int i = 0; i < SIZE + MOST_TAPS; i++) x[i] = 1.0 / (i + 3);
  for (int step = 0, all = 0; all < least_steps || has_input(); step++, all++) {
    launch(kernel, step);
    if (watches_children) expect(waitpid(-1, NULL, WNOHANG) < 0, "it has a child");
    if (step % 200 != 199) continue;
    if (strcmp(also, "pause") == 0) {
      expect(omp_pause_resource(omp_pause_hard, 0) == 0, "it cannot pause");
      step = -1;
    } else if (strcmp(also, "fork") == 0) {
      int outcome = 0;
      if (fork() == 0) {
        for (int i = 1; i < 20; i++) launch(kernel, step + i);
        exit(0);
      }
      expect(wait(&outcome) > 0 && !outcome, "the child has failed");
    }
  }
  expect(!has_heard_of_child, "it got SIGCHLD");
  return 0;
}

int main(int argc, char **argv) { return run(argv[1], argc > 2 ? argv[2] : "", 600); }
