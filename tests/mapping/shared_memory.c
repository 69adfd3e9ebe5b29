// requires unified_shared_memory
#include "harness.h"

#include <omp.h>
#include <stdint.h>

#pragma omp requires unified_shared_memory

int entered = 1, linked = 2;
#pragma omp declare target(entered)
#pragma omp declare target link(linked)

TEST(an_isolated_device_is_refused_with_the_reason, .environment = "LIGHTER_ISOLATED=on",
     .warning = "target regions run on the host: * requires unified_shared_memory, which an "
                "isolated device cannot give: it does not see the host's memory") {
  int on_host = 0;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();
  CHECK(on_host && omp_get_num_devices() == 0);
}

TEST(kernels_work_on_the_hosts_own_storage) {
  int unmapped = 0, *pointer = &unmapped, mapped = 0;
  for (int device = 0; device < omp_get_num_devices(); device++) {
    entered = 10 + device;
#pragma omp target map(to : mapped) device(device)
    *pointer = entered + linked++, mapped++;
    CHECK_EQUAL(unmapped, 12 + 2 * device);
    CHECK(omp_target_is_accessible(pointer, sizeof *pointer, device));
  }
  CHECK_EQUAL(mapped, 4);
}

TEST(mapped_data_is_present_while_it_is_mapped) {
  int array[8] = {0}, *p = array;
  CHECK(omp_target_is_present(&entered, 0));
#pragma omp target data map(to : p[0 : 4])
#pragma omp target data map(to : p[2 : 6])
  CHECK_EQUAL(omp_get_mapped_ptr(array + 1, 0), array + 1);
  CHECK(!omp_target_is_present(array, 0));
}

TEST(close_makes_a_real_copy) {
  int value = 1, target = 5;
  struct {
    int *pointer;
  } holder = {&target};
#pragma omp target map(close, to : value, holder) map(holder.pointer[0 : 1])
  *holder.pointer += ++value;
  CHECK_EQUAL(value, 1);
  CHECK_EQUAL(target, 7);
}

TEST(the_hosts_pointer_is_never_aimed_at_a_close_copy) {
  int target = 5;
  struct {
    int *pointer;
  } holder = {&target};
#pragma omp target data map(holder)
#pragma omp target data map(close, to : holder.pointer[0 : 1])
  CHECK_EQUAL(holder.pointer, &target);
}
