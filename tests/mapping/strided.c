// target update with sections that are not contiguous.
#include "harness.h"

#include <string.h>

enum { ROWS = 6, COLUMNS = 8, CELLS = ROWS * COLUMNS };

static int grid[ROWS][COLUMNS];

// Puts 1 + its index into each cell on the device, and 0 on the host.
static void prepare(int *cells) {
  for (int i = 0; i < CELLS; i++) cells[i] = i + 1;
#pragma omp target enter data map(always, to : cells[0 : CELLS])
  memset(cells, 0, sizeof grid);
}

// The masks have a bit for each row and column that must have come back.
static void expect(const int *cells, unsigned rows, unsigned columns) {
  for (int i = 0; i < CELLS; i++)
    CHECK_EQUAL(cells[i], (rows >> (i / COLUMNS) & columns >> (i % COLUMNS) & 1) ? i + 1 : 0);
}

TEST(a_column_and_a_block) {
  prepare(*grid);
#pragma omp target update from(grid[0 : ROWS][2 : 1])
  expect(*grid, 0x3f, 0x04);
  prepare(*grid);
#pragma omp target update from(grid[1 : 3][2 : 4])
  expect(*grid, 0x0e, 0x3c);
}

TEST(steps_do_not_multiply_the_start) {
  prepare(*grid);
#pragma omp target update from(grid[1 : 2 : 2][1 : 3 : 2])
  expect(*grid, 0x0a, 0x2a);
}

TEST(lengths_known_only_at_run_time) {
  volatile int two = 2, three = 3;
  prepare(*grid);
#pragma omp target update from(grid[2 : two][1 : three : 3])
  expect(*grid, 0x0c, 0x92);
}

TEST(an_outer_step_known_only_at_run_time) {
  volatile int step = 2;
  prepare(*grid);
#pragma omp target update from(grid[1 : 3 : step][1 : 3 : 2])
  expect(*grid, 0x2a, 0x2a);
}

TEST(three_dimensions_to_the_device) {
  static short box[4][5][6];
  int sum = 0;
#pragma omp target data map(to : box)
  {
    for (int i = 0; i < 120; i++) box[i / 30][i / 6 % 5][i % 6] = (short)i;
#pragma omp target update to(box[1 : 2 : 2][2 : 2][1 : 2 : 4])
#pragma omp target map(sum)
    for (int i = 0; i < 120; i++) sum += box[i / 30][i / 6 % 5][i % 6];
  }
  CHECK_EQUAL(sum, 4 * (30 + 90) + 4 * (12 + 18) + 4 * (1 + 5));
}

TEST(rows_that_were_mapped_apart) {
  for (int row = 1; row < ROWS; row += 2) {
    int *cells = grid[row];
    for (int i = 0; i < COLUMNS; i++) cells[i] = row * COLUMNS + i + 1;
#pragma omp target enter data map(to : cells[0 : COLUMNS])
  }
  memset(grid, 0, sizeof grid);
#pragma omp target update from(grid[0 : ROWS][3 : 2])
  expect(*grid, 0x2a, 0x18);
}

// From clang 23 on a start counts bytes, and for such elements nothing in the call says so.
TEST(elements_of_one_byte) {
  static char text[ROWS][COLUMNS];
  int cells[CELLS];
  for (int i = 0; i < CELLS; i++) text[i / COLUMNS][i % COLUMNS] = (char)(i + 1);
#pragma omp target enter data map(to : text)
  memset(text, 0, sizeof text);
#pragma omp target update from(text[1 : 2 : 2][1 : 3 : 2])
  for (int i = 0; i < CELLS; i++) cells[i] = (unsigned char)text[i / COLUMNS][i % COLUMNS];
  expect(cells, 0x0a, 0x2a);
#if __clang_major__ >= 22
  volatile int two = 2;
  memset(text, 0, sizeof text);
#pragma omp target update from(text[2 : 2 : 2][0 : two])
  for (int i = 0; i < CELLS; i++) cells[i] = (unsigned char)text[i / COLUMNS][i % COLUMNS];
  expect(cells, 0x14, 0x03);
#endif
}

// Up to clang 21, only the clause's text has these steps.
TEST(steps_that_are_numbers) {
  int *cells = *grid;
  prepare(cells);
#pragma omp target update from(cells[11 : 6 - 1 : 2 * (8 / 2)])
  expect(cells, 0x3e, 0x08);
  prepare(cells);
#pragma omp target update from(grid[1 : 3 : 1 + 1])
  expect(cells, 0x2a, 0xff);
  prepare(cells);
#pragma omp target update from(grid[0][1 : 3 : 2U])
  expect(cells, 0x01, 0x2a);
  prepare(cells);
#pragma omp target update from(grid[2 : 1][1 : 3 : 2])
  expect(cells, 0x04, 0x2a);
}

#if __clang_major__ < 23
#define ERROR_BEFORE_23(pattern) .error = pattern
#else
#define ERROR_BEFORE_23(pattern) .error = NULL
#endif

TEST(a_step_that_clang_leaves_out,
     ERROR_BEFORE_23("*strided.c:*'cells*step*write the step as a number*")) {
  int *cells = *grid;
  volatile int step = 2;
  prepare(cells);
#pragma omp target update from(cells[0 : 4 : step])
  expect(cells, 0x01, 0x55);
}

TEST(a_step_that_does_not_matter) {
  int *cells = *grid;
  volatile int step = 2, count = 4;
  prepare(cells);
#pragma omp target update from(cells[0 : 1 : step])
#pragma omp target update from(cells[step > 1 ? 1 : 2 : count : 1])
  expect(cells, 0x01, 0x1f);
}

TEST(a_start_that_fits_with_several_steps, ERROR_BEFORE_23("*strided.c:*'grid*where it starts*")) {
  volatile int step = 2;
  prepare(*grid);
#pragma omp target update from(grid[1 : 2 : step][0 : 2])
  expect(*grid, 0x0a, 0x03);
}

TEST(a_subscript_that_clang_leaves_out, .error = "*strided.c:*'box*subscript*write*") {
  static int box[3][ROWS][COLUMNS];
#pragma omp target enter data map(to : box)
#pragma omp target update from(box[2][1 : 2][1 : 2])
}

TEST(a_subscript_through_a_pointer) {
  int first[5] = {0}, second[5] = {1, 2, 3, 4, 5}, *rows[2] = {first, second};
#pragma omp target enter data map(to : rows)
#pragma omp target enter data map(to : rows[1][0 : 5])
  memset(second, 0, sizeof second);
#pragma omp target update from(rows[1][0 : 3 : 2])
  CHECK(second[0] == 1 && second[1] == 0 && second[2] == 3 && second[4] == 5);
}

typedef struct {
  int *value;
} cell;
#pragma omp declare mapper(cell one) map(one, one.value[0 : 1])

TEST(a_mapper_gets_each_element) {
  int values[4] = {1, 2, 3, 4};
  cell cells[4] = {{&values[0]}, {&values[1]}, {&values[2]}, {&values[3]}};
#pragma omp target enter data map(to : cells[0 : 4])
  memset(values, 0, sizeof values);
#pragma omp target update from(cells[1 : 2 : 2])
  CHECK(values[0] == 0 && values[1] == 2 && values[2] == 0 && values[3] == 4);
}

static struct {
  int before;
  int grid[ROWS][COLUMNS];
  int after;
} holder;

#if __clang_major__ < 22
TEST(a_member_that_clang_garbles, .error = "*strided.c:*'holder.grid*garble*") {
#pragma omp target enter data map(to : holder)
#pragma omp target update from(holder.grid[1 : 2][3 : 2])
}

TEST(a_length_that_hides_the_step, .error = "*strided.c:*'cells*write the length as a number*") {
  int *cells = *grid;
  volatile int count = 4;
  prepare(cells);
#pragma omp target update from(cells[0 : count : 2])
}
#else
TEST(a_member_array) {
#pragma omp target enter data map(to : holder)
  prepare(*holder.grid);
#pragma omp target update from(holder.grid[1 : 2 : 3][3 : 2])
  expect(*holder.grid, 0x12, 0x18);
  prepare(*holder.grid);
#pragma omp target update from(holder.before, holder.grid[2 : 2][1 : 2 : 5])
  expect(*holder.grid, 0x0c, 0x42);
}

TEST(a_member_that_clang_does_not_place, .error = "*strided.c:*'holder.grid*directive of its own") {
#pragma omp target update from(holder.before, holder.grid[2 : 2][1 : 2], holder.after)
}

TEST(one_dimension) {
  int *cells = *grid;
  volatile int count = ROWS - 1;
  prepare(cells);
#pragma omp target update from(cells[11 : count : COLUMNS])
  expect(cells, 0x3e, 0x08);
}

TEST(attached_pointers_are_passed_over) {
  int target = 0;
  struct {
    int value, *pointer;
  } nodes[3] = {{1, &target}, {2, &target}, {3, &target}};
#pragma omp target enter data map(to : nodes)
#pragma omp target enter data map(to : nodes[2].pointer[0 : 1])
  nodes[1].value = nodes[2].value = 0;
#pragma omp target update from(nodes[0 : 2 : 2])
  CHECK(nodes[1].value == 0 && nodes[2].value == 3 && nodes[2].pointer == &target);
}
#endif
