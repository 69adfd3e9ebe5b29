// Maps, updates, structures and mappers.
#include "body.h"

TEST(each_map_type_moves_what_it_should) {
  int in[100], out[100], both[100], scratch[100];
  for (int i = 0; i < 100; i++) in[i] = i, out[i] = -1, both[i] = 2 * i;
#pragma omp target map(to : in) map(from : out) map(tofrom : both) map(alloc : scratch)
  for (int i = 0; i < 100; i++) {
    scratch[i] = in[i] + 1;
    out[i] = scratch[i] + omp_is_initial_device();
    both[i] += in[i];
  }
  for (int i = 0; i < 100; i++) CHECK(out[i] == i + 1 && both[i] == 3 * i);
}

TEST(resident_data_moves_only_on_update) {
  long values[64] = {0};
#pragma omp target enter data map(to : values)
#pragma omp target
  for (int i = 0; i < 64; i++) values[i] = i;
  CHECK_EQUAL(values[9], is_copied(values) ? 0 : 9);
#pragma omp target update from(values[8 : 4])
  CHECK(values[8] == 8 && values[11] == 11);
  CHECK(!is_copied(values) || (values[7] == 0 && values[12] == 0));
  values[20] = 1000;
#pragma omp target update to(values[20 : 1])
#pragma omp target exit data map(from : values)
  for (int i = 0; i < 64; i++) CHECK_EQUAL(values[i], i == 20 ? 1000 : i);
}

TEST(a_section_is_reached_through_its_base) {
  short *all = calloc(1000, sizeof *all);
#pragma omp target map(tofrom : all[501 : 7])
  for (short i = 501; i < 508; i++) all[i] = i;
  for (int i = 0; i < 1000; i++) CHECK_EQUAL(all[i], i >= 501 && i < 508 ? i : 0);
  free(all);
}

// Copies may be merged, but never across data that is live on either side.
TEST(neighbours_keep_their_contents) {
  static int rows[5][8];
  for (int i = 0; i < 5; i++) rows[i][0] = i;
  int *a = rows[0], *b = rows[2], *c = rows[4];
#pragma omp target data map(tofrom : a[ : 8], b[ : 8], c[ : 8])
  {
#pragma omp target
    a[0] += 10, b[0] += 10, c[0] += 10;
    a[0] = 100, c[0] = 104;
#pragma omp target update to(a[ : 8], c[ : 8])
    rows[1][0] = -1, rows[3][0] = -3;
  }
  CHECK(a[0] == 100 && b[0] == 12 && c[0] == 104 && rows[1][0] == -1 && rows[3][0] == -3);
}

typedef struct {
  char unmapped[40];
  int count;
  double *values;
} series;

TEST(a_member_pointer_is_attached_and_restored) {
  double values[5] = {1, 2, 3, 4, 5};
  series given = {.count = 5, .values = values};
#pragma omp target map(tofrom : given.count, given.values, given.values[ : 5])
  while (given.count) given.values[--given.count] *= 2;
  CHECK(given.values == values && given.count == 0 && values[0] == 2 && values[4] == 10);
}

typedef struct {
  int length;
  long *cells;
} row;
#pragma omp declare mapper(row r) map(r, r.cells[ : r.length])

TEST(a_mapper_copies_deeply) {
  enum { ROWS = 50 };
  row rows[ROWS];
  for (int i = 0; i < ROWS; i++) {
    rows[i] = (row){i % 7 + 1, calloc(7, sizeof(long))};
    rows[i].cells[0] = i;
  }
#pragma omp target teams distribute map(tofrom : rows[ : ROWS])
  for (int i = 0; i < ROWS; i++) rows[i].cells[rows[i].length - 1] += rows[i].cells[0] + 1;
  for (int i = 0; i < ROWS; i++) {
    CHECK_EQUAL(rows[i].cells[i % 7], i % 7 ? i + 1 : 2 * i + 1);
    free(rows[i].cells);
  }
}

TEST(strided_updates_move_only_their_elements) {
  enum { N = 12 };
  static int grid[N][N];
#pragma omp target data map(tofrom : grid)
  {
#pragma omp target teams distribute parallel for collapse(2)
    for (int i = 0; i < N; i++)
      for (int j = 0; j < N; j++) grid[i][j] = 100 * i + j + 1;
#pragma omp target update from(grid[0 : 4 : 3][0 : 6 : 2])
    for (int i = 0; i < N; i++)
      for (int j = 0; j < N; j++) {
        bool has_come = (i % 3 == 0 && j % 2 == 0) || !is_copied(grid);
        CHECK_EQUAL(grid[i][j], has_come ? 100 * i + j + 1 : 0);
      }
    for (int i = 0; i < N; i++) grid[i][5] = -i;
#pragma omp target update to(grid[0 : N][5 : 1])
  }
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) CHECK_EQUAL(grid[i][j], j == 5 ? -i : 100 * i + j + 1);
}

TEST(firstprivate_values_arrive_and_stay_behind) {
  char letter = 'x';
  float ratio = 1.5F;
  double precise = -2.25;
  int few[3] = {1, 2, 3}, many[2000] = {[1999] = 7};
  double sum = 0;
#pragma omp target firstprivate(letter, ratio, precise, few, many) map(from : sum)
  {
    sum = letter + (double)ratio + precise + few[2] + many[1999];
    few[2] = many[1999] = 0;
  }
  CHECK(sum == 'x' + 9.25 && few[2] == 3 && many[1999] == 7);
}

TEST(large_odd_copies_arrive_whole) {
  const size_t size = (37 << 20) + 4099, offset = 3;
  unsigned char *bytes = malloc(offset + size + 1), *inner = bytes + offset;
  for (size_t i = 0; i < size; i++) inner[i] = pattern_at(i);
  bytes[offset - 1] = inner[size] = 77;
#pragma omp target teams distribute parallel for map(tofrom : inner[ : size]) num_teams(64)
  for (size_t page = 0; page <= size / 4096; page++) inner[page * 4096]++;
  size_t wrong = 0;
  for (size_t i = 0; i < size; i++)
    wrong += inner[i] != (unsigned char)(pattern_at(i) + !(i % 4096));
  CHECK(wrong == 0 && bytes[offset - 1] == 77 && inner[size] == 77);
  free(bytes);
}
