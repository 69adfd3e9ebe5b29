// The device memory routines, device numbers, interop and pausing.
#include "harness.h"

#include <omp.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

enum { INITIAL = -1, INVALID = -2, HOST = 4 };

void *llvm_omp_target_alloc_host(size_t size, int device);
void *llvm_omp_target_alloc_shared(size_t size, int device);
void llvm_omp_target_free_host(void *memory, int device);
void llvm_omp_target_free_shared(void *memory, int device);
int llvmLaunchKernel(void);
#if __clang_major__ < 18
void *omp_target_memset(void *memory, int byte, size_t size, int device);
void *omp_target_memset_async(void *memory, int byte, size_t size, int device, int count,
                              omp_depend_t *dependences);
#endif

static int where_it_runs(int device) {
  int number = -5;
#pragma omp target device(device) map(from : number)
  number = omp_is_initial_device() ? -1 : omp_get_device_num();
  return number;
}

TEST(copies_go_between_any_two_places) {
  char *first = omp_target_alloc(16, 0), *second = omp_target_alloc(16, 3),
       *host = omp_target_alloc(16, INITIAL);
  CHECK_EQUAL(omp_target_memset(first, '.', 16, 0), first);
  CHECK(!omp_target_memcpy(first, "--abc", 3, 1, 2, 0, HOST));
  CHECK(!omp_target_memcpy(second, first, 8, 8, 0, 3, 0));
  CHECK(!omp_target_memcpy(host, second, 5, 0, 8, INITIAL, 3));
  CHECK(!omp_target_memcpy(host, "", 1, 5, 0, HOST, HOST));
  CHECK(!strcmp(host, ".abc."));
  omp_target_free(first, 0);
  omp_target_free(second, 3);
  omp_target_free(host, HOST);
}

TEST(impossible_sizes_give_null) {
  CHECK(!omp_target_alloc(0, 0) && !omp_target_alloc((size_t)1 << 60, 0) &&
        !omp_target_alloc(SIZE_MAX - 7, 0));
}

TEST(a_box_is_copied_between_arrays_of_other_shapes) {
  int from[3][4][5], back[2][3][3] = {0}, *middle = omp_target_alloc(sizeof(int[4][3][4]), 1);
  const size_t volume[] = {2, 2, 3}, none[] = {0, 0, 0}, inside[] = {2, 1, 1},
               middle_shape[] = {4, 3, 4};
  for (int i = 0; i < 60; i++) from[i / 20][i / 5 % 4][i % 5] = i + 1;
  CHECK(!omp_target_memcpy_rect(middle, from, sizeof(int), 3, volume, inside, (size_t[]){1, 2, 1},
                                middle_shape, (size_t[]){3, 4, 5}, 1, HOST));
  CHECK(!omp_target_memcpy_rect(back, middle, sizeof(int), 3, volume, none, inside,
                                (size_t[]){2, 3, 3}, middle_shape, HOST, 1));
  for (int i = 0; i < 18; i++)
    CHECK_EQUAL(back[i / 9][i / 3 % 3][i % 3],
                i / 3 % 3 < 2 ? from[1 + i / 9][2 + i / 3 % 3][1 + i % 3] : 0);
  CHECK(omp_target_memcpy_rect(NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, HOST) >= 3);
  omp_target_free(middle, 1);
}

TEST(a_box_outside_its_array_is_refused,
     .warning = "omp_target_memcpy_rect: 3 elements from index 2 do not fit*") {
  char to[2][4] = {0}, from[2][4] = {"abc"};
  const size_t shape[] = {2, 4};
  CHECK(omp_target_memcpy_rect(to, from, 1, 2, (size_t[]){1, 3}, (size_t[]){0, 2}, (size_t[]){0, 0},
                               shape, shape, HOST, HOST));
  CHECK_EQUAL(to[0][2], 0);
}

TEST(asynchronous_routines_wait_for_their_dependences) {
  char *device = omp_target_alloc(4, 0), result[4] = "", token = 0;
  static omp_depend_t
      after; // never destroyed: clang 22 refuses both spellings of that for OpenMP 5.2
#pragma omp depobj(after) depend(inout : token)
#pragma omp target nowait depend(out : token) is_device_ptr(device)
  {
    usleep(20000);
    memcpy(device, "abc", 4);
  }
  CHECK(omp_target_memset_async(device, 'x', 1, 0, 1, &after));
  const size_t one[] = {1}, zero[] = {0}, two[] = {2}, four[] = {4};
  CHECK(!omp_target_memcpy_rect_async(device, device, 1, 1, one, two, zero, four, four, 0, 0, 1,
                                      &after));
  CHECK(!omp_target_memcpy_async(result, device, 4, 0, 0, HOST, 0, 1, &after));
#pragma omp taskwait
  CHECK(!strcmp(result, "xbx"));
  omp_target_free(device, 0);
}

TEST(associated_memory_has_an_infinite_count) {
  int array[2] = {1, 2}, *device = omp_target_alloc(3 * sizeof(int), 0);
  CHECK(!omp_target_associate_ptr(array, device, sizeof array, sizeof(int), 0));
  CHECK(!omp_target_associate_ptr(array, device, sizeof array, sizeof(int), 0));
#pragma omp target map(always, to : array) map(from : array)
  array[1] = 9;
#pragma omp target exit data map(delete : array)
  int on_device = 0;
  omp_target_memcpy(&on_device, device + 2, sizeof on_device, 0, 0, HOST, 0);
  CHECK(array[1] == 2 && on_device == 9 && omp_get_mapped_ptr(array + 1, 0) == device + 2);
  CHECK(!omp_target_disassociate_ptr(array, 0) && !omp_target_is_present(array, 0));
  omp_target_free(device, 0);
}

TEST(a_mapping_cannot_be_disassociated,
     .warning = "omp_target_disassociate_ptr: * is not associated*") {
  int x = 0;
#pragma omp target data map(x)
  CHECK(omp_target_disassociate_ptr(&x, 0) && omp_target_is_present(&x, 0));
}

TEST(a_second_free_does_no_harm, .warning = "omp_target_free: * has been freed already") {
  void *memory = omp_target_alloc(8, 0);
  omp_target_free(memory, 0);
  omp_target_free(memory, 0);
  CHECK(omp_target_alloc(8, 0) != omp_target_alloc(8, 0));
}

TEST(pinned_and_managed_memory_serve_both_sides) {
  int *pinned = llvm_omp_target_alloc_host(sizeof(int), 0),
      *managed = llvm_omp_target_alloc_shared(sizeof(int), 1);
  int *through_libomp = omp_alloc(sizeof(int), llvm_omp_target_shared_mem_alloc);
  *pinned = 4, *through_libomp = 3;
#pragma omp target is_device_ptr(pinned, managed, through_libomp)
  *managed = *pinned * *through_libomp;
  CHECK_EQUAL(*managed, 12);
  llvm_omp_target_free_host(pinned, 0);
  llvm_omp_target_free_shared(managed, 0);
  omp_free(through_libomp, llvm_omp_target_shared_mem_alloc);
}

#if __clang_major__ >= 22
TEST(uids_lead_back_to_their_devices) {
  for (int device = 0; device <= HOST; device++)
    CHECK_EQUAL(omp_get_device_from_uid(omp_get_uid_from_device(device)), device);
  CHECK(omp_get_device_from_uid("no such") == INVALID && !omp_get_uid_from_device(INVALID));
}
#endif

TEST(the_default_device_and_the_hosts_number,
     .environment = "OMP_DEFAULT_DEVICE=2 OMP_TARGET_OFFLOAD=mandatory") {
  CHECK_EQUAL(where_it_runs(-1), 2);
  CHECK_EQUAL(where_it_runs(HOST), -1);
  omp_set_default_device(INITIAL);
  CHECK_EQUAL(where_it_runs(-1), -1);
}

TEST(disabled_means_no_devices, .environment = "OMP_TARGET_OFFLOAD=disabled") {
  CHECK(omp_get_num_devices() == 0 && where_it_runs(0) == -1 && where_it_runs(2) == -1);
}

TEST(the_number_of_devices_is_a_setting, .environment = "LIGHTER_CPU_DEVICES=7") {
  CHECK(omp_get_initial_device() == 7 && where_it_runs(6) == 6);
}

TEST(a_bad_setting, .environment = "LIGHTER_POOL_LIMIT=lots",
     .error = "*LIGHTER_POOL_LIMIT: 'lots' is not a size*") {
  where_it_runs(0);
}

TEST(mandatory_without_a_device,
     .environment = "LIGHTER_CPU_DEVICES=0 OMP_TARGET_OFFLOAD=mandatory",
     .error = "*routines.c:*: OMP_TARGET_OFFLOAD is mandatory, and there is no device*") {
  where_it_runs(-1);
}

TEST(a_construct_on_no_such_device,
     .error = "*routines.c:*: there is no device 5: the devices are 0 to 3*") {
  where_it_runs(5);
}

TEST(a_routine_on_no_such_device_fails, .warning = "omp_target_alloc: there is no device 9*") {
  CHECK(!omp_target_alloc(8, 9));
}

TEST(and_stops_if_offloading_is_mandatory, .environment = "OMP_TARGET_OFFLOAD=mandatory",
     .error = "omp_target_alloc: there is no device 9*") {
  omp_target_alloc(8, 9);
}

TEST(omp_invalid_device_always_stops, .environment = "LIGHTER_CPU_DEVICES=0",
     .error = "omp_target_is_present: *omp_invalid_device") {
  omp_target_is_present("", INVALID);
}

TEST(a_cuda_style_launch,
     .error = "llvmLaunchKernel: Lighter does not support CUDA-style launches") {
  llvmLaunchKernel();
}

// Some compilers give interop a line of another function.
__attribute__((nodebug)) static void interop_objects_describe_their_device_and_order_work(void);

TEST(interop_objects_describe_their_device_and_order_work) {
  omp_interop_t object = omp_interop_none;
  int result = 5, value = 0;
#pragma omp interop init(targetsync : object) device(2)
  CHECK(omp_get_interop_int(object, omp_ipr_device_num, &result) == 2 && result == omp_irc_success);
  CHECK(!omp_get_interop_ptr(object, omp_ipr_vendor, &result) && result == omp_irc_type_int);
  CHECK(!omp_get_interop_ptr(object, omp_ipr_targetsync, &result) && result == omp_irc_no_value);
  CHECK(!omp_get_interop_str(object, (omp_interop_property_t)3, &result) &&
        result == omp_irc_out_of_range);
  CHECK(!strcmp(omp_get_interop_name(object, omp_ipr_fr_id), "fr_id"));
#pragma omp target nowait depend(out : value) map(value)
  usleep(20000), value = 1;
#pragma omp interop destroy(object) depend(in : value)
  CHECK(value == 1 && object == omp_interop_none);
  CHECK(!omp_get_interop_int(object, omp_ipr_device_num, &result) && result == omp_irc_empty);
}

// No compiler calls these yet.
omp_interop_t __tgt_interop_get(void *ident, int type, long device, int count, void *preferences,
                                void *context, void *dependences);
int __tgt_interop_use60(void *ident, omp_interop_t object, void *context, void *dependences);
int __tgt_interop_release(void *ident, omp_interop_t object, void *context, void *dependences);
int ompx_interop_add_completion_callback(omp_interop_t object, void (*call)(omp_interop_t, void *),
                                         void *argument);

static void count_completion(omp_interop_t object, void *count) { *(int *)count += object != NULL; }

TEST(interop_callbacks_run_once_at_the_next_use_or_the_release) {
  int context[3] = {0}, result = 5, completions = 0;
  omp_interop_t object = __tgt_interop_get(NULL, 1, 1, 0, NULL, context, NULL);
  CHECK(omp_get_interop_int(object, omp_ipr_device_num, &result) == 1);
  CHECK(!strcmp(omp_get_interop_str(object, omp_ipr_fr_name, &result), "none"));
  CHECK(!ompx_interop_add_completion_callback(object, count_completion, &completions));
  CHECK(!completions && !__tgt_interop_use60(NULL, object, context, NULL) && completions == 1);
  CHECK(!__tgt_interop_use60(NULL, object, context, NULL) && completions == 1);
  CHECK(!ompx_interop_add_completion_callback(object, count_completion, &completions));
  CHECK(!__tgt_interop_release(NULL, object, context, NULL) && completions == 2);
  CHECK_EQUAL(__tgt_interop_release(NULL, NULL, context, NULL), omp_irc_empty);
}

int counter = 0;
#pragma omp declare target(counter)

static int count_on_device(void) {
  int count = 0;
#pragma omp target parallel num_threads(2) map(from : count)
#pragma omp single
  count = ++counter;
  return count;
}

// libomp leaks a little when it pauses the host.
TEST(a_soft_pause_keeps_data_and_a_hard_one_starts_afresh,
     .environment = "ASAN_OPTIONS=detect_leaks=0") {
  int kept = 1;
#pragma omp target enter data map(to : kept)
#pragma omp target enter data map(to : kept) device(1)
  CHECK(count_on_device() == 1 && !omp_pause_resource(omp_pause_soft, 0));
  CHECK(count_on_device() == 2 && omp_target_is_present(&kept, 0));
  CHECK(!omp_pause_resource(omp_pause_hard, 0));
  CHECK(count_on_device() == 1 && !omp_target_is_present(&kept, 0) &&
        omp_target_is_present(&kept, 1));
  CHECK(!omp_pause_resource_all(omp_pause_hard));
  CHECK(count_on_device() == 1 && !omp_target_is_present(&kept, 1));
}

TEST(a_pause_gives_pooled_memory_back, .skips_sanitizer = true) {
  size_t size = 6 << 20;
  omp_target_free(omp_target_memset(omp_target_alloc(size, 0), 1, size, 0), 0);
  long pooled = harness_resident_bytes();
  CHECK(!omp_pause_resource(omp_pause_soft, 0));
  CHECK(pooled - harness_resident_bytes() > (long)size / 2);
}
