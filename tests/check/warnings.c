// Mistakes that are warnings, and correct programs that look much like them.
// clang-format off
// NOLINTBEGIN(clang-analyzer-*)
#include "cases.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct { int size, counter; } pair;
typedef struct { char tag; double value; } padded;
typedef struct { long count; double *values; } list;

#pragma omp begin declare target
int factor = 1, unrelated, table[4] = {1, 2, 3, 4}, *into_table = table;
#pragma omp end declare target

CASE(an_increment_of_what_was_never_set) {
  int count = 0;
#pragma omp target map(from : count)
  count++; // finds: uninitialized-read count
}

CASE(a_large_array_that_was_never_copied) {
  int n = opaque(5000000);
  double *a = calloc(n, sizeof *a), sum = 0;
#pragma omp target teams distribute parallel for map(alloc : a[:n]) reduction(+ : sum)
  for (int i = 0; i < n; i++)
    sum += a[i]; // finds: uninitialized-read a
}

CASE(the_half_that_an_update_left_out) {
  int a[200] = {0}, sum = 0, n = opaque(200);
#pragma omp target data map(alloc : a)
  {
#pragma omp target update to(a[:100])
#pragma omp target map(sum)
    for (int i = 0; i < n; i++) sum += a[i]; // finds: uninitialized-read a
  }
}

CASE(what_an_earlier_kernel_left_out) {
  int *a = omp_target_alloc(64 * sizeof *a, 0), last = 0;
#pragma omp target is_device_ptr(a)
  for (int i = 0; i < 63; i++) a[i] = i;
#pragma omp target is_device_ptr(a) map(from : last)
  last = a[63]; // finds: uninitialized-read a
  omp_target_free(a, 0);
}

CASE(one_stale_element_of_a_large_array) {
  int n = opaque(1000000);
  double *a = calloc(n, sizeof *a), sum = 0;
#pragma omp target data map(to : a[:n])
  {
    a[777777] = 1;
#pragma omp target map(sum)
    for (int i = 0; i < n; i++) sum += a[i]; // finds: stale-read a
  }
  REQUIRE(sum == 0);
}

CASE(stale_after_the_kernel_wrote_it_too) {
  double state[16] = {0};
#pragma omp target data map(state)
  for (int step = 0; step < 4; step++) {
#pragma omp target
    state[1] += state[0] + 1; // finds: stale-read state 3
    state[0] = step + 1;
  }
}

CASE(a_global_that_was_set_before_the_first_launch) {
  int result = 0;
  factor = opaque(5);
#pragma omp target map(from : result)
  result = 2 * factor; // finds: stale-read factor
  REQUIRE(result == 2);
}

CASE(dropped_after_a_long_loop) {
  double a[8] = {0};
#pragma omp target enter data map(to : a)
  for (int i = 0; i < 20000; i++) {
#pragma omp target
    a[0] += 1;
  }
#pragma omp target exit data map(release : a) // finds: dropped-result a
}

CASE(alloc_where_from_was_meant) {
  double out[1000];
#pragma omp target teams distribute parallel for map(alloc : out) // finds: dropped-result out
  for (int i = 0; i < 1000; i++) out[i] = i;
}

CASE(half_is_copied_back) {
  int a[100] = {0};
#pragma omp target enter data map(to : a)
#pragma omp target
  for (int i = 0; i < 100; i++) a[i] = i + 1;
#pragma omp target exit data map(from : a[:50]) // finds: dropped-result a
}

CASE(written_again_after_the_last_update) {
  int a[100] = {0};
#pragma omp target data map(to : a) // finds: dropped-result a
  for (int round = 0; round < 2; round++) {
#pragma omp target update from(a)
#pragma omp target
    a[round] = 1;
  }
}

CASE(overwritten_by_an_update) {
  int a[100] = {0};
#pragma omp target data map(a)
  {
#pragma omp target
    a[7] = 1;
#pragma omp target update to(a) // finds: dropped-result a
  }
}

CASE(an_allocation_is_left) {
  static void *kept;
  kept = omp_target_alloc(64, 0); // finds: leak kept
  REQUIRE(kept);
}

CASE(a_child_reports_only_its_own) {
  int a[4] = {0}, outcome = -1;
#pragma omp target enter data map(to : a) // finds: leak a 1
  fflush(stdout);
  if (fork() == 0) {
#pragma omp target map(to : a) device(1) // finds: dropped-result a
    a[0] = 1;
    exit(0);
  }
  REQUIRE(wait(&outcome) > 0 && outcome == 0);
}

CASE(correct_scratch_within_a_kernel_and_between_two) {
  double scratch[2000], between[2000], out[2000];
#pragma omp target data map(alloc : between)
  {
#pragma omp target map(alloc : scratch)
    {
      for (int i = 0; i < 2000; i++) scratch[i] = i;
      for (int i = 0; i < 2000; i++) between[i] = scratch[1999 - i];
    }
#pragma omp target teams distribute parallel for map(from : out)
    for (int i = 0; i < 2000; i++) out[i] = between[i];
  }
  REQUIRE(out[0] == 1999);
}

CASE(correct_buffers_that_swap) {
  int n = opaque(101);
  double *now = calloc(n, sizeof *now), *next = calloc(n, sizeof *next);
#pragma omp target enter data map(to : now[:n], next[:n])
  for (int step = 0; step < 10001; step++) {
#pragma omp target
    for (int i = 0; i < n; i++) next[i] = now[i] + 1;
    double *old = now;
    now = next, next = old;
  }
#pragma omp target exit data map(from : now[:n]) map(release : next[:n])
  REQUIRE(now[n - 1] == 10001);
}

CASE(correct_when_only_a_residual_or_a_part_is_wanted) {
  double state[64] = {0}, scan[64] = {0}, residual = 0;
#pragma omp target data map(to : state, scan)
  {
#pragma omp target
    for (int i = 1; i < 64; i++) scan[i] += scan[i - 1] + 1;
#pragma omp target update from(scan[63:1])
    for (int step = 0; step < 5; step++) {
#pragma omp target map(from : residual)
      residual = state[1] += 1;
    }
  }
  REQUIRE(residual == 5 && scan[63] == 63);
}

CASE(correct_where_the_program_promises_alignment) {
  int n = opaque(1001);
  float *a = NULL, declared[1001] = {0};
  REQUIRE(posix_memalign((void **)&a, 64, n * sizeof *a) == 0);
  long misplaced = -1;
#pragma omp target map(alloc : a[:n]) map(to : declared) map(from : misplaced)
  misplaced = *(volatile long *)&(long){(long)a} % 64 + *(volatile long *)&(long){(long)declared} % 16;
  REQUIRE(misplaced == 0);
}

CASE(correct_when_the_host_changes_what_no_kernel_reads) {
  pair state = {4, 0};
  int halo[4096] = {0}, sum = 0;
  unrelated = 3;
#pragma omp target data map(to : state, halo)
  for (; state.counter < 5; state.counter++) {
    halo[0] = halo[4095] = state.counter + 1;
#pragma omp target map(sum)
    sum += state.size + halo[1] + halo[4094] + factor + *into_table;
  }
  REQUIRE(sum == 30);
}

CASE(correct_with_updates_both_ways) {
  enum { N = 100000 };
  static double a[N];
#pragma omp target data map(alloc : a)
  for (int step = 0; step < 300; step++) {
    a[step] += 1;
#pragma omp target update to(a)
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++) a[i] += 1;
#pragma omp target update from(a)
  }
  REQUIRE(a[0] == 301 && a[N - 1] == 300);
}

CASE(correct_when_the_kernel_overwrites_first) {
  int a[64] = {0}, first = 0;
#pragma omp target data map(a)
  {
    memset(a, 1, sizeof a);
#pragma omp target
    for (int i = 0; i < 64; i++) a[i] = 9;
#pragma omp target map(from : first)
    first = a[63];
  }
  REQUIRE(first == 9);
}

CASE(correct_with_padding_strings_and_attached_pointers) {
  padded made, copy;
  char text[13] = "twelve bytes";
  list deep = {2, calloc(2, sizeof(double))};
#pragma omp target data map(to : deep) map(deep.values[:2])
#pragma omp target map(from : made, copy) map(to : text)
  {
    made.tag = text[0], made.value = (double)strlen(text);
    copy = made;
    deep.values[1] = made.value;
  }
  REQUIRE(copy.value == 12 && deep.values[1] == 12);
}

static void *launch_often(void *total) {
  long own[32] = {0};
#pragma omp target data map(own)
  for (int i = 0; i < 300; i++) {
    long step = 1;
#pragma omp target teams distribute parallel for map(to : step)
    for (int j = 0; j < 32; j++) own[j] += step;
  }
  *(long *)total = own[31];
  return NULL;
}

CASE(correct_from_many_threads) {
  pthread_t threads[6];
  long totals[6];
  for (int i = 0; i < 6; i++) pthread_create(&threads[i], NULL, launch_often, &totals[i]);
  for (int i = 0; i < 6; i++) REQUIRE(pthread_join(threads[i], NULL) == 0 && totals[i] == 300);
}

CASE(correct_when_freed_before_its_release) {
  int *a = calloc(1 << 20, sizeof *a);
#pragma omp target enter data map(to : a[:1 << 20])
  free(a);
#pragma omp target exit data map(release : a[:1 << 20])
}
// NOLINTEND(clang-analyzer-*)
