// Uses every device of a machine together, and prints how each of them maps.
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition)                                                                          \
  if (!(condition)) fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(2)

// The second is more than one piece of any staging buffer.
enum { FEW = 35, MANY = 1200007, MOST_DEVICES = 8, ROWS = 5, COLUMNS = 7 };

#pragma omp declare target
int own = -1;
#pragma omp end declare target

static int device_count;
static int *buffers[MOST_DEVICES], seen[MANY];

static void say_how_it_maps(int device) {
  int value = 1, number = -1;
  uintptr_t address = 0;
#pragma omp target device(device) map(to : value) map(from : address, number)
  {
    address = (uintptr_t)&value;
    own = number = omp_get_device_num();
    value++;
  }
  EXPECT(number == device && own == -1);
  EXPECT(value == (address == (uintptr_t)&value ? 2 : 1));
  puts(value == 2 ? "shares" : "copies");
}

static void stamp(int device, int count, int base) {
  int *buffer = buffers[device];
#pragma omp target teams distribute parallel for num_teams(3) device(device) is_device_ptr(buffer)
  for (int i = 0; i < count; i++) buffer[i] = base + i;
}

static void fetch(int device, int count) {
  EXPECT(
      !omp_target_memcpy(seen, buffers[device], count * sizeof(int), 0, 0, device_count, device));
}

static void copy_whole(int to, int from, int count) {
  int base = 1000 * to + 100 * from + count;
  stamp(from, count, base);
  EXPECT(!omp_target_memcpy(buffers[to], buffers[from], count * sizeof(int), 0, 0, to, from));
  fetch(to, count);
  for (int i = 0; i < count; i++) EXPECT(seen[i] == base + i);
}

static void copy_rectangle(int to, int from) {
  size_t volume[] = {3, 2}, to_corner[] = {1, 4}, from_corner[] = {0, 0}, shape[] = {ROWS, COLUMNS};
  stamp(to, FEW, 0);
  stamp(from, FEW, 500);
  EXPECT(!omp_target_memcpy_rect(buffers[to], buffers[from], sizeof(int), 2, volume, to_corner,
                                 from_corner, shape, shape, to, from));
  fetch(to, FEW);
  for (int i = 0; i < FEW; i++) {
    int row = i / COLUMNS - 1, column = i % COLUMNS - 4;
    int is_inside = row >= 0 && row < 3 && column >= 0 && column < 2;
    EXPECT(seen[i] == (is_inside ? 500 + row * COLUMNS + column : i));
  }
}

// A variable belongs to a loaded image, which no other device is given access to.
static void copy_variable(int to, int from) {
  EXPECT(
      !omp_target_memcpy(buffers[to], omp_get_mapped_ptr(&own, from), sizeof own, 0, 0, to, from));
  fetch(to, 1);
  EXPECT(seen[0] == from);
}

int main(void) {
  device_count = omp_get_num_devices();
  EXPECT(device_count <= MOST_DEVICES);
  for (int i = 0; i < device_count; i++) {
    int device = getenv("LAST_DEVICE_FIRST") ? device_count - 1 - i : i;
    say_how_it_maps(device);
    EXPECT((buffers[device] = omp_target_alloc(sizeof seen, device)));
  }
  for (int to = 0; to < device_count; to++)
    for (int from = 0; from < device_count; from++) {
      if (to == from) continue;
      copy_whole(to, from, FEW);
      copy_whole(to, from, MANY);
      copy_rectangle(to, from);
      copy_variable(to, from);
    }
  for (int device = 0; device < device_count; device++) omp_target_free(buffers[device], device);
}
