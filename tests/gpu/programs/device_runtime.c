// What only the device runtime's own code can show. Prints each part's name and verdict.
#include <math.h>
#include <omp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

// The optimizer cannot see into this, so it leaves its callers in generic mode.
__attribute__((optnone, noinline)) static void count_alone(int *counter) {
  __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
}

// Static, since LLVM 19's dynamic schedules use the barrier at which the main thread waits.
static bool generic_kernel(void) {
  int rows = 0;
  long sums[6] = {0};
#pragma omp target teams distribute num_teams(3) map(rows, sums)
  for (int row = 0; row < 6; row++) {
    long sum = 0;
    count_alone(&rows);
#pragma omp parallel for schedule(static, 3) reduction(+ : sum)
    for (int i = 0; i < 1000; i++) sum += (long)i * row;
    sums[row] = sum;
  }
  for (int row = 0; row < 6; row++) rows -= sums[row] == 499500L * row;
  return rows == 0;
}

// With more teams than the buffer has slots, they reuse them.
static bool teams_reduction(void) {
  long sum = 0;
#pragma omp target teams distribute parallel for num_teams(1100) thread_limit(70) reduction(+ : sum)
  for (long i = 0; i < 100000; i++) sum += i;
  return sum == 4999950000;
}

// Lanes leave the loop's body by different paths, and ask for more work together.
static bool dynamic_schedules(void) {
  int visits[3000] = {0}, right = 0;
#pragma omp target parallel map(visits)
  {
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 3000; i++)
      for (int j = 0; j < i % 5; j++) count_alone(&visits[i]);
#pragma omp for schedule(guided)
    for (int i = 0; i < 3000; i++) visits[i] += 10;
  }
  for (int i = 0; i < 3000; i++) right += visits[i] == 10 + i % 5;
  return right == 3000;
}

// Each thread reads what one of another warp wrote, in both modes.
static bool barriers(void) {
  int cells[1024], wrong = 0, rounds = 0;
#define PASS_AROUND                                                                                \
  for (int round = 1; round < 4; round++) {                                                        \
    int own = omp_get_thread_num(), other = omp_get_num_threads() - 1 - own;                       \
    cells[own] = own * round;                                                                      \
    _Pragma("omp barrier") if (cells[other] != other * round) count_alone(&wrong);                 \
    _Pragma("omp barrier")                                                                         \
  }
#pragma omp target parallel map(alloc : cells) map(wrong)
  {
    PASS_AROUND
  }
#pragma omp target map(alloc : cells) map(wrong, rounds)
  {
    count_alone(&rounds);
#pragma omp parallel
    {
      PASS_AROUND
    }
  }
  return wrong == 0 && rounds == 1;
}

// For NVIDIA, LLVM 19's device runtime lacks the lock behind it.
static bool critical_sections(void) {
  int entered = 0, threads = 0;
#pragma omp target parallel map(entered, threads)
  {
#if defined __NVPTX__ && __clang_major__ == 19
    count_alone(&entered);
#else
#pragma omp critical
    entered++;
#endif
#pragma omp single
    threads = omp_get_num_threads();
  }
  return threads > 64 && entered == threads;
}

// LLVM 19's own locks trap on AMD, and exclude nobody on NVIDIA. Lanes of one AMD wave cannot wait
// for each other. The holder lets others run, by watching memory.
static bool locks(void) {
  int lock = 0, entered = 0, threads = 0;
#pragma omp target parallel map(lock, entered, threads)
#ifdef __AMDGPU__
  if (omp_get_thread_num() % 64 == 0)
#endif
  {
    while (__atomic_exchange_n(&lock, 1, __ATOMIC_ACQUIRE)) continue;
    int before = entered;
    for (volatile int i = 0; i < 20; i++) continue;
    entered = before + 1;
    __atomic_exchange_n(&lock, 0, __ATOMIC_RELEASE);
    count_alone(&threads);
  }
  return threads > 1 && entered == threads;
}

// The host lists it like any global, but no driver knows its name.
#pragma omp begin declare target
int of_team[4] __attribute__((loader_uninitialized));
#pragma omp allocate(of_team) allocator(omp_pteam_mem_alloc)
#pragma omp end declare target

static bool team_variables(void) {
  int right = 0;
#pragma omp target teams num_teams(3) map(right)
#pragma omp parallel
  {
    if (omp_get_thread_num() < 4) of_team[omp_get_thread_num()] = omp_get_team_num();
#pragma omp barrier
    if (omp_get_thread_num() == 9 && of_team[3] == omp_get_team_num()) count_alone(&right);
  }
  return right == 3;
}

static bool heap(void) {
  int sum = 0;
#pragma omp target teams distribute parallel for num_teams(2) reduction(+ : sum)
  for (int i = 0; i < 100; i++) {
    volatile int *cells = malloc((size_t)(i + 1) * sizeof *cells);
    cells[i] = i;
    sum += cells[i];
    free((void *)cells);
  }
  return sum == 4950;
}

#ifndef WITHOUT_MATHEMATICS
static double mixture(double x) {
  return sin(x) + exp(x / 100) + log(x) + pow(x, 0.3) + sqrt(x) + atan(x) + fmod(x, 0.7) +
         cosf((float)x) + logf((float)x) + (double)lround(x) + sin(ldexp(x, (int)x * 6));
}

static bool vendors_mathematics(void) {
  double values[50];
  int right = 0;
#pragma omp target parallel for map(from : values)
  for (int i = 0; i < 50; i++) values[i] = mixture(0.125 + i * 3.25);
  for (int i = 0; i < 50; i++) right += fabs(values[i] - mixture(0.125 + i * 3.25)) < 1e-5;
  return right == 50;
}
#endif

#define CHECK(part) puts(part() ? #part : "WRONG: " #part)

int main(void) {
  CHECK(generic_kernel);
  CHECK(teams_reduction);
  CHECK(dynamic_schedules);
  CHECK(barriers);
  CHECK(critical_sections);
  CHECK(locks);
  CHECK(team_variables);
  CHECK(heap);
#ifndef WITHOUT_MATHEMATICS
  CHECK(vendors_mathematics);
#endif
#pragma omp target
  {
#ifdef __NVPTX__
    printf("%s %d%% %5.2f %lx %c\n", "text", -3, 0.5, 1L << 40, 'z');
#endif
  }
}
