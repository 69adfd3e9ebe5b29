// Each kind of waste, and its near misses. A comment "finds: KIND VARIABLE COUNT BYTES [FIX]" is
// about the next line of code, and nothing else may be found.
#include <omp.h>
#include <string.h>

enum { N = 1000, TIMES = 10 };

#pragma omp declare target
int table[N], sink;
#pragma omp end declare target

static void run_kernel(void) {
#pragma omp target
  sink++;
}

static void unchanged_input(void) {
  static int a[N];
  for (int i = 0; i < TIMES; i++) {
    // finds: duplicate-transfer a 9 36000 hoist into a `target data` around the loop
    // finds: repeated-allocation a 10 40000 hoist into a `target data` around the loop
#pragma omp target map(to : a[0 : N])
    sink += a[i];
  }
}

static void changed_input(void) {
  static int a[N];
  for (int i = 0; i < TIMES; i++) {
    a[N - 1]++;
    // finds: repeated-allocation a 10 40000
#pragma omp target map(to : a)
    sink += a[i];
  }
}

static void equal_variables(void) {
  static int a[N], b[N];
#pragma omp target map(to : a, b)
  sink += a[0] + b[0];
}

static void equal_variables_at_one_address(void) {
  static int storage[N];
  int *a = storage, *b = storage, *c = storage;
#pragma omp target map(to : a[0 : N])
  sink += a[0];
#pragma omp target map(to : b[0 : N])
  sink += b[0];
#pragma omp target map(from : c[0 : N])
  for (int i = 0; i < N; i++) c[i] = 0;
}

static void one_variable_under_two_names(void) {
  static int a[N];
  int *alias = a;
#pragma omp target data map(to : a)
  {
    run_kernel();
    // finds: duplicate-transfer alias 1 4000
#pragma omp target update to(alias[0 : N])
    run_kernel();
  }
}

static void mapped_twice(void) {
  static int a[N];
#pragma omp target map(to : a)
  sink += a[0];
  // finds: duplicate-transfer a 1 4000 one `target data` around the constructs
#pragma omp target map(to : a)
  sink += a[1];
}

static void hoisted(void) {
  static int in[N], out[N];
#pragma omp target data map(alloc : in) map(from : out)
  for (int i = 0; i < TIMES; i++) {
    in[0] = i + 1;
#pragma omp target update to(in)
#pragma omp target map(to : in) map(from : out)
    for (int j = 0; j < N; j++) out[j] = in[0];
#pragma omp target update from(out[0 : 1])
  }
}

static void only_read(void) {
  static int a[N], b[N], c[N], d[N];
  // finds: round-trip a 1 4000 `map(to:)` instead of `tofrom`
  // finds: round-trip b 1 4000 by default
#pragma omp target map(tofrom : a, c)
  c[0] = a[0] + b[0] + 1;
  // finds: round-trip d 1 4000 `map(to:)` instead of `tofrom`
#pragma omp target data map(tofrom : d)
  run_kernel();
#pragma omp target enter data map(to : c[0 : 10])
  run_kernel();
  // finds: round-trip c 1 40 `map(release:)`
#pragma omp target exit data map(from : c[0 : 10])
}

static void back_and_forth(void) {
  static int a[N];
  for (int i = 0; i < TIMES; i++) {
    // finds: round-trip a 9 36000 hoist
    // finds: repeated-allocation a 10 40000
#pragma omp target map(tofrom : a)
    a[i]++;
  }
}

static void needless_updates(void) {
  static int a[N], b[N];
#pragma omp target data map(to : a) map(alloc : b)
  for (int i = 0; i < TIMES; i++) {
#pragma omp target
    for (int j = 0; j < N; j++) b[j] = a[j];
    // finds: duplicate-transfer b 9 36000 drop this `target update`
#pragma omp target update from(b)
    // finds: duplicate-transfer a 10 40000 drop this `target update`
#pragma omp target update to(a)
    run_kernel();
  }
}

static void reset_by_the_host(void) {
  static int sums[N];
#pragma omp target data map(alloc : sums)
  for (int i = 0; i < TIMES; i++) {
    memset(sums, 0, sizeof sums);
    // finds: duplicate-transfer sums 9 36000 initialize it on the device
#pragma omp target map(always, tofrom : sums)
    sums[i]++;
  }
}

static void mapped_for_nothing(void) {
  static int a[N], b[N];
  // finds: unused-allocation a 1 4000
  // finds: unused-transfer a 1 4000 released
  // finds: unused-allocation b 1 4000
#pragma omp target enter data map(to : a) map(alloc : b)
#pragma omp target exit data map(delete : a, b)
}

static void overwritten(void) {
  static int a[N], b[N];
  // finds: unused-transfer a 1 4000 `map(alloc:)`
#pragma omp target data map(to : a, b)
  {
    a[0] = b[0] = 1;
#pragma omp target update to(a, b[0 : 1])
    run_kernel();
    b[1] = 1;
    // finds: unused-transfer b 1 4000 drop this `target update`
#pragma omp target update to(b)
  }
}

static void declared_for_the_device(void) {
  for (int i = 0; i < TIMES; i++) {
    // finds: duplicate-transfer table 9 36000
#pragma omp target update to(table)
    run_kernel();
  }
}

static void routines(void) {
  static int a[N];
  int device = omp_get_default_device(), host = omp_get_initial_device();
  int *buffer = omp_target_alloc(sizeof a, device);
  int *other = omp_target_alloc(sizeof a, device);
  omp_target_memcpy(other, a, sizeof a, 0, 0, device, host);
  for (volatile int i = 0; i < TIMES; i++) {
    // finds: duplicate-transfer buffer 9 36000 copy it once
    omp_target_memcpy(buffer, a, sizeof a, 0, 0, device, host);
    run_kernel();
  }
  // finds: round-trip buffer 1 4000
  omp_target_memcpy(a, buffer, sizeof a, 0, 0, host, device);
  // finds: unused-allocation idle 1 64
  void *idle = omp_target_alloc(64, device);
  omp_target_free(idle, device);
  omp_target_free(other, device);
  omp_target_free(buffer, device);
}

static void threads_and_tasks(void) {
  static int rows[4][N], later[N];
#pragma omp parallel for num_threads(4)
  for (int row = 0; row < 4; row++) {
    int *mine = rows[row];
    for (int i = 0; i < TIMES; i++) {
      // finds: duplicate-transfer mine 36 144000
      // finds: repeated-allocation mine 40 160000
#pragma omp target map(to : mine[0 : N])
      (void)mine[i];
    }
  }
  for (int i = 0; i < TIMES; i++) {
    // finds: duplicate-transfer later 9 36000
    // finds: repeated-allocation later 10 40000
#pragma omp target map(to : later) nowait depend(inout : later)
    sink += later[0];
  }
#pragma omp taskwait
}

static void strided(void) {
  static int grid[10][10];
#pragma omp target data map(alloc : grid)
  for (int i = 0; i < TIMES; i++) {
    grid[1][1] = i;
    // finds: duplicate-transfer grid 9 1800
#pragma omp target update to(grid[0 : 10][0 : 5 : 2])
    run_kernel();
  }
}

static void left_mapped(void) {
  static int a[N];
  // finds: unused-allocation a 1 4000
  // finds: unused-transfer a 1 4000
#pragma omp target enter data map(to : a)
}

int main(void) {
  unchanged_input();
  changed_input();
  equal_variables();
  equal_variables_at_one_address();
  one_variable_under_two_names();
  mapped_twice();
  hoisted();
  only_read();
  back_and_forth();
  needless_updates();
  reset_by_the_host();
  mapped_for_nothing();
  overwritten();
  declared_for_the_device();
  routines();
  threads_and_tasks();
  strided();
  left_mapped();
}
