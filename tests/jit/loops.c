// Loops that the build vectorizes, at every short length and offset, against the host's results.
#include <omp.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST = 70, SIZE = 4 * LONGEST };

#define HEAVY(x) ((((((((x) * 3 + 1) * (x) + 5) * (x) + 7) * (x) + 2) * (x) + 9) * (x) + 4) * (x))

#pragma omp declare target
static __attribute__((noinline)) unsigned loops(unsigned *to, const unsigned *from, double *real,
                                                int first, int n) {
  unsigned sum = (unsigned)first, most = n > 10 ? 5 : 900;
  for (int i = first; i < n; i++) to[i] = HEAVY(from[i]); // may overlap
  for (int i = n - 1; i >= first; i--) to[i] ^= HEAVY(to[i] + (unsigned)i);
  for (int i = first; i < n; i++) sum += HEAVY(from[i]) >> 3;
  for (int i = 0; i < n; i++) most = (from[i] & 1023) > most ? from[i] & 1023 : most;
  for (double *at = real + first; at < real + n; at++) *at = HEAVY(*at);
  for (long i = n; i > first; i--) real[i + LONGEST] = HEAVY(real[i + LONGEST]) + (double)(int)i;
  for (int i = 0, j = first; i < n; i++, j += 3) to[i + LONGEST] += HEAVY((unsigned)j);
  return sum + most;
}
#pragma omp end declare target

int main(void) {
  int on_host = 0;
  for (int n = 0; n <= LONGEST; n++) {
    for (int shape = 0; shape < 3 * 6; shape++) {
      unsigned words[2][SIZE], got = 0;
      double reals[2][SIZE];
      int first = shape % 3, distance = (int[]){0, 1, 3, 5, 9, 2 * LONGEST}[shape / 3];
      for (int i = 0; i < 2 * SIZE; i++)
        words[i / SIZE][i % SIZE] = (unsigned)(i % SIZE * 37), reals[i / SIZE][i % SIZE] = i % 4;
      unsigned wanted = loops(words[0] + distance, words[0], reals[0], first, n);
#pragma omp target map(words[1], reals[1]) map(from : got, on_host)
      got = loops(words[1] + distance, words[1], reals[1], first, n),
      on_host = omp_is_initial_device();
      int differs = got != wanted || memcmp(words[0], words[1], sizeof words[0]) != 0;
      for (int i = 0; i < SIZE; i++) differs |= reals[0][i] != reals[1][i];
      if (differs) return printf("wrong from %d to %d, %d apart\n", first, n, distance), 1;
    }
  }
  return puts(on_host ? "host" : "device") < 0;
}
