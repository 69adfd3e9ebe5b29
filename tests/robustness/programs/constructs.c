#include "tour.h"

#include <omp.h>
#include <stdlib.h>

enum { ROWS = 10, WIDTH = 8, SUMMED = 1000 };

typedef struct {
  int length;
  long *values;
} row;
#pragma omp declare mapper(row r) map(r, r.values[ : r.length])

int tour_counter;
#pragma omp declare target(tour_counter)

int tour_count(int device) {
  int count = -1;
#pragma omp target device(device) map(from : count)
  count = omp_is_initial_device() ? -1 : ++tour_counter;
  return count;
}

static void map_members(int device) {
  long values[WIDTH] = {1, 2};
  struct {
    int first, unmapped, last;
    long *values;
  } holder = {1, 2, 3, values};
#pragma omp target device(device) map(holder.first, holder.last, holder.values[ : WIDTH])
  holder.values[1] += holder.first++ + holder.last++;
  EXPECT(holder.first == 2 && holder.last == 4 && holder.values == values && values[1] == 6);
  EXPECT(!omp_target_is_present(values, device));
}

static void map_through_mapper(int device) {
  long values[ROWS][2 * WIDTH] = {{0}};
  row rows[ROWS];
  for (int i = 0; i < ROWS; i++) rows[i] = (row){WIDTH, values[i]};
#pragma omp target device(device) map(tofrom : rows[ : ROWS])
  for (int i = 0; i < ROWS; i++) rows[i].values[WIDTH - 1] += i + 1;
  for (int i = 0; i < ROWS; i++)
    EXPECT(rows[i].values == values[i] && values[i][WIDTH - 1] == i + 1);
}

static void update_a_column(int device) {
  int grid[ROWS][WIDTH] = {{0}};
#pragma omp target data device(device) map(to : grid)
  {
#pragma omp target device(device)
    for (int i = 0; i < ROWS; i++) grid[i][0] = grid[i][1] = i + 1;
#pragma omp target update device(device) from(grid[0 : ROWS][0 : 1])
  }
  for (int i = 0; i < ROWS; i++) EXPECT(grid[i][0] == i + 1 && grid[i][1] == 0);
}

void tour_maps(int device) {
  map_members(device);
  map_through_mapper(device);
  update_a_column(device);
}

void tour_teams(int device) {
  long sum = 0, weights[WIDTH] = {1, 1};
#pragma omp target teams distribute parallel for device(device) num_teams(2) thread_limit(2)       \
    reduction(+ : sum) firstprivate(weights)
  for (int i = 0; i < SUMMED; i++) sum += i * weights[i % 2];
  EXPECT(sum == SUMMED * (SUMMED - 1L) / 2);
}

void tour_nowait(int device) {
  long *values = calloc(WIDTH, sizeof *values);
#pragma omp target enter data device(device) map(to : values[ : WIDTH]) nowait depend(out : *values)
#pragma omp target parallel for device(device) num_threads(2) nowait depend(inout : *values)
  for (int i = 0; i < WIDTH; i++) values[i] += i;
#pragma omp target exit data device(device) map(from : values[ : WIDTH]) nowait depend(in : *values)
  // libomp would spin in taskwait, which costs a soak most of its share of the machine.
  for (int naps = 0; naps < 1000 && !((volatile long *)values)[WIDTH - 1]; naps++) usleep(100);
#pragma omp taskwait
  for (int i = 0; i < WIDTH; i++) EXPECT(values[i] == i);
  free(values);
}
