// Mistakes that are errors. The lines must stay as they are, hence no formatting.
// clang-format off
// NOLINTBEGIN(clang-analyzer-*)
#include "cases.h"

typedef struct { long count; double *values; } list;

#pragma omp begin declare target
double *global_pointer;
#pragma omp end declare target

CASE(an_unmapped_array_is_named_and_the_program_goes_on) {
  int n = opaque(5000), *in = calloc(n, sizeof *in), *out = calloc(n, sizeof *out);
  in[n - 1] = 7;
  for (int round = 0; round < 5; round++) {
#pragma omp target teams distribute parallel for map(to : in[:n])
    for (int i = 0; i < n; i++)
      out[i] = in[i] + round; // finds: unmapped-access out 5
  }
  REQUIRE(out[0] == 4 && out[n - 1] == 11);
}

CASE(two_unmapped_neighbours_are_told_apart) {
  int *first = calloc(4, sizeof *first), *second = calloc(4, sizeof *second);
#pragma omp target
  {
    first[1] = 1; // finds: unmapped-access first
    second[1] = 2; // finds: unmapped-access second
  }
  REQUIRE(first[1] == 1 && second[1] == 2);
}

CASE(a_pointer_to_the_stack) {
  int local[8] = {0}, *alias = local + opaque(0);
#pragma omp target
  alias[3] = 1; // finds: unmapped-access alias
  REQUIRE(local[3] == 1);
}

CASE(a_pointer_inside_a_mapped_struct) {
  list shallow = {3, calloc(3, sizeof(double))};
  double last = 1;
#pragma omp target map(to : shallow) map(from : last)
  last = shallow.values[2]; // finds: unmapped-access shallow
  REQUIRE(last == 0);
}

CASE(a_declare_target_pointer_to_the_host) {
  global_pointer = calloc(3, sizeof(double));
#pragma omp target update to(global_pointer)
#pragma omp target
  global_pointer[1] = 1; // finds: unmapped-access global_pointer
}

CASE(a_host_pointer_passed_as_the_devices) {
  int *plain = calloc(4, sizeof *plain);
#pragma omp target is_device_ptr(plain)
  plain[0] = 1; // finds: unmapped-access plain
}

CASE(the_c_library_is_blamed_on_its_caller) {
  char *text = strdup("unmapped");
  size_t length = 0;
#pragma omp target map(from : length)
  length = strlen(text); // finds: unmapped-access text
  REQUIRE(length == 8);
}

CASE(stops_at_a_null_pointer) {
  int *nothing = opaque(0) ? malloc(4) : NULL;
#pragma omp target
  nothing[2] = 1; // finds: unmapped-access nothing
}

CASE(stops_at_another_devices_memory) {
  int *elsewhere = omp_target_alloc(4, 1);
#pragma omp target is_device_ptr(elsewhere) device(0)
  *elsewhere = 1; // finds: unmapped-access elsewhere
}

CASE(one_past_the_end_whatever_the_length) {
  for (int n = 1; n <= 40; n++) {
    char *bytes = calloc(n + 1, 1), seen = 0;
#pragma omp target map(to : bytes[:n]) map(from : seen)
    seen = bytes[n]; // finds: out-of-bounds bytes 40
    free(bytes);
  }
}

CASE(a_vector_that_ends_past_the_end) {
  int n = opaque(1023), *a = calloc(n + 1, sizeof *a), sum = 0;
#pragma omp target map(to : a[:n]) map(sum)
  for (int i = 0; i <= n; i++) sum += a[i]; // finds: out-of-bounds a
}

CASE(one_before_the_start) {
  double *u = calloc(300, sizeof *u), left = 0;
  int first = opaque(100);
#pragma omp target map(to : u[first:100]) map(from : left)
  left = u[first - 1]; // finds: out-of-bounds u
}

CASE(far_beyond_a_small_section) {
  long far = opaque(30000000), *small = calloc(far + 1, sizeof *small), other[4] = {0};
#pragma omp target map(small[:10], other)
  other[0] = small[far]; // finds: out-of-bounds small
}

CASE(late_in_a_loop_that_is_too_quick_to_watch) {
  double a[512] = {0};
  int rounds = opaque(20000);
  for (int round = 1; round <= rounds; round++) {
    double *section = a;
#pragma omp target map(section[:256])
    section[round == rounds ? 256 : 0] = 1; // finds: out-of-bounds section
  }
}

CASE(heap_a_late_read_past_an_odd_length) {
  int n = opaque(1001), *a = calloc(n + 1, sizeof *a), sum = 0, rounds = opaque(20000);
#pragma omp target data map(to : a[:n]) map(sum)
  for (int round = 1; round <= rounds; round++) {
#pragma omp target map(alloc : sum)
    sum += a[round == rounds ? n : n - 1]; // finds: out-of-bounds a
  }
}

CASE(canaries_take_over_from_guards) {
  enum { LIVE = 20000 };
  long *pool = calloc(LIVE, 4 * sizeof *pool), *part = NULL;
  for (int i = 0; i < LIVE; i++) {
    part = pool + 4L * i;
#pragma omp target enter data map(to : part[:2]) // finds: leak part 20000
  }
#pragma omp target // finds: out-of-bounds part
  part[2] = 1;
}

CASE(past_an_allocation) {
  int *buffer = omp_target_alloc(100 * sizeof *buffer, 0), end = opaque(100);
#pragma omp target is_device_ptr(buffer)
  buffer[end] = 1; // finds: out-of-bounds buffer
  omp_target_free(buffer, 0);
}

CASE(a_copy_past_an_allocation_or_the_wrong_way) {
  char host[200] = "";
  char *device = omp_target_alloc(100, 0);
  REQUIRE(omp_target_memcpy(device, host, 101, 0, 0, 0, HOST)); // finds: out-of-bounds device
  REQUIRE(omp_target_memcpy(host, host, 9, 0, 0, 0, HOST)); // finds: unmapped-access -
  REQUIRE(omp_target_memcpy(host, device, 9, 0, 0, 0, HOST)); // finds: host-uses-device-pointer device
  omp_target_free(device, 0);
}

CASE(after_its_free) {
  int *buffer = omp_target_alloc(64, 0);
  omp_target_free(buffer, 0);
#pragma omp target is_device_ptr(buffer)
  buffer[0] = 1; // finds: use-after-unmap buffer
}

CASE(after_its_exit_data) {
  int *data = calloc(16, sizeof *data);
#pragma omp target enter data map(to : data[:16])
#pragma omp target exit data map(release : data[:16])
#pragma omp target
  data[0] = 1; // finds: use-after-unmap data
}

CASE(through_a_pointer_that_is_still_attached) {
  list deep = {3, calloc(3, sizeof(double))};
  double *values = deep.values;
#pragma omp target enter data map(to : deep, deep.values[:3])
#pragma omp target exit data map(delete : values[:3])
#pragma omp target
  deep.values[0] = 1; // finds: use-after-unmap deep.values
#pragma omp target exit data map(delete : deep)
}

CASE(the_host_reads_a_mapped_copy) {
  int *data = calloc(16, sizeof *data), seen = 0;
  data[1] = 5;
#pragma omp target data map(to : data[:16]) use_device_ptr(data)
  seen = ((volatile int *)data)[1]; // finds: host-uses-device-pointer data
  REQUIRE(seen == 5);
}

CASE(the_host_clears_an_allocation) {
  double *field = (double *)omp_target_alloc(800, 0);
  memset(field, 0, opaque(800)); // finds: host-uses-device-pointer field
  omp_target_free(field, 0);
}

CASE(a_clause_on_a_device_pointer) {
  int *buffer = omp_target_alloc(64, 0);
#pragma omp target enter data map(to : buffer[:16]) // finds: host-uses-device-pointer buffer
  omp_target_free(buffer, 0);
}

CASE(heap_one_element_more_than_malloc_gave) {
  int n = opaque(100);
  double *a = calloc(n, sizeof *a);
#pragma omp target map(a[:n + 1]) // finds: map-out-of-bounds a
  a[0] = 1;
  REQUIRE(a[0] == 1);
}

CASE(heap_a_section_that_starts_before_it) {
  double *a = calloc(100, sizeof *a);
  int start = opaque(-1);
#pragma omp target map(to : a[start:10]) // finds: map-out-of-bounds a
  (void)a;
}

CASE(more_than_a_static_array) {
  static int fixed[100];
  int n = opaque(101);
#pragma omp target map(fixed[:n]) // finds: map-out-of-bounds fixed
  fixed[0] = 1;
}

CASE(more_than_the_stack) {
  int local[4] = {0}, *alias = local, n = opaque(1 << 26);
#pragma omp target map(to : alias[:n]) // finds: map-out-of-bounds alias
  (void)alias;
}

CASE(more_than_its_frame) {
  int local[100] = {0}, n = opaque(400);
#pragma omp target map(to : local[:n]) // finds: map-out-of-bounds local
  (void)local;
}

CASE(stops_at_a_copy_into_freed_memory) {
  int n = opaque(1001), *a = calloc(n, sizeof *a);
#pragma omp target enter data map(to : a[:n])
  free(a);
#pragma omp target exit data map(from : a[:n]) // finds: map-out-of-bounds a
}

CASE(stops_at_a_negative_length) {
  int a[4] = {0}, n = opaque(-1);
#pragma omp target map(a[:n]) // finds: map-out-of-bounds a
  a[0] = 1;
}

CASE(an_update_that_extends) {
  int a[100] = {0};
#pragma omp target data map(to : a[:50])
  {
#pragma omp target update from(a[:100]) // finds: map-extends a
  }
}

CASE(stops_at_an_update_of_what_is_absent) {
  int a[100] = {0};
#pragma omp target update to(present : a) // finds: not-present a
}

CASE(frees_of_other_things) {
  char *host = malloc(8);
  char *device = omp_target_alloc(64, 0);
  omp_target_free(host, 0); // finds: foreign-free -
  omp_target_free(device + 8, 0); // finds: foreign-free device
  omp_target_free(device, 1); // finds: foreign-free device
  opaque(0);
}

CASE(heap_free_of_device_memory) {
  char *device = omp_target_alloc(64, 0);
  free(device); // finds: foreign-free device
  omp_target_free(device, 0);
}

CASE(stops_at_an_overflow_of_a_second_threads_stack) {
  long size = opaque(1 << 30);
#pragma omp target parallel num_threads(2)
  if (omp_get_thread_num() == 1)
    for (long at = 0; at < size; at += 512) *(volatile char *)__builtin_alloca(512) = 0; // finds: kernel-crash -
}

CASE(stops_at_abort) {
#pragma omp target
  abort(); // finds: kernel-crash -
}
// NOLINTEND(clang-analyzer-*)
