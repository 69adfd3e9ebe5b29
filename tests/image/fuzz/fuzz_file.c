// The parsers behind `lighter inspect`: host files, archives and the loader's cache.
#include "binary/archive.h"
#include "binary/contents.h"
#include "binary/loader_cache.h"
#include "fuzz.h"

static void expect_text_within(const char *text, lt_bytes input) {
  if (text) expect_within((lt_bytes){(const unsigned char *)text, strlen(text) + 1}, input);
}

static void check_set(const lt_image_set *set, lt_bytes input) {
  expect(set->images.count > 0, "a set has an image");
  for (size_t i = 0; i < set->images.count; i++) {
    expect_within(set->images.at[i].bytes, input);
    size_t position = 0;
    const lt_name *previous = NULL;
    for (const lt_name *name; (name = lt_image_set_next_name(set, i, &position)); previous = name)
      expect(!previous || strcmp(previous->text, name->text) < 0, "names come once, in order");
  }
}

static void read_file(lt_bytes input) {
  lt_contents contents;
  if (!succeeds(lt_contents_read(input, &contents))) return;
  LT_FOR_EACH(const lt_image_set, set, contents.sets) check_set(set, input);
  expect_text_within(contents.dynamic.soname, input);
  expect_text_within(contents.dynamic.rpath, input);
  expect_text_within(contents.dynamic.runpath, input);
  size_t position = 0;
  for (const char *name; (name = lt_dynamic_next_needed(&contents.dynamic, &position));)
    expect_text_within(name, input);
  lt_contents_free(&contents);
}

static void read_archive(lt_bytes input) {
  lt_archive archive = lt_archive_open(input);
  for (lt_archive_member member;
       succeeds(lt_archive_next(&archive, &member)) && member.name.size;) {
    expect_within(member.name, input);
    expect_within(member.bytes, input);
    read_file(member.bytes);
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  lt_bytes input = {data, size};
  if (lt_archive_has_magic(input)) read_archive(input);
  else read_file(input);
  size_t position = 0;
  for (const char *path; (path = lt_loader_cache_next(input, "libc.so.6", &position));)
    expect_text_within(path, input);
  return 0;
}
