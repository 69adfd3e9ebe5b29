// The device memory routines, and host memory that a device can reach.
#include "body.h"

static unsigned char *patterned(size_t size) {
  unsigned char *bytes = malloc(size);
  for (size_t i = 0; i < size; i++) bytes[i] = pattern_at(i);
  return bytes;
}

static void check_pattern(const void *on_device, size_t size, int device) {
  unsigned char *got = calloc(1, size), *wanted = patterned(size);
  CHECK(!omp_target_memcpy(got, on_device, size, 0, 0, HOST, device));
  CHECK(!memcmp(got, wanted, size));
  free(got);
  free(wanted);
}

TEST(allocated_memory_serves_a_kernel) {
  int *cells = omp_target_alloc(10 * sizeof *cells, DEVICE), given[2] = {20, 22}, sum = 0;
  CHECK(cells && !omp_target_memcpy(cells, given, sizeof given, 4 * sizeof(int), 0, DEVICE, HOST));
#pragma omp target is_device_ptr(cells)
  cells[9] = cells[4] + cells[5];
  CHECK(!omp_target_memcpy(&sum, cells, sizeof sum, 0, 9 * sizeof(int), HOST, DEVICE));
  CHECK_EQUAL(sum, 42);
  omp_target_free(cells, DEVICE);
}

TEST(memset_fills_just_its_range) {
  unsigned char *bytes = omp_target_alloc(1000, DEVICE), got[1000];
  CHECK(omp_target_memset(bytes, 1, 1000, DEVICE) == bytes);
  CHECK(omp_target_memset(bytes + 13, 0xfe, 501, DEVICE) == bytes + 13);
  CHECK(!omp_target_memcpy(got, bytes, 1000, 0, 0, HOST, DEVICE));
  for (int i = 0; i < 1000; i++) CHECK_EQUAL(got[i], i >= 13 && i < 514 ? 0xfe : 1);
  omp_target_free(bytes, DEVICE);
}

TEST(copies_go_between_the_device_and_every_other) {
  const size_t size = 300007;
  unsigned char *host = patterned(size), *own = omp_target_alloc(size, DEVICE);
  CHECK(!omp_target_memcpy(own, host, size, 0, 0, DEVICE, HOST));
  for (int other = 0; other < omp_get_num_devices(); other++) {
    unsigned char *there = omp_target_alloc(size + 5, other),
                  *back = omp_target_alloc(size, DEVICE);
    CHECK(!omp_target_memcpy(there, own, size, 5, 0, other, DEVICE));
    CHECK(!omp_target_memcpy(back, there, size, 0, 5, DEVICE, other));
    check_pattern(there + 5, size, other);
    check_pattern(back, size, DEVICE);
    omp_target_free(there, other);
    omp_target_free(back, DEVICE);
  }
  omp_target_free(own, DEVICE);
  free(host);
}

TEST(a_box_goes_in_across_and_out) {
  static const size_t box[] = {2, 3, 4}, origin[] = {0, 0, 0}, inside[] = {1, 2, 3};
  static const size_t whole[] = {4, 6, 9}, wider[] = {3, 5, 11};
  int from[4][6][9], to[2][3][4], last = omp_get_num_devices() - 1;
  for (int i = 0; i < 4 * 6 * 9; i++) from[i / 54][i / 9 % 6][i % 9] = i;
  void *first = omp_target_alloc(sizeof(int[3][5][11]), DEVICE);
  void *second = omp_target_alloc(sizeof from, last);
  CHECK(!omp_target_memcpy_rect(first, from, sizeof(int), 3, box, inside, inside, wider, whole,
                                DEVICE, HOST));
  CHECK(!omp_target_memcpy_rect(second, first, sizeof(int), 3, box, origin, inside, whole, wider,
                                last, DEVICE));
  CHECK(!omp_target_memcpy_rect(to, second, sizeof(int), 3, box, origin, origin, box, whole, HOST,
                                last));
  for (int i = 0; i < 2 * 3 * 4; i++)
    CHECK_EQUAL(to[i / 12][i / 4 % 3][i % 4], from[i / 12 + 1][i / 4 % 3 + 2][i % 4 + 3]);
  omp_target_free(first, DEVICE);
  omp_target_free(second, last);
}

TEST(associated_memory_stands_for_the_hosts) {
  int host[4] = {1, 2, 3, 4}, got = 0, *own = omp_target_alloc(sizeof host, DEVICE);
  CHECK(!omp_target_associate_ptr(host, own, sizeof host, 0, DEVICE));
#pragma omp target map(always, to : host)
  host[0] = host[2] * host[3];
  CHECK(!omp_target_memcpy(&got, own, sizeof got, 0, 0, HOST, DEVICE));
  CHECK(got == 12 && host[0] == 1 && !omp_target_disassociate_ptr(host, DEVICE));
  omp_target_free(own, DEVICE);
}

static void check_both_sides_reach(int *cells) {
  CHECK(cells);
  for (int i = 0; i < 100; i++) cells[i] = i;
#pragma omp target teams distribute parallel for is_device_ptr(cells)
  for (int i = 0; i < 100; i++) cells[i] *= 3;
  for (int i = 0; i < 100; i++) CHECK_EQUAL(cells[i], 3 * i);
}

TEST(pinned_and_managed_memory_need_no_map) {
  int *pinned = llvm_omp_target_alloc_host(100 * sizeof(int), DEVICE);
  int *managed = llvm_omp_target_alloc_shared(100 * sizeof(int), DEVICE);
  check_both_sides_reach(pinned);
  check_both_sides_reach(managed);
  llvm_omp_target_free_host(pinned, DEVICE);
  llvm_omp_target_free_shared(managed, DEVICE);
}

static void check_round_trip(unsigned char *bytes, size_t size) {
  for (size_t i = 0; i < size; i++) bytes[i] = pattern_at(i);
#pragma omp target map(tofrom : bytes[ : size])
  bytes[0]++, bytes[size - 1]++;
  for (size_t i = 0; i < size; i++)
    CHECK_EQUAL(bytes[i], (unsigned char)(pattern_at(i) + (i == 0 || i == size - 1)));
}

TEST(pinned_memory_can_be_mapped) {
  unsigned char *bytes = llvm_omp_target_alloc_host(200001, DEVICE);
  check_round_trip(bytes + 1, 200000);
  llvm_omp_target_free_host(bytes, DEVICE);
}

TEST(locked_memory_can_be_mapped_in_part_and_after_unlocking) {
  unsigned char *bytes = malloc(400000);
  CHECK(llvm_omp_target_lock_mem(bytes + 100, 300000, DEVICE));
  check_round_trip(bytes + 100, 300000);
  check_round_trip(bytes + 5001, 100000);
  llvm_omp_target_unlock_mem(bytes + 100, DEVICE);
  check_round_trip(bytes, 400000);
  free(bytes);
}
