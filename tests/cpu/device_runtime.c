// The device runtime's entry points, in the forms and with the arguments that flang 22 leaves out.
#include "harness.h"

#include <omp.h>
#include <stdint.h>

// The loops under test, with the index type of each suffix.
#define FOR_EACH_INDEX(X) X(4, int32_t) X(4u, uint32_t) X(8, int64_t) X(8u, uint64_t)

enum { COUNT = 50, TEAMS = 2, THREADS = 3 };

typedef struct {
  int runs[COUNT], sharer[COUNT];
} visits;

typedef struct {
  uint64_t count, first, last;
} range;

#pragma omp begin declare target
#define DECLARE(suffix, Index)                                                                     \
  void __kmpc_for_static_loop_##suffix(void *, void (*)(Index, void *), void *, Index, Index,      \
                                       Index, uint8_t);                                            \
  void __kmpc_distribute_static_loop_##suffix(void *, void (*)(Index, void *), void *, Index,      \
                                              Index, uint8_t);                                     \
  void __kmpc_distribute_for_static_loop_##suffix(void *, void (*)(Index, void *), void *, Index,  \
                                                  Index, Index, Index, uint8_t);                   \
  static void visit_##suffix(Index i, void *argument) {                                            \
    visits *seen = argument;                                                                       \
    __atomic_fetch_add(&seen->runs[i], 1, __ATOMIC_RELAXED);                                       \
    seen->sharer[i] = omp_get_team_num() * THREADS + omp_get_thread_num();                         \
  }                                                                                                \
  static void extend_##suffix(Index i, void *argument) {                                           \
    range *seen = argument;                                                                        \
    if (!seen->count++) seen->first = (uint64_t)i;                                                 \
    seen->last = (uint64_t)i;                                                                      \
  }
FOR_EACH_INDEX(DECLARE)

void __kmpc_parallel_51(void *, int32_t, int32_t, int32_t, int32_t, void *, void *, void **,
                        int64_t);
void *__kmpc_alloc_shared(size_t);
void __kmpc_free_shared(void *, size_t);

// The optimizer knows these two, and would use the stack instead.
static void *(*volatile alloc_shared)(size_t) = __kmpc_alloc_shared;
static void (*volatile free_shared)(void *, size_t) = __kmpc_free_shared;

static struct {
  int32_t words[4];
  const char *site;
} here = {{0, 2}, ";unknown;unknown;0;0;;"};

// More captures than there are registers for.
static void mark_thread(const int32_t *global, const int32_t *own, int *marks, intptr_t a,
                        intptr_t b, intptr_t c, intptr_t d, intptr_t e) {
  (void)global;
  marks[*own] = (int)(a + b + c + d + e) + omp_get_thread_num();
}
#pragma omp end declare target

// `thread_chunk` is 0 for a loop that only teams share.
static void check_sharers(const visits *seen, int teams, int team_chunk, int thread_chunk) {
  for (int i = 0; i < COUNT; i++) {
    int team = i / team_chunk % teams, thread = thread_chunk ? i % team_chunk / thread_chunk : 0;
    CHECK_EQUAL(seen->runs[i], 1);
    CHECK_EQUAL(seen->sharer[i], team * THREADS + thread % THREADS);
  }
}

// One kernel in each function, because clang 14 and 15 name a kernel by its function and line.
#define CHUNKS(suffix, Index)                                                                      \
  TEST(chunks_go_round_the_threads_##suffix) {                                                     \
    visits seen = {0};                                                                             \
    _Pragma("omp target parallel num_threads(THREADS)") {                                          \
      __kmpc_for_static_loop_##suffix(&here, visit_##suffix, &seen, COUNT, THREADS, 4, 1);         \
    }                                                                                              \
    check_sharers(&seen, 1, COUNT, 4);                                                             \
  }                                                                                                \
  TEST(chunks_go_round_the_teams_##suffix) {                                                       \
    visits among_teams = {0}, among_all = {0};                                                     \
    _Pragma("omp target teams num_teams(TEAMS)") {                                                 \
      __kmpc_distribute_static_loop_##suffix(&here, visit_##suffix, &among_teams, COUNT, 7, 1);    \
      _Pragma("omp parallel num_threads(THREADS)") {                                               \
        __kmpc_distribute_for_static_loop_##suffix(&here, visit_##suffix, &among_all, COUNT,       \
                                                   THREADS, 11, 2, 1);                             \
      }                                                                                            \
    }                                                                                              \
    check_sharers(&among_teams, TEAMS, 7, 0);                                                      \
    check_sharers(&among_all, TEAMS, 11, 2);                                                       \
  }
FOR_EACH_INDEX(CHUNKS)

TEST(a_negative_trip_count_is_an_empty_loop) {
  range seen = {0};
#pragma omp target
  {
    __kmpc_for_static_loop_4(&here, extend_4, &seen, -1, 1, 0, 0);
    __kmpc_distribute_static_loop_8(&here, extend_8, &seen, INT64_MIN, 0, 0);
  }
  CHECK_EQUAL(seen.count, 0);
}

// Only the last team takes part, to keep it short.
TEST(the_largest_trip_counts_end_on_their_last_iteration) {
  enum { MANY = 65536 };
  range block = {0}, narrow = {0}, wide = {0};
#pragma omp target teams num_teams(MANY)
  if (omp_get_team_num() == MANY - 1)
    __kmpc_distribute_static_loop_4u(&here, extend_4u, &block, UINT32_MAX, 0, 0);
#pragma omp target teams num_teams(2)
  if (omp_get_team_num() == 1) {
    __kmpc_distribute_static_loop_4(&here, extend_4, &narrow, INT32_MAX, INT32_MAX - 2, 0);
    __kmpc_distribute_static_loop_8u(&here, extend_8u, &wide, UINT64_MAX, UINT64_MAX - 2, 0);
  }
  CHECK(block.count == MANY - 1 && block.last == UINT32_MAX - 1);
  CHECK(narrow.count == 2 && narrow.first == INT32_MAX - 2 && narrow.last == INT32_MAX - 1);
  CHECK(wide.count == 2 && wide.first == UINT64_MAX - 2 && wide.last == UINT64_MAX - 1);
}

TEST(the_older_parallel_call_passes_clauses_and_captures) {
  for (int condition = 0; condition < 2; condition++) {
    int marks[THREADS + 1] = {0};
#pragma omp target
    {
      void *captures[] = {marks, (void *)1, (void *)2, (void *)4, (void *)8, (void *)16};
      __kmpc_parallel_51(&here, 0, condition, THREADS, -1, (void *)mark_thread, NULL, captures, 6);
    }
    for (int i = 0; i <= THREADS; i++)
      CHECK_EQUAL(marks[i], i < (condition ? THREADS : 1) ? 31 + i : 0);
  }
}

TEST(shared_variables_are_distinct_and_visible_to_the_team) {
  int sum = 0;
#pragma omp target map(sum)
  {
    int *first = alloc_shared(THREADS * sizeof *first);
    int *second = alloc_shared(sizeof *second);
    *second = 100;
#pragma omp parallel num_threads(THREADS)
    first[omp_get_thread_num()] = omp_get_thread_num() + 1;
    sum = first[0] + first[1] + first[2] + *second;
    free_shared(second, sizeof *second);
    free_shared(first, THREADS * sizeof *first);
  }
  CHECK_EQUAL(sum, 106);
}

TEST(a_shared_variable_too_large_stops_the_program, .skips_sanitizer = true,
     .error = "*there is no memory for a kernel's variable of * bytes") {
#pragma omp target
  alloc_shared(SIZE_MAX / 2);
}
