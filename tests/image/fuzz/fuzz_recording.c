// A recorded launch: whatever the parser accepts must lie within the file. Checksums come after it.
#include "fuzz.h"
#include "record/format.h"

static void check_text(const lt_recording *recording, uint64_t text, lt_bytes table) {
  const char *start = lt_recording_text(recording, text);
  expect_within((lt_bytes){(const unsigned char *)start, strlen(start) + 1}, table);
}

#define CHECK_LIST(list)                                                                           \
  expect_within((lt_bytes){(const unsigned char *)(list).at, (list).count * sizeof *(list).at},    \
                table)

static void check(const lt_recording *recording, lt_bytes table, size_t file_size) {
  CHECK_LIST(recording->parameters);
  CHECK_LIST(recording->regions);
  CHECK_LIST(recording->pointers);
  CHECK_LIST(recording->images);
  CHECK_LIST(recording->libraries);
  CHECK_LIST(recording->counterparts);
  check_text(recording, recording->launch->kernel, table);
  check_text(recording, recording->launch->site, table);
  check_text(recording, recording->launch->position, table);
  expect(recording->images.count > 0, "the kernel has an image");
  uint64_t end = 0;
  LT_FOR_EACH(const lt_recorded_region, region, recording->regions) {
    check_text(recording, region->name, table);
    expect(region->image < recording->images.count, "a region's image is listed");
    expect(lt_fits(region->before.offset, region->size, file_size), "its data is in the file");
    expect(!region->after.size || lt_fits(region->after.offset, region->size, file_size),
           "its results are in the file");
    expect(region->address >= end && region->address + region->size > region->address,
           "regions are in order and apart");
    end = region->address + region->size;
  }
  LT_FOR_EACH(const lt_recorded_library, library, recording->libraries)
    check_text(recording, library->name, table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  lt_recording_header header;
  lt_recording recording;
  lt_bytes start = {data, LT_MIN(size, sizeof header)};
  if (!succeeds(lt_recording_read_header(start, size, &header))) return 0;
  unsigned char *copy = malloc(header.table.size);
  expect(copy &&
             lt_bytes_read((lt_bytes){data, size}, header.table.offset, copy, header.table.size),
         "the table is in the file");
  lt_bytes table = {copy, header.table.size};
  if (succeeds(lt_recording_read_table(table, &header, &recording))) check(&recording, table, size);
  free(copy);
  return 0;
}
