// What a kernel sees on the CPU device: threads, teams and ICVs.
#include "harness.h"

#include <omp.h>
#include <stdlib.h>
#include <unistd.h>

#define THREE_THREADS "OMP_NUM_THREADS=3"

#pragma omp begin declare target
__attribute__((noinline)) static void mark_all(int *marks) {
#pragma omp for
  for (int i = 0; i < 64; i++) marks[i]++;
}

static void act_as_an_initial_thread(void) {
  int marks[64] = {0}, finished_task = 0;
  if (omp_get_level() || omp_in_parallel() || omp_get_thread_num() || omp_get_num_threads() != 1 ||
      omp_in_final() || omp_get_max_threads() != 3 || omp_get_team_size(0) != 1)
    abort();
  mark_all(marks);
#pragma omp parallel
  {
    if (omp_get_level() != 1 || omp_get_active_level() != 1 || omp_get_num_threads() != 3 ||
        omp_get_ancestor_thread_num(1) != omp_get_thread_num() || omp_get_team_size(2) != -1 ||
        omp_get_device_num() != 1 || omp_get_num_devices() != 4)
      abort();
    mark_all(marks);
#pragma omp single nowait
#pragma omp task shared(finished_task)
    finished_task = omp_get_device_num();
  }
  for (int i = 0; i < 64; i++)
    if (marks[i] != 2 || finished_task != 1) abort();
}
#pragma omp end declare target

TEST(a_region_starts_afresh_wherever_it_is_launched, .environment = THREE_THREADS) {
#pragma omp target device(1)
  act_as_an_initial_thread();
#pragma omp parallel num_threads(4)
  {
    int thread = omp_get_thread_num();
#pragma omp target device(1)
    act_as_an_initial_thread();
    CHECK(omp_get_thread_num() == thread && omp_get_level() == 1);
  }
#pragma omp task final(1)
#pragma omp target device(1)
  act_as_an_initial_thread();
}

// Apart from the above, because libomp up to 18 fails on nowait after a team with tasks has shrunk.
TEST(a_nowait_region_starts_afresh_too, .environment = THREE_THREADS) {
  for (int i = 0; i < 20; i++) {
#pragma omp target device(1) nowait
    act_as_an_initial_thread();
  }
#pragma omp taskwait
}

TEST(icvs_cross_in_neither_direction,
     .environment = "OMP_NUM_THREADS=2 OMP_NUM_THREADS_DEV_1=5 OMP_SCHEDULE=guided,7") {
  omp_sched_t schedule;
  int threads = 0, chunk = 0, teams = -1;
  omp_set_num_threads(9);
  omp_set_schedule(omp_sched_dynamic, 2);
  omp_set_num_teams(6);
  for (int pass = 0; pass < 4; pass++) {
#pragma omp target device(pass % 2) map(from : threads, schedule, chunk, teams)
    {
      threads = omp_get_max_threads(), teams = omp_get_max_teams();
      omp_get_schedule(&schedule, &chunk);
      omp_set_num_threads(11), omp_set_dynamic(1), omp_set_default_device(3), omp_set_num_teams(8);
    }
    CHECK(threads == (pass % 2 ? 5 : 2) && schedule == omp_sched_guided && chunk == 7);
    CHECK_EQUAL(teams, pass < 2 ? 0 : 8);
  }
  omp_get_schedule(&schedule, &chunk);
  CHECK(omp_get_max_threads() == 9 && !omp_get_dynamic() && omp_get_default_device() == 0);
  CHECK(schedule == omp_sched_dynamic && chunk == 2 && omp_get_max_teams() == 6);
}

TEST(a_taskwait_in_a_kernel_ignores_the_hosts_tasks) {
  omp_event_handle_t event;
  int done = 0;
#pragma omp task detach(event)
  {
  }
#pragma omp target map(done)
  {
#pragma omp task shared(done)
    done = 1;
#pragma omp taskwait
  }
  omp_fulfill_event(event);
#pragma omp taskwait
  CHECK(done);
}

TEST(thread_requests_are_capped) {
  int arrived = 0, team = 0, limit = 0;
#pragma omp target parallel num_threads(100000) map(arrived, team, limit)
  {
#pragma omp atomic
    arrived++;
#pragma omp masked
    team = omp_get_num_threads(), limit = omp_get_thread_limit();
  }
  CHECK(arrived == team && team == limit && limit >= 256 && limit <= 1024);
#if __clang_major__ >= 18
#pragma omp target thread_limit(3) map(team, limit)
#pragma omp parallel num_threads(8)
#pragma omp masked
  team = omp_get_num_threads(), limit = omp_get_thread_limit();
  CHECK(team == 3 && limit == 3);
#endif
}

static void check_league(int wanted) {
  int *runs = calloc((size_t)wanted, sizeof *runs), count = 0, teams = wanted;
  long sum = 0;
#pragma omp target teams num_teams(wanted) thread_limit(1024) map(runs[0 : wanted], count)         \
    reduction(+ : sum)
  {
    sum += omp_get_team_num();
#pragma omp parallel num_threads(1024)
#pragma omp masked
    {
      runs[omp_get_team_num()] += omp_get_level();
      if (omp_get_team_num() == 0) count = omp_get_num_teams();
    }
  }
  CHECK_EQUAL(count, teams);
  CHECK_EQUAL(sum, (long)teams * (teams - 1) / 2);
  for (int i = 0; i < teams; i++) CHECK_EQUAL(runs[i], 1);
  free(runs);
}

TEST(every_team_that_is_asked_for_runs, .environment = "OMP_NUM_THREADS=6") {
  const int sizes[] = {1, 2, 3, 7, 1000, 1 << 20};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) check_league(sizes[i]);
#pragma omp parallel num_threads(3)
  check_league(2 + omp_get_thread_num() * 20);
}

TEST(teams_and_their_threads_really_run_side_by_side, .environment = "OMP_NUM_THREADS=4") {
  int arrived = 0;
#pragma omp target teams num_teams(2) map(arrived)
#pragma omp parallel
  {
    __atomic_fetch_add(&arrived, 1, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&arrived, __ATOMIC_SEQ_CST) < 4) usleep(100);
  }
  CHECK_EQUAL(arrived, 4);
}

TEST(distribute_gives_each_iteration_to_one_team, .environment = THREE_THREADS) {
  for (int teams = 1; teams < 12; teams += 2) {
    for (int count = 1; count < 40; count += 6) {
      int visits[40] = {0}, owners[40] = {0}, last = -1;
      size_t wide_last = 0;
#pragma omp target teams distribute parallel for num_teams(teams) lastprivate(last)                \
    map(visits, last)
      for (int i = count - 1; i >= 0; i--) visits[i]++, last = i;
#pragma omp target teams distribute num_teams(teams) dist_schedule(static, 4)                      \
    lastprivate(wide_last) map(visits, owners, wide_last)
      for (size_t i = 0; i < (size_t)count; i++)
        visits[i]++, owners[i] = omp_get_team_num(), wide_last = i;
      CHECK(last == 0 && wide_last == (size_t)count - 1);
      for (int i = 0; i < 40; i++)
        CHECK(i < count ? visits[i] == 2 && owners[i] == i / 4 % teams : !visits[i]);
    }
  }
}

TEST(chunks_go_round_the_teams_that_a_loop_is_told_of, .environment = THREE_THREADS) {
  enum { N = 1000 };
  for (int chunk = 1; chunk < N; chunk *= 5) {
    int owners[N], sizes[N], chunks = (N + chunk - 1) / chunk, sum = 0;
#pragma omp target teams distribute dist_schedule(static, chunk) map(owners, sizes)                \
    reduction(+ : sum)
    for (int i = 0; i < N; i++)
      owners[i] = omp_get_team_num(), sizes[i] = omp_get_num_teams(), sum += i;
    int teams = chunks > 48 ? 48 : chunks < 3 ? 3 : chunks;
    CHECK_EQUAL(sum, N * (N - 1) / 2);
    for (int i = 0; i < N; i++) CHECK(sizes[i] == teams && owners[i] == i / chunk % teams);
  }
}

TEST(static_schedules_give_each_iteration_to_one_thread,
     .environment = "OMP_NUM_THREADS=3 OMP_DYNAMIC=false") {
  for (int count = 1; count < 40; count += 3) {
    int visits[40] = {0}, owners[40] = {0}, last = -1, sections = 0;
#pragma omp target parallel map(visits, owners, last, sections)
    {
#pragma omp for schedule(static, 5) lastprivate(last)
      for (int i = 0; i < count; i++) visits[i]++, owners[i] = omp_get_thread_num(), last = i;
#pragma omp for simd schedule(simd : static, 2)
      for (long i = count - 1; i >= 0; i--) visits[i]++;
#pragma omp sections reduction(+ : sections)
      {
        sections += 1;
#pragma omp section
        sections += 10;
      }
    }
#pragma omp target teams distribute parallel for num_teams(2) dist_schedule(static, 7)             \
    schedule(static, 2) map(visits)
    for (int i = 0; i < count; i++) visits[i]++;
#pragma omp target teams distribute parallel for num_teams(count % 4 + 1) schedule(static, 1)      \
    map(visits)
    for (unsigned i = 0; i < (unsigned)count; i++) visits[i]++;
    CHECK(last == count - 1 && sections == 11);
    for (int i = 0; i < 40; i++)
      CHECK(i < count ? visits[i] == 4 && owners[i] == i / 5 % 3 : !visits[i]);
  }
}

TEST(omp_dynamic_false_keeps_a_short_loop_on_all_threads,
     .environment = "OMP_NUM_THREADS=2 OMP_DYNAMIC=false") {
  for (int launch = 0; launch < 1000; launch++) {
    int threads[2] = {0};
#pragma omp target teams distribute parallel for map(threads)
    for (int i = 0; i < 2; i++) threads[i] = gettid();
    CHECK(threads[0] != threads[1]);
  }
}

TEST(nowait_regions_may_be_made_while_others_are_in_parallel_regions, .repeats = 3) {
  int total = 0;
#pragma omp target data map(total)
  {
    for (int i = 0; i < 300; i++) {
#pragma omp target parallel num_threads(2) nowait map(total)
      {
        usleep(300);
#pragma omp atomic
        total++;
      }
      usleep(100);
    }
#pragma omp taskwait
  }
  CHECK_EQUAL(total, 600);
}

#if __clang_major__ >= 16
TEST(each_team_has_its_dynamic_shared_memory, .environment = THREE_THREADS) {
  int wrong = 0;
#pragma omp target teams num_teams(50) ompx_dyn_cgroup_mem(256) reduction(+ : wrong)
  {
    volatile char *memory = llvm_omp_target_dynamic_shared_alloc();
    memory[255] = (char)omp_get_team_num();
    usleep(100);
    wrong += memory[255] != (char)omp_get_team_num();
  }
  CHECK_EQUAL(wrong, 0);
}
#endif

TEST(nowait_regions_keep_their_dependences) {
  enum { CHAINS = 6, STEPS = 100 };
  static unsigned shared_input = 3, states[CHAINS];
  unsigned wanted = 0;
  for (unsigned step = 0; step < STEPS; step++) {
    wanted = wanted * 5 + shared_input + step;
    for (unsigned *state = states; state < states + CHAINS; state++) {
#pragma omp target enter data map(to : state[0 : 1]) nowait depend(inout : state[0])
#pragma omp target teams distribute parallel for nowait depend(inout : state[0])                   \
    map(to : shared_input)
      for (int i = 0; i < 2; i++)
        if (i == 1) *state = *state * 5 + shared_input + step;
#pragma omp target exit data map(from : state[0 : 1]) nowait depend(inout : state[0])
    }
  }
#pragma omp taskwait
  for (int chain = 0; chain < CHAINS; chain++) CHECK_EQUAL(states[chain], wanted);
}
