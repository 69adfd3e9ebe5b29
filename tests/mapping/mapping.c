// Counts, modifiers and sections.
#include "harness.h"

#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define PRESENT(address) omp_target_is_present(address, 0)

static int on_device(const int *host) {
  int value = -1;
  CHECK(!omp_target_memcpy(&value, omp_get_mapped_ptr(host, 0), sizeof value, 0, 0,
                           omp_get_initial_device(), 0));
  return value;
}

TEST(only_the_outermost_map_copies) {
  int x = 1;
#pragma omp target data map(tofrom : x)
  {
    x = 2;
#pragma omp target map(tofrom : x)
    x += 10;
    CHECK_EQUAL(x, 2);
  }
  CHECK_EQUAL(x, 11);
  CHECK(!PRESENT(&x));
}

TEST(always_copies_whatever_the_count) {
  int x = 1;
#pragma omp target data map(to : x)
  {
    x = 2;
#pragma omp target map(always, tofrom : x)
    x += 10;
    CHECK_EQUAL(x, 12);
  }
}

TEST(delete_ends_every_reference_but_a_hold) {
  int x = 1, held = 1;
  for (int i = 0; i < 3; i++) {
#pragma omp target enter data map(to : x)
  }
#pragma omp target data map(ompx_hold, tofrom : held)
  {
#pragma omp target exit data map(delete : x, held)
    CHECK(!PRESENT(&x));
#pragma omp target map(present, alloc : held)
    held = 5;
  }
  CHECK_EQUAL(held, 5);
  CHECK(!PRESENT(&held));
}

TEST(aliases_in_one_construct_count_once) {
  int array[4] = {0}, *a = array, *b = array;
#pragma omp target enter data map(to : a[0 : 4], b[0 : 4])
#pragma omp target exit data map(release : a[0 : 4])
  CHECK(!PRESENT(array));
}

TEST(a_part_may_come_before_the_whole) {
  int array[8] = {0, 1, 2, 3, 4, 5, 6, 7}, *part = array + 2, *whole = array, *other = array + 5;
#pragma omp target map(alloc : part[0 : 2]) map(from : other[0 : 3]) map(to : whole[0 : 8])
  other[0] = part[1] + (part - whole == 2 ? 100 : 0);
  CHECK_EQUAL(array[5], 103);
  CHECK_EQUAL(array[7], 7);
}

TEST(from_copies_when_an_alias_deletes) {
  for (int delete_first = 0; delete_first < 2; delete_first++) {
    int array[2] = {0}, *a = array, *b = array;
#pragma omp target enter data map(to : a[0 : 2])
#pragma omp target enter data map(to : a[0 : 2])
#pragma omp target
    a[1] = 77;
    if (delete_first) {
#pragma omp target exit data map(delete : a[0 : 2]) map(from : b[0 : 2])
    } else {
#pragma omp target exit data map(from : b[0 : 2]) map(delete : a[0 : 2])
    }
    CHECK_EQUAL(b[1], 77);
  }
}

TEST(an_implicit_map_takes_the_part_that_is_there) {
  int array[8] = {0};
#pragma omp target data map(tofrom : array[2 : 3])
#pragma omp target
  array[3] = 9;
  CHECK_EQUAL(array[3], 9);
}

TEST(a_pointer_matches_a_section_that_starts_later) {
  int array[8] = {0}, *p = array, other = 0, *unmapped = &other;
  uintptr_t seen = 0;
#pragma omp target data map(tofrom : p[4 : 2])
  {
    CHECK(!PRESENT(array + 3) && PRESENT(array + 5) && !PRESENT(array + 6));
#pragma omp target map(from : seen)
    p[5] = 3, seen = (uintptr_t)unmapped;
    CHECK_EQUAL(array[5], 0);
  }
  CHECK_EQUAL(array[5], 3);
  CHECK_EQUAL(seen, &other);
}

TEST(use_device_ptr_translates_and_does_not_count) {
  int array[4] = {0}, late[2] = {0}, *p = array, *q = late, *inner = NULL;
#pragma omp target data map(to : p[1 : 3]) use_device_ptr(p, q)
  {
    inner = p + 1;
    CHECK_EQUAL(q, late);
    CHECK_EQUAL(inner, omp_get_mapped_ptr(array + 1, 0));
#pragma omp target enter data map(to : late)
  }
  CHECK(PRESENT(late));
#pragma omp target data use_device_addr(late)
  inner = late;
  CHECK_EQUAL(inner, omp_get_mapped_ptr(late, 0));
}

TEST(firstprivate_is_a_copy_of_its_own) {
  int array[3] = {1, 2, 3}, sum = 0;
  double factor = 0.5;
#pragma omp target data map(to : array)
  {
    array[0] = 15;
#pragma omp target firstprivate(array, factor) map(from : sum)
    sum = (int)((array[0] + array[1] + array[2]) * factor), array[1] = 0;
    CHECK_EQUAL(sum, 10);
    CHECK_EQUAL(on_device(array + 1), 2);
  }
}

#define TEN(x, m) m(x##0) m(x##1) m(x##2) m(x##3) m(x##4) m(x##5) m(x##6) m(x##7) m(x##8) m(x##9)
#define FIFTY(m) TEN(1, m) TEN(2, m) TEN(3, m) TEN(4, m) TEN(5, m)
#define DECLARE(n) volatile int v##n = n;
#define FOLD(n) *folded = *folded * 31 + (unsigned)v##n;

TEST(many_parameters_arrive_in_order) {
  FIFTY(DECLARE)
  unsigned results[2] = {0}, *folded = results;
  FIFTY(FOLD)
  folded++;
#pragma omp target map(tofrom : folded[0 : 1])
  {FIFTY(FOLD)} CHECK_EQUAL(results[1], results[0]);
}

TEST(copies_are_aligned_as_their_types) {
  static struct {
    char before;
    _Alignas(512) char wide[512];
  } values[3];
  static _Alignas(64) int small;
  for (int i = 0; i < 3; i++) {
    __typeof__(*values) *p = values + i, copy = *p;
    uintptr_t low_bits = 1;
#pragma omp target map(p[0 : 1], small) firstprivate(copy) map(from : low_bits)
    {
      volatile uintptr_t mapped = (uintptr_t)p, private = (uintptr_t)&copy,
                         variable = (uintptr_t)&small;
      low_bits = mapped % 512 | private % 512 | variable % 64;
    }
    CHECK_EQUAL(low_bits, 0);
  }
}

TEST(a_large_array_arrives_whole) {
  size_t count = (37 << 20) / sizeof(int) + 3;
  int *storage = malloc((count + 1) * sizeof *storage), *array = storage + 1;
  for (int round = 0; round < 3; round++, count /= 3) {
    for (size_t i = 0; i < count; i++) array[i] = (int)i;
#pragma omp target map(tofrom : array[0 : count])
    for (size_t i = 0; i < count; i++) array[i] += 1 + round;
    for (size_t i = 0; i < count; i++) CHECK_EQUAL(array[i], i + 1 + (size_t)round);
  }
  free(storage);
}

TEST(threads_that_share_a_mapping_lose_no_update) {
  long hits = 0;
#pragma omp parallel for num_threads(8)
  for (int i = 0; i < 40000; i++) {
#pragma omp target map(tofrom : hits)
#pragma omp atomic
    hits++;
  }
  CHECK_EQUAL(hits, 40000);
}

TEST(a_million_mappings_cost_at_most_150_bytes_each, .skips_sanitizer = true) {
  enum { COUNT = 1000000 };
  int *array = calloc(COUNT, 2 * sizeof *array);
  for (int i = 0; i < 2 * COUNT; i++) array[i] = i;
  long before = harness_resident_bytes();
  for (long i = 0; i < COUNT; i++) {
    int *p = array + 2 * (i * 7919 % COUNT);
#pragma omp target enter data map(to : p[0 : 1])
    *p = -1;
  }
  CHECK((harness_resident_bytes() - before) / COUNT <= 150 + (long)sizeof *array);
  for (int i = 0; i < 2 * COUNT; i += 2) {
    int *p = array + i;
    CHECK(!PRESENT(p + 1));
#pragma omp target exit data map(from : p[0 : 1])
    CHECK_EQUAL(*p, i);
  }
  free(array);
}

TEST(broken_present,
     .error = "*mapping.c:*: the 'present' modifier is broken: 'x' (4 bytes at *) is not mapped",
     .output = "printed before\n") {
  int x = 0;
  puts("printed before");
#pragma omp target map(present, tofrom : x)
  x++;
}

TEST(present_is_judged_before_other_clauses, .error = "*'present'*'b?0:1?'*") {
  int x = 0, *a = &x, *b = &x;
#pragma omp target enter data map(to : a[0 : 1]) map(present, alloc : b[0 : 1])
  CHECK(a != b);
}

TEST(many_threads_give_one_message, .error = "*'present'*", .repeats = 5) {
#pragma omp parallel num_threads(6)
  {
    int x = 0;
#pragma omp target update to(present : x)
  }
}

TEST(a_failure_in_a_nowait_region_does_not_hang, .error = "*'present'*") {
  int x = 0;
#pragma omp target map(present, tofrom : x) nowait
  x++;
#pragma omp taskwait
}

TEST(extending_a_mapping,
     .error = "*mapping.c:*: 'a?2:6?' (24 bytes at *) extends the mapping of 16 bytes*") {
  int a[8] = {0};
#pragma omp target data map(a[0 : 4])
#pragma omp target map(a[2 : 6])
  a[2] = 1;
}

TEST(an_update_that_extends_does_nothing, .warning = "*'a?0:8?'*extends*no effect") {
  int a[8] = {0};
#pragma omp target data map(to : a[0 : 4])
  for (int i = 1; i < 4; i++) {
    a[0] = i;
#pragma omp target update to(a[0 : 8])
    CHECK_EQUAL(on_device(a), 0);
  }
}

TEST(a_negative_length, .error = "*'p?0:n?' has a negative length*") {
  int x = 0, *p = &x;
  volatile int n = -2;
#pragma omp target enter data map(to : p[0 : n])
}

TEST(a_null_pointer, .error = "*cannot map 'p?2:4?'*its pointer is null") {
  int *volatile none = NULL, *p = none;
#pragma omp target data map(p[2 : 4])
  CHECK(p);
}

TEST(no_memory_left,
     .error = "*mapping.c:*: device 0 has no memory left for 'p?0:n?' (1073741824 bytes*",
     .skips_sanitizer = true) {
  size_t n = (size_t)1 << 30;
  char *p = mmap(NULL, n, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  CHECK(!setrlimit(RLIMIT_AS, &(struct rlimit){n + n / 2, n + n / 2}));
#pragma omp target enter data map(to : p[0 : n])
}

static void add_one_on_default_device(int *x) {
#pragma omp target map(x[0 : 1])
  ++*x;
}

static bool is_on_any_device(const void *host) {
  int count = 0;
  for (int device = 0; device < omp_get_num_devices(); device++)
    count += omp_target_is_present(host, device);
  return count;
}

// Each level begins on another device, and leaves yet another as the default.
static void nest_regions(int first, int depth) {
  int x = depth, y = 0;
  omp_set_default_device((first + depth) % omp_get_num_devices());
#pragma omp target data map(x) map(from : y)
  {
    add_one_on_default_device(&x);
#pragma omp target map(y)
    y = 5;
    if (depth) nest_regions(first, depth - 1);
    else omp_set_default_device(omp_get_initial_device());
  }
  CHECK(x == depth + 1 && y == 5 && !is_on_any_device(&x) && !is_on_any_device(&y));
}

TEST(target_data_ends_on_the_device_where_it_began) {
  nest_regions(0, 5);
#pragma omp parallel num_threads(3)
  {
    nest_regions(omp_get_thread_num(), 2);
#pragma omp task
    nest_regions(1, 2);
  }
}

TEST(target_data_ends_where_it_began_though_its_device_clause_changes) {
  int x = 1, device = 1;
#pragma omp target data map(x) device(device)
  {
#pragma omp target map(x) device(1)
    x = 2;
    device--;
  }
  CHECK(x == 2 && !is_on_any_device(&x));
}

TEST(target_data_that_began_on_the_host_unmaps_nothing) {
  int x = 1;
#pragma omp target enter data map(to : x) device(0)
  omp_set_default_device(omp_get_initial_device());
#pragma omp target data map(x)
  {
    x = 2;
    omp_set_default_device(0);
  }
  CHECK(x == 2 && PRESENT(&x));
}

// These two make the very calls of `target data map(alloc: ...)`, from one place on the stack.
__attribute__((noinline)) static void allocate_one(int *x) {
#pragma omp target enter data map(alloc : x[0 : 1])
}

__attribute__((noinline)) static void release_one(int *x) {
#pragma omp target exit data map(release : x[0 : 1])
}

TEST(exit_data_follows_the_default_device) {
  int x = 0;
  for (int device = 0; device < 2; device++) {
    omp_set_default_device(device);
    allocate_one(&x);
  }
  omp_set_default_device(0);
  release_one(&x);
  CHECK(!PRESENT(&x) && omp_target_is_present(&x, 1));
}
