// Members, pointer attachment, mappers and declare target variables.
#include "harness.h"

#include <dlfcn.h>
#include <omp.h>
#include <stdint.h>
#include <stdlib.h>

#define PRESENT(address) omp_target_is_present(address, 0)

typedef struct {
  int first;
  double second;
  int *pointer;
  int last;
} Record;

TEST(members_move_as_each_is_told) {
  Record record = {1, 2, NULL, 4};
#pragma omp target map(to : record.second) map(from : record.last)
  record.last = (int)record.second + 40, record.second = 0;
  CHECK_EQUAL(record.last, 42);
  CHECK_EQUAL(record.second, 2);
}

TEST(an_attached_pointer_keeps_each_sides_value) {
  int data[4] = {1, 2, 3, 4}, elsewhere = 0;
  Record record = {.pointer = data};
#pragma omp target enter data map(to : record, record.pointer[1 : 3])
  record.last = 10;
#pragma omp target update to(record)
#pragma omp target
  record.first = record.pointer[3] += record.last;
  CHECK_EQUAL(data[3], 4);
  record.pointer = &elsewhere;
#pragma omp target exit data map(from : record, data[1 : 3])
  CHECK_EQUAL(record.pointer, &elsewhere);
  CHECK_EQUAL(record.first, 14);
  CHECK_EQUAL(data[3], 14);
}

TEST(a_copy_that_starts_inside_an_attached_pointer_spares_it) {
  int data = 5, seen = 0;
  Record record = {.pointer = &data};
#pragma omp target enter data map(to : record, record.pointer[0 : 1])
  char *rest = (char *)&record.pointer + 1;
  // NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): the analyzer does not read the clause.
  size_t length = (size_t)((char *)(&record + 1) - rest);
  record.pointer = NULL;
  record.last = 10;
#pragma omp target update to(rest[0 : length])
#pragma omp target map(from : seen)
  seen = *record.pointer + record.last;
  CHECK_EQUAL(seen, 15);
}

// clang attaches only bare pointers, so this makes the call that a Fortran compiler would.
TEST(a_descriptors_bounds_travel_with_its_pointer) {
  enum { TO = 0x1, ATTACH = 0x4000 };
  int data[3] = {1, 2, 3}, seen = 0;
  struct {
    int *values;
    long length;
  } descriptor = {NULL, 0};
#pragma omp target enter data map(to : descriptor)
  descriptor.values = data;
  descriptor.length = 3;
  void (*enter)(void *, int64_t, int32_t, void **, void **, int64_t *, int64_t *, void *, void *) =
      dlsym(RTLD_DEFAULT, "__tgt_target_data_begin_mapper");
  enter(NULL, 0, 2, (void *[]){data, &descriptor}, (void *[]){data, data},
        (int64_t[]){sizeof data, sizeof descriptor}, (int64_t[]){TO, ATTACH}, NULL, NULL);
  data[2] = 0;
#pragma omp target map(from : seen)
  seen = descriptor.length == 3 ? descriptor.values[2] : -1;
  CHECK_EQUAL(seen, 3);
}

TEST(a_pointer_is_attached_when_its_target_is_mapped_later) {
  int data[2] = {0};
  Record record = {.pointer = data};
#pragma omp target data map(record)
#pragma omp target data map(record.pointer[0 : 2])
  {
#pragma omp target
    record.pointer[1] = 6;
    CHECK_EQUAL(data[1], 0);
  }
  CHECK_EQUAL(data[1], 6);
  CHECK_EQUAL(record.pointer, data);
}

static bool attaches_present_to_present(void) {
  int data[2] = {0};
  Record record = {.pointer = data};
  uintptr_t seen = 0;
#pragma omp target data map(to : data)
#pragma omp target data map(to : record)
#pragma omp target map(record.pointer[0 : 2]) map(from : seen)
  seen = (uintptr_t)record.pointer;
  return seen != (uintptr_t)data;
}

// Earlier compilers ask for an attachment in any case.
#if __clang_major__ >= 22
TEST(nothing_new_means_no_attachment) { CHECK(!attaches_present_to_present()); }
#endif

TEST(attachment_can_be_forced, .environment = "LIBOMPTARGET_TREAT_ATTACH_AUTO_AS_ALWAYS=on") {
  CHECK(attaches_present_to_present());
}

typedef struct {
  int length;
  long *values;
} Row;
#pragma omp declare mapper(Row row) map(row, row.values[0 : row.length])

typedef struct {
  int count;
  Row *rows;
  Row total;
} Table;
#pragma omp declare mapper(Table table) map(table.count, table.total, table.rows[0 : table.count])

TEST(mappers_nest) {
  long storage[2][4] = {{1, 2, 3, 0}, {4, 5, 6, 0}};
  Row rows[2][2] = {{{1, storage[0]}, {2, storage[0] + 1}}, {{3, storage[1]}, {0, NULL}}};
  Table tables[2] = {{2, rows[0], {1, storage[0] + 3}}, {2, rows[1], {1, storage[1] + 3}}};
  int shares_host = 0;
  uintptr_t host = (uintptr_t)storage[1];
#pragma omp target map(tables[0 : 2], shares_host)
  {
    for (Table *table = tables; table < tables + 2; table++)
      for (Row *row = table->rows; row < table->rows + table->count; row++)
        for (int i = 0; i < row->length; i++) table->total.values[0] += row->values[i];
    shares_host = (uintptr_t)tables[1].rows[0].values == host || tables[1].rows[1].values;
  }
  CHECK_EQUAL(storage[0][3], 6);
  CHECK_EQUAL(storage[1][3], 15);
  CHECK(!shares_host && tables[1].rows == rows[1] && rows[1][0].values == storage[1]);
  CHECK(!PRESENT(tables) && !PRESENT(rows) && !PRESENT(storage));
}

TEST(a_mapper_serves_more_than_65535_elements) {
  enum { COUNT = 70000 };
  Row *rows = malloc(COUNT * sizeof *rows);
  long *values = calloc(COUNT, 2 * sizeof *values);
  for (long i = 0; i < COUNT; i++) rows[i] = (Row){1, values + 2 * i};
#pragma omp target enter data map(to : rows[0 : COUNT])
#pragma omp target
  for (int i = 0; i < COUNT; i++) rows[i].values[0] = i;
  CHECK_EQUAL(values[2L * (COUNT - 1)], 0);
#pragma omp target exit data map(from : rows[0 : COUNT])
  for (long i = 0; i < COUNT; i++)
    CHECK(rows[i].values == values + 2 * i && values[2 * i] == i && !PRESENT(values + 2 * i));
  free(rows);
  free(values);
}

TEST(rows_may_overlap) {
  long values[12] = {0};
  Row rows[5];
  for (int i = 0; i < 5; i++) rows[(i * 2) % 5] = (Row){4, values + 2L * i};
#pragma omp target map(rows[0 : 5])
  for (int i = 0; i < 20; i++) rows[i / 4].values[i % 4]++;
  for (int i = 0; i < 12; i++) CHECK_EQUAL(values[i], i < 2 || i >= 10 ? 1 : 2);
}

TEST(modifiers_reach_a_mappers_components) {
  long value = 1, seen = 0;
  Row row = {1, &value};
#pragma omp target enter data map(to : row)
  value = 2;
#pragma omp target enter data map(always, to : row)
#pragma omp target map(from : seen)
  seen = row.values[0]++;
  CHECK_EQUAL(seen, 2);
#pragma omp target update from(row)
  CHECK(value == 3 && row.values == &value);
#pragma omp target exit data map(delete : row)
  CHECK(!PRESENT(&row) && !PRESENT(&value));
}

typedef struct {
  double unused, input, output;
} Cell;
#pragma omp declare mapper(Cell cell) map(to : cell.input) map(from : cell.output)

TEST(a_mapper_may_leave_members_out) {
  Cell cells[4] = {{9, 1, 0}, {9, 2, 0}, {9, 3, 0}, {9, 4, 0}}, *p = cells;
#pragma omp target map(p[3])
  p[3].output = 2 * p[3].input;
#pragma omp target data map(p[1 : 2])
#pragma omp target
  for (int i = 1; i < 3; i++) p[i].output = 2 * p[i].input, p[i].input = 0;
  for (int i = 1; i < 4; i++) {
    CHECK(cells[i].unused == 9 && cells[i].input == i + 1 && cells[i].output == 2 * (i + 1));
    CHECK(!PRESENT(&cells[i].input));
  }
}

int entered = 7, linked[4] = {1, 2, 3, 4};
static int file_static = 9;
#pragma omp declare target(entered, file_static)
#pragma omp declare target link(linked)

TEST(each_device_has_its_own_globals) {
  CHECK_EQUAL(omp_get_num_devices(), 4);
  CHECK(PRESENT(&entered) && !PRESENT(linked));
  for (int pass = 1; pass <= 2; pass++) {
    for (int device = 0; device < 4; device++) {
      int sum = 0;
#pragma omp target device(device) map(to : linked) map(from : sum)
      sum = (entered += device) + (file_static += 10) + linked[3]++;
      CHECK_EQUAL(sum, 7 + pass * device + 9 + pass * 10 + 4);
    }
  }
#pragma omp target exit data map(delete : entered) device(3)
#pragma omp target update from(entered) device(3)
  CHECK_EQUAL(entered, 13);
}

static int sum_of_linked(void) { return linked[0] + linked[3]; }
#pragma omp declare target(sum_of_linked)

TEST(a_link_variable_follows_its_mapping) {
  int *alias = linked, sum = 0;
#pragma omp target data map(to : alias[0 : 4])
  {
    linked[0] = 100;
#pragma omp target map(linked) map(from : sum)
    sum = sum_of_linked();
  }
  CHECK_EQUAL(sum, 5);
}

Record linked_record;
#pragma omp declare target link(linked_record)

TEST(a_link_variables_pointer_is_attached) {
  int data[2] = {8, 8};
  linked_record = (Record){.first = 3, .pointer = data};
#pragma omp target map(linked_record, linked_record.pointer[0 : 2])
  linked_record.pointer[1] += linked_record.first;
  CHECK(data[0] == 8 && data[1] == 11 && linked_record.pointer == data);
}

int times_entered(int value) { return value * entered; }
#if __clang_major__ >= 18
#pragma omp declare target enter(times_entered) indirect

TEST(an_indirect_call_reaches_the_device_function) {
  int (*volatile chosen)(int) = times_entered, (*call)(int) = chosen, result = 0;
  entered = 1000;
#pragma omp target map(from : result)
  result = call(2);
  CHECK_EQUAL(result, 14);
#pragma omp target firstprivate(call) map(from : result)
  result = call(3);
  CHECK_EQUAL(result, 21);
}
#endif
