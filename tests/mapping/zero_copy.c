// Zero-copy, which an APU has by itself and a CPU device on request.
#include "harness.h"

#include <omp.h>

#define ZERO_COPY .environment = "LIGHTER_ZERO_COPY=on"

int entered = 1, *aimed, linked[2] = {3, 4};
#pragma omp declare target(entered, aimed)
#pragma omp declare target link(linked)

TEST(maps_use_the_hosts_storage_even_with_close, ZERO_COPY) {
  int plain = 1, near = 2;
#pragma omp target map(to : plain) map(close, to : near)
  plain++, near++;
  CHECK(plain == 2 && near == 3);
#pragma omp target data map(close, alloc : near)
  CHECK_EQUAL(omp_get_mapped_ptr(&near, 0), &near);
  CHECK(!omp_target_is_present(&near, 0));
}

TEST(it_is_off_by_default) {
  int plain = 1;
#pragma omp target map(to : plain)
  plain++;
  CHECK_EQUAL(plain, 1);
}

TEST(firstprivate_still_copies, ZERO_COPY) {
  int array[32] = {5}, seen = 0;
#pragma omp target firstprivate(array) map(from : seen)
  seen = array[0]++;
  CHECK(seen == 5 && array[0] == 5);
}

TEST(declare_target_variables_keep_their_device_copies, ZERO_COPY) {
  int seen = 0;
  entered = 10;
#pragma omp target map(entered, seen)
  seen = entered++;
  CHECK(seen == 1 && entered == 10);
#pragma omp target update from(entered)
  CHECK_EQUAL(entered, 2);
  entered = 20;
#pragma omp target map(always, to : entered) map(seen)
  seen = entered++;
  CHECK(seen == 20 && entered == 20);
}

static void bump(void) { aimed[1] += linked[1]++; }
#pragma omp declare target(bump)

TEST(a_device_pointer_is_aimed_at_the_hosts_storage, ZERO_COPY) {
  int first[2] = {0}, second[2] = {0};
  aimed = first;
#pragma omp target map(aimed[0 : 2], linked)
  bump();
  aimed = second;
#pragma omp target data map(aimed[0 : 2])
#pragma omp target map(linked)
  bump();
  CHECK(first[1] == 4 && second[1] == 5 && linked[1] == 6 && aimed == second);
}

TEST(the_hosts_pointers_are_never_changed, ZERO_COPY) {
  struct {
    int *pointer;
  } holder = {&entered};
#pragma omp target data map(holder) map(holder.pointer[0 : 1])
  CHECK_EQUAL(holder.pointer, &entered);
}

TEST(present_is_still_checked, ZERO_COPY, .error = "*zero_copy.c:*'present' modifier*'absent'*") {
  int mapped = 0, absent = 0;
#pragma omp target enter data map(to : mapped)
#pragma omp target map(present, tofrom : mapped)
  mapped++;
#pragma omp target map(present, tofrom : absent)
  absent++;
}
