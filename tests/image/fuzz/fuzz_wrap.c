// `lighter wrap`: whatever it accepts must be read back from its output unchanged.
#include "binary/contents.h"
#include "fuzz.h"
#include "wrap/wrap.h"

static void check_output(const lt_bundle *bundle, lt_bytes object) {
  lt_contents contents;
  lt_status status = lt_contents_read(object, &contents);
  expect(!status, status ? lt_status_text(status) : "");
  expect(contents.sets.count == 1, "the output has one descriptor");
  const lt_image_set *set = contents.sets.at;
  expect(set->images.count == bundle->members.count, "the output has every image");
  expect(set->host.requirements == bundle->requirements, "the output has the requirements");
  for (size_t i = 0; i < set->images.count; i++) {
    const lt_image *read = &set->images.at[i], *given = bundle->members.at[i].image;
    expect(read->bytes.size == given->bytes.size &&
               memcmp(read->bytes.at, given->bytes.at, read->bytes.size) == 0,
           "an image keeps its bytes");
    expect(strcmp(lt_target_name(read->target).text, lt_target_name(given->target).text) == 0,
           "an image keeps its target");
  }
  lt_contents_free(&contents);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  lt_contents contents;
  if (!succeeds(lt_contents_read((lt_bytes){data, size}, &contents))) return 0;
  lt_bundle bundle = {0};
  lt_buffer object = {0};
  bool is_accepted = contents.sets.count > 0;
  LT_FOR_EACH(const lt_image_set, set, contents.sets)
    is_accepted = is_accepted && succeeds(lt_bundle_add(&bundle, "input", set));
  if (is_accepted && succeeds(lt_bundle_settle(&bundle)) &&
      succeeds(lt_wrap_write(&bundle, &object)))
    check_output(&bundle, (lt_bytes){object.at, object.count});
  LT_VECTOR_FREE(object);
  lt_bundle_free(&bundle);
  lt_contents_free(&contents);
  return 0;
}
