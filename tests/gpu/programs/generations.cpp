// What each compiler's device runtime needs from the host. Usage: generations [CASE...]
// It prints a line for each case that passes, and needs two GPUs.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                                           \
  do {                                                                                             \
    if (!(condition)) fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1);             \
  } while (0)

// For AMD, the device runtime has no printf, and up to 17 no malloc.
#define HAS_PRINTF (!FOR_AMD)
#define HAS_MALLOC (!FOR_AMD || __clang_major__ >= 18)
// clang 14 gives constructors NVIDIA's calling convention, so for AMD they are no kernels.
#define HAS_OBJECTS (!FOR_AMD || __clang_major__ >= 15)

#pragma omp declare target
extern "C" void *llvm_omp_get_dynamic_shared();

// The optimiser cannot see into this, so it leaves its callers in generic mode.
__attribute__((optnone, noinline)) static void count_alone(int *counter) {
  __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
}

int offset = 5;
volatile int constructed = 0; // so that the compiler cannot run the constructors itself

struct numbered {
  int number;
  bool says_goodbye = false;
  numbered() noexcept : number(constructed + 1) { constructed = number; }
  ~numbered() {
    constructed = number - 1;
#if HAS_PRINTF
    if (says_goodbye) printf("destroyed %d\n", number);
#endif
  }
};

#if HAS_OBJECTS
numbered first, second;
#endif
#pragma omp end declare target

int linked[3] = {1, 2, 3};
#pragma omp declare target link(linked)

static void spmd() {
  static double values[1000];
  char small = 3;
  float half = 0.5F;
  struct {
    long cells[5];
  } large = {{0, 0, 0, 0, 7}};
#pragma omp target teams distribute parallel for firstprivate(large) map(values)
  for (int i = 0; i < 1000; i++) values[i] += (double)(i * small) + half + (double)large.cells[4];
  for (int i = 0; i < 1000; i++) CHECK(values[i] == i * 3 + 7.5);
}

static void generic() {
  static int visits[3 * 200];
  int rows = 0, threads = 0;
#pragma omp target teams distribute num_teams(3) thread_limit(128) map(visits, rows, threads)
  for (int row = 0; row < 3; row++) {
    count_alone(&rows);
#pragma omp parallel for
    for (int column = 0; column < 200; column++) {
      visits[row * 200 + column]++;
      if (row + column == 0) threads = omp_get_num_threads();
    }
  }
  for (int visit : visits) CHECK(visit == 1);
  CHECK(rows == 3 && threads >= 64 && threads <= 128);
}

// Up to clang 22 the buffer has 1,024 slots, which later teams use again.
static void reduction() {
  static const int team_counts[] = {1, 70, 1030, 5};
  for (int teams : team_counts) {
    long sum = 5, count = teams * 64L;
#pragma omp target teams distribute parallel for num_teams(teams) thread_limit(64)                 \
    reduction(+ : sum)
    for (long i = 0; i < count; i++) sum += i;
    CHECK(sum == 5 + count * (count - 1) / 2);
  }
}

static void variables() {
  int before = 0;
#pragma omp target map(from : before)
  before = offset;
  offset = 10;
#pragma omp target update to(offset)
#pragma omp target map(linked)
  linked[2] += offset++;
#pragma omp target update from(offset)
  CHECK(before == 5 && linked[2] == 13 && offset == 11);
}

#if HAS_OBJECTS
static void objects() {
  int digits = 0;
  first.number = second.number = 0;
#pragma omp target map(from : digits)
  {
    digits = 100 * constructed + 10 * first.number + second.number;
    second.says_goodbye = true;
  }
  CHECK(digits == 212);
}
#endif

static void devices() {
  CHECK(omp_get_num_devices() == 2);
  for (int device = 0; device < 2; device++) {
    int number = -1, count = -1, is_host = -1;
#pragma omp target device(device) map(from : number, count, is_host)
    {
#if __clang_major__ >= 15
      number = omp_get_device_num();
#else
      number = device;
#endif
      count = omp_get_num_devices();
      is_host = omp_is_initial_device();
    }
    CHECK(number == device && count == 2 && !is_host);
  }
}

// Before clang 16 its size comes from LIBOMPTARGET_SHARED_MEMORY_SIZE.
static void team_memory() {
  int sums[2] = {0};
#if __clang_major__ >= 16
#pragma omp target teams distribute num_teams(2) ompx_dyn_cgroup_mem(256 * sizeof(int)) map(sums)
#else
#pragma omp target teams distribute num_teams(2) map(sums)
#endif
  for (int team = 0; team < 2; team++) {
    volatile int *shared = (int *)llvm_omp_get_dynamic_shared();
    for (int i = 0; i < 256; i++) shared[i] = team + 1;
    for (int i = 0; i < 256; i++) sums[team] += shared[i];
  }
  CHECK(sums[0] == 256 && sums[1] == 512);
}

#if __clang_major__ >= 19
// The device runtime keeps the state of such a loop on the heap. Older ones do not link.
static void dynamic_schedule() {
  int sum = 0;
#pragma omp target teams distribute parallel for num_teams(2) schedule(dynamic, 3)                 \
    reduction(+ : sum)
  for (int i = 0; i < 300; i++) sum += i;
  CHECK(sum == 44850);
}
#endif

#if HAS_MALLOC
static void heap() {
  long blocks[64], sum = 0;
#pragma omp target parallel for map(from : blocks)
  for (int i = 0; i < 64; i++) {
    int *block = (int *)malloc(1000 * sizeof(int));
    block[999] = i;
    blocks[i] = (long)block;
  }
#pragma omp target map(to : blocks) map(sum)
  for (long block : blocks) sum += ((int *)block)[999], free((int *)block);
  CHECK(sum == 63L * 32);
}
#endif

#if HAS_PRINTF
static void output() {
  int number = 42;
#pragma omp target
  printf("%d %.1f %s\n", number, number / 4.0, "words");
}
#endif

#if __clang_major__ >= 17
static void clock_rate() {
  double tick = 0;
#pragma omp target map(from : tick)
  tick = omp_get_wtick();
  CHECK(tick > 1e-10 && tick < 1e-6);
}
#endif

#if __clang_major__ >= 18
#pragma omp begin declare target indirect
int twice(int number) { return 2 * number + 1000 * omp_is_initial_device(); }
int thrice(int number) { return 3 * number + 1000 * omp_is_initial_device(); }
#pragma omp end declare target

#pragma omp declare target
extern "C" void *__llvm_omp_indirect_call_lookup(void *function);
#pragma omp end declare target

// Only clang 23 looks a pointer up by itself.
static void indirect() {
  typedef int function(int);
  function *functions[] = {twice, thrice};
  int results[2];
#pragma omp target map(to : functions) map(from : results)
  for (int i = 0; i < 2; i++) {
    function *called = functions[i];
#if __clang_major__ < 23 && (defined(__NVPTX__) || defined(__AMDGCN__))
    called = (function *)__llvm_omp_indirect_call_lookup((void *)called);
#endif
    results[i] = called(7);
  }
  CHECK(results[0] == 14 && results[1] == 21);
}
#endif

#if __clang_major__ >= 23
#pragma omp declare target
struct shape {
  virtual int corners() { return 0; }
  virtual int sides() { return 1; }
};
struct square : shape {
  int sides() override { return 4 + 1000 * omp_is_initial_device(); }
};
#pragma omp end declare target

static void virtual_calls() {
  square one;
  shape *any = &one;
  int sides = 0;
#pragma omp target map(to : one) map(from : sides)
  sides = any->sides();
  CHECK(sides == 4);
}

struct group_memory {
  size_t size;
  omp_memspace_handle_t space;
  char *start;
  int kept;
};

#pragma omp declare target
static void use_group_memory(group_memory *seen) {
  *seen = {omp_get_dyn_gprivate_size(), omp_get_dyn_gprivate_memspace(),
           (char *)omp_get_dyn_gprivate_ptr(), 0};
  if (!seen->size) return;
  volatile char *bytes = seen->start;
  bytes[0] = 1, bytes[seen->size - 1] = 2;
  seen->kept = bytes[0] + bytes[seen->size - 1];
}
#pragma omp end declare target

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define IN_THREE_TEAMS(seen, ...)                                                                  \
  PRAGMA(omp target teams num_teams(3) map(from : seen) __VA_ARGS__)                               \
  use_group_memory(&seen[omp_get_team_num()])

enum { TOO_MUCH = 1 << 20 };

static void groupprivate() {
  group_memory none[3], small[3], large[3], refused[3];
  IN_THREE_TEAMS(none);
  IN_THREE_TEAMS(small, dyn_groupprivate(1000));
  IN_THREE_TEAMS(large, dyn_groupprivate(TOO_MUCH));
  IN_THREE_TEAMS(refused, dyn_groupprivate(fallback(null) : TOO_MUCH));
  for (int i = 0; i < 3; i++) {
    CHECK(none[i].size == 0 && none[i].space == omp_null_mem_space);
    CHECK(small[i].size == 1000 && small[i].space == omp_cgroup_mem_space && small[i].kept == 3);
    CHECK(large[i].size == TOO_MUCH && large[i].space == omp_default_mem_space);
    CHECK(large[i].kept == 3 && large[i].start == large[0].start + i * TOO_MUCH);
    CHECK(refused[i].size == 0 && !refused[i].start);
  }
}

static void groupprivate_abort() {
  group_memory seen[3];
  IN_THREE_TEAMS(seen, dyn_groupprivate(fallback(abort) : TOO_MUCH));
}
#endif

#define CASE(name) {#name, name}

static const struct {
  const char *name;
  void (*run)();
} cases[] = {
    CASE(spmd),
    CASE(generic),
    CASE(reduction),
    CASE(variables),
    CASE(devices),
    CASE(team_memory),
#if HAS_OBJECTS
    CASE(objects),
#endif
#if __clang_major__ >= 19
    CASE(dynamic_schedule),
#endif
#if HAS_MALLOC
    CASE(heap),
#endif
#if HAS_PRINTF
    CASE(output),
#endif
#if __clang_major__ >= 17
    CASE(clock_rate),
#endif
#if __clang_major__ >= 18
    CASE(indirect),
#endif
#if __clang_major__ >= 23
    CASE(virtual_calls),
    CASE(groupprivate),
    CASE(groupprivate_abort),
#endif
};

int main(int count, char **names) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  for (int i = 1; i < count; i++)
    for (const auto &known : cases)
      if (strcmp(known.name, names[i]) == 0) known.run(), puts(known.name);
}
