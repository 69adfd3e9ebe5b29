// Target tasks: their order, their overlap with the host, and every way of waiting for them.
#include "harness.h"

#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

// Flags that a kernel reaches without a mapping, to prove that two things are in progress at once.
#pragma omp begin declare target
static void await(const int *flag) {
  while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE)) usleep(50);
}
static void signal_all(int *flag) { __atomic_store_n(flag, 1, __ATOMIC_RELEASE); }
#pragma omp end declare target

void *llvm_omp_target_alloc_host(size_t size, int device);

static int *new_flags(void) { return llvm_omp_target_alloc_host(64 * sizeof(int), 0); }

static int *clear(int *flags) {
  for (int i = 0; i < 64; i++) flags[i] = 0;
  return flags;
}

static void chain_then_wait(int *cell) {
  for (int link = 0; link < 20; link++) {
#pragma omp target nowait depend(inout : cell[0]) is_device_ptr(cell)
    ++*cell;
  }
#pragma omp taskwait
}

#if __clang_major__ >= 16
TEST(a_chain_that_is_awaited_at_once_needs_no_other_thread, .skips_isolated = true) {
  int on_this_thread = 0, own = gettid();
  for (int round = 0; round < 200; round++) {
    int thread = 0;
#pragma omp target nowait map(thread)
    thread = gettid();
#pragma omp taskwait
    on_this_thread += thread == own;
  }
  CHECK(on_this_thread > 0);
}
#endif

TEST(a_chain_overlaps_with_the_host_also_after_many_that_were_awaited) {
  int *flags = new_flags();
  for (int round = 0; round < 3; round++) {
    for (int i = 0; i < 50; i++) chain_then_wait(clear(flags));
    CHECK_EQUAL(flags[0], 20);
    for (int link = 1; link < 5; link++) {
#pragma omp target nowait depend(inout : flags[0]) is_device_ptr(flags)
      await(flags + 10 + link), signal_all(flags + link);
    }
    for (int link = 1; link < 5; link++) signal_all(flags + 10 + link), await(flags + link);
#pragma omp taskwait
  }
}

TEST(regions_overlap_with_each_other_while_the_host_waits) {
  int *flags = new_flags();
  for (int devices = 1; devices <= 4; devices += 3) {
    for (int i = 0; i < 20; i++) chain_then_wait(flags);
    clear(flags);
    for (int own = 0; own < 4; own++) {
#pragma omp target nowait device(own % devices) is_device_ptr(flags)
      {
        signal_all(flags + own);
        for (int other = 0; other < 4; other++) await(flags + other);
      }
    }
#pragma omp taskwait
    CHECK_EQUAL(flags[0] + flags[1] + flags[2] + flags[3], 4);
  }
}

TEST(a_wait_for_some_tasks_does_not_wait_for_the_others) {
  int *flags = clear(new_flags());
  chain_then_wait(flags + 9);
#pragma omp target nowait depend(out : flags[0]) depend(in : flags[5]) is_device_ptr(flags)
  await(flags + 1), signal_all(flags);
#pragma omp target nowait depend(out : flags[2]) is_device_ptr(flags)
  signal_all(flags + 2);
#pragma omp taskwait depend(in : flags[2], flags[5])
  CHECK(flags[2] && !flags[0]);
#pragma omp taskgroup
  {
#pragma omp target nowait is_device_ptr(flags)
    signal_all(flags + 3);
  }
  CHECK(flags[3] && !flags[0]);
#pragma omp task depend(in : flags[5])
  signal_all(flags + 1);
#pragma omp target depend(in : flags[0]) is_device_ptr(flags)
  flags[4] = flags[0];
  CHECK(flags[4]);
#pragma omp taskwait
}

TEST(a_chain_goes_on_while_a_host_task_waits_for_its_first_link) {
  int *flags = clear(new_flags()), seen = 0;
#pragma omp target nowait depend(out : flags[0]) is_device_ptr(flags)
  await(flags + 1), signal_all(flags);
#pragma omp target nowait depend(in : flags[0]) is_device_ptr(flags)
  flags[2] = flags[0], signal_all(flags + 3);
#pragma omp task depend(in : flags[0]) shared(seen)
  seen = flags[0] * gettid();
  signal_all(flags + 1);
  await(flags + 3);
#pragma omp taskwait
  CHECK(flags[2] && seen == gettid());
}

enum { CELLS = 5, STEPS = 400 };

#pragma omp begin declare target
static void step(unsigned *into, const unsigned *from, unsigned salt) {
  *into = *into * 31 + *from + salt;
}
#pragma omp end declare target

// The order of the steps shows in the cells.
static void play_a_random_graph(unsigned *cells, uint64_t seed, unsigned host_share) {
  unsigned wanted[CELLS] = {0};
  for (int i = 0; i < CELLS; i++) cells[i] = 0;
  for (unsigned i = 0; i < STEPS; i++) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    unsigned to = (seed >> 33) % CELLS, from = (seed >> 40) % CELLS, kind = (seed >> 50) % 100;
    step(&wanted[to], &wanted[from], i);
    if (kind < host_share) {
#pragma omp task depend(inout : cells[to]) depend(in : cells[from])
      step(cells + to, cells + from, i);
    } else if (kind < 97) {
#pragma omp target nowait depend(inout : cells[to]) depend(in : cells[from]) is_device_ptr(cells)  \
    device(i % 2)
      step(cells + to, cells + from, i);
    } else {
#pragma omp target depend(inout : cells[to]) depend(in : cells[from]) is_device_ptr(cells)
      step(cells + to, cells + from, i);
      CHECK_EQUAL(cells[to], wanted[to]);
    }
  }
#pragma omp taskwait
  for (int i = 0; i < CELLS; i++) CHECK_EQUAL(cells[i], wanted[i]);
}

// libomp's own helpers, which serve the older ones, spin for minutes over these.
#if __clang_major__ >= 16
TEST(random_graphs_of_host_and_target_tasks_keep_their_order) {
  unsigned *cells = (unsigned *)new_flags();
  for (unsigned seed = 0; seed < 12; seed++) play_a_random_graph(cells, seed, seed % 3 * 20);
}

TEST(so_they_do_in_teams_of_the_host) {
  unsigned *cells = (unsigned *)new_flags();
#pragma omp parallel num_threads(3)
#pragma omp single
  for (unsigned seed = 0; seed < 6; seed++) play_a_random_graph(cells, seed, seed % 3 * 20);
#pragma omp parallel for num_threads(3)
  for (unsigned seed = 0; seed < 6; seed++)
    play_a_random_graph(cells + (size_t)seed * CELLS, seed, seed % 2 * 30);
}

TEST(exclusive_tasks_never_overlap_and_all_memory_follows_everything) {
  int *flags = clear(new_flags()), total = 0;
  for (int i = 0; i < 20; i++) {
#pragma omp target nowait depend(mutexinoutset : flags[0]) is_device_ptr(flags)
    {
      int before = flags[0];
      usleep(200);
      flags[0] = before + 1;
    }
#pragma omp target nowait depend(inoutset : flags[1]) is_device_ptr(flags)
    usleep(200), flags[2 + i] = 1;
  }
#pragma omp target nowait depend(inout : omp_all_memory) is_device_ptr(flags)
  for (int i = 0; i < 20; i++) flags[0] += flags[2 + i];
#pragma omp task depend(in : flags[40]) shared(total)
  total = flags[0];
#pragma omp taskwait
  CHECK_EQUAL(total, 40);
}

TEST(a_task_of_a_library_that_is_loaded_meanwhile_keeps_its_place) {
  int *flags = clear(new_flags());
#pragma omp target nowait depend(out : flags[0]) is_device_ptr(flags)
  await(flags + 1), flags[0] = 3;
  void *library = dlopen("./host_tasks.so", RTLD_NOW);
  CHECK(library);
  ((void (*)(int *))dlsym(library, "double_later"))(flags);
#pragma omp target nowait depend(inout : flags[0]) is_device_ptr(flags)
  flags[0] += 1;
  signal_all(flags + 1);
#pragma omp taskwait
  CHECK_EQUAL(flags[0], 7);
}

static void *offload_and_end(void *cell) {
  chain_then_wait(cell);
#pragma omp target nowait is_device_ptr(cell)
  usleep(5000), ++*(int *)cell;
  usleep(2000);
#pragma omp taskwait
  return NULL;
}

TEST(threads_may_end_after_their_tasks_and_so_may_main, .skips_sanitizer = true) {
  int *flags = clear(new_flags());
  pthread_t thread;
  CHECK(!pthread_create(&thread, NULL, offload_and_end, flags));
  pthread_join(thread, NULL);
  offload_and_end(flags);
  CHECK_EQUAL(flags[0], 42);
  pthread_exit(NULL);
}

static void add_one_later(int *cell) {
#pragma omp target nowait is_device_ptr(cell)
  __atomic_fetch_add(cell, 1, __ATOMIC_RELAXED);
}

static void *leave_to_a_runner(void *cell) {
  add_one_later(cell);
  usleep(2000);
#pragma omp taskwait
  return NULL;
}

static void *leave_a_grandchild(void *cell) {
#pragma omp task
  add_one_later(cell);
  return NULL;
}

static void *make_tasks_in_a_kernel(void *cell) {
#pragma omp target parallel num_threads(2) is_device_ptr(cell)
#pragma omp master
  {
#pragma omp task firstprivate(cell)
    ++*(int *)cell;
    usleep(1000);
  }
  return NULL;
}

static void chain_behind_a_host_task(int *flags, int links) {
  flags[0] = flags[1] = 0;
#pragma omp target nowait depend(out : flags[0]) is_device_ptr(flags)
  await(flags + 1);
#pragma omp task depend(inout : flags[0])
  flags[0] = 1;
  for (int link = 0; link < links; link++) {
#pragma omp target nowait depend(inout : flags[0]) is_device_ptr(flags)
    flags[0] += flags[0] == link + 1;
  }
  signal_all(flags + 1);
#pragma omp taskwait
  CHECK_EQUAL(flags[0], links + 1);
}

static void *run_chains(void *flags) {
  chain_behind_a_host_task(flags, 20000);
#pragma omp parallel num_threads(2)
#pragma omp master
  chain_behind_a_host_task(flags, 20000);
  return NULL;
}

TEST(a_long_chain_behind_a_host_task_needs_little_stack, .skips_sanitizer = true) {
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 1 << 20);
  CHECK(!pthread_create(&thread, &attributes, run_chains, new_flags()));
  pthread_join(thread, NULL);
}

TEST(a_team_orders_tasks_of_both_kinds_after_a_thread_has_ended, .skips_sanitizer = true) {
  int *flags = clear(new_flags());
  for (int round = 0; round < 3; round++) {
#pragma omp parallel num_threads(2)
#pragma omp master
    chain_behind_a_host_task(flags, 3);
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, leave_to_a_runner, flags + 2));
    pthread_join(thread, NULL);
  }
}

// The setting makes a use of libomp's freed pools a crash.
TEST(nothing_keeps_a_task_of_a_thread_that_has_ended, .environment = "MALLOC_PERTURB_=77",
     .skips_sanitizer = true) {
  void *(*const ways[])(void *) = {leave_to_a_runner, leave_a_grandchild, make_tasks_in_a_kernel};
  int *cell = clear(new_flags());
  for (int i = 0; i < 60; i++) {
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, ways[i / 20], cell));
    pthread_join(thread, NULL);
    CHECK_EQUAL(*cell, i + 1);
  }
}
#endif

TEST(a_task_has_the_icvs_that_it_was_made_with_and_changes_none) {
  int device = -1, threads = 0, limit = omp_get_thread_limit();
  omp_set_default_device(2);
  omp_set_num_threads(5);
#pragma omp target nowait map(device)
  device = omp_get_device_num();
#pragma omp target nowait map(threads) if (limit < 0)
  threads = omp_get_max_threads(), omp_set_num_threads(7);
#if __clang_major__ >= 18
#pragma omp target nowait thread_limit(3)
  usleep(1);
#endif
  omp_set_default_device(1);
  omp_set_num_threads(3);
#pragma omp taskwait
  CHECK(device == 2 && threads == 5);
  CHECK(omp_get_max_threads() == 3 && omp_get_default_device() == 1);
  CHECK_EQUAL(omp_get_thread_limit(), limit);
}

TEST(the_end_of_a_parallel_region_waits_for_its_target_tasks) {
  int *flags = clear(new_flags());
#pragma omp parallel for num_threads(3)
  for (int i = 0; i < 12; i++) {
#pragma omp target nowait is_device_ptr(flags)
    usleep(2000), flags[i] = 1;
  }
  for (int i = 0; i < 12; i++) CHECK(flags[i]);
}
