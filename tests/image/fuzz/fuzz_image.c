// The parsers that the runtime uses: images, containers, ELF, shared objects, AMD's metadata,
// entries and targets.
#include "fuzz.h"
#include "image/amd_kernels.h"
#include "image/choice.h"
#include "image/entries.h"
#include "image/shared_object.h"

static void touch_import(const lt_import *import, void *total) {
  *(size_t *)total += strlen(import->name);
}

static void load(const lt_image *image) {
  lt_shared_object object;
  if (image->format != LT_IMAGE_ELF || !succeeds(lt_shared_object_open(&image->elf, &object)))
    return;
  lt_shared_object_imports(&object, touch_import, &(size_t){0});
  unsigned char *copy = malloc(image->bytes.size);
  expect(copy, "there is memory");
  lt_shared_object_prefer_own(&object, memcpy(copy, image->bytes.at, image->bytes.size));
  free(copy);
}

// From the notes of `elf`, or with the input itself as the note.
static void read_amd_kernels(const lt_elf *elf, lt_bytes input) {
  lt_amd_kernels kernels = {0};
  succeeds(elf ? lt_amd_kernels_read(elf, &kernels) : lt_amd_kernels_read_note(input, &kernels));
  LT_FOR_EACH(lt_amd_kernel, kernel, kernels) {
    expect_within(kernel->symbol, input);
    expect(kernel->explicit_size <= kernel->argument_size, "arguments lie within their segment");
  }
  LT_VECTOR_FREE(kernels);
}

static void use(const lt_image *image, lt_bytes input) {
  static const char *const devices[] = {"x86-64-v3", "sm_90", "gfx942:xnack+"};
  expect_within(image->bytes, input);
  lt_images images = {image, 1};
  for (size_t i = 0; i < LT_COUNT_OF(devices); i++) {
    lt_target device;
    expect(succeeds(lt_target_parse(devices[i], &device)), devices[i]);
    if (!lt_choice_next(images, device, NULL))
      succeeds(lt_choice_explain_misfit(images, &device, 1));
  }
  load(image);
  if (image->format == LT_IMAGE_ELF) read_amd_kernels(&image->elf, input);
}

static void read_container(lt_bytes input) {
  lt_container container;
  if (!succeeds(lt_container_open(input, &container))) return;
  for (size_t i = 0; i < LT_MIN(container.record_count, 8); i++) {
    lt_container_record record;
    lt_image image;
    if (succeeds(lt_container_read(&container, i, &record)) &&
        succeeds(lt_image_open(record.payload, input, &image)))
      use(&image, input);
  }
}

static void parse_target(lt_bytes input) {
  char text[128] = "";
  lt_bytes_read(input, 0, text, LT_MIN(input.size, sizeof text - 1));
  lt_target target, again;
  if (!succeeds(lt_target_parse(text, &target))) return;
  lt_target_text name = lt_target_name(target);
  expect(succeeds(lt_target_parse(name.text, &again)) &&
             strcmp(lt_target_name(again).text, name.text) == 0,
         "a target's name stands for that target");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  lt_bytes input = {data, size};
  lt_image image;
  if (succeeds(lt_image_open(input, input, &image))) use(&image, input);
  read_container(input);
  parse_target(input);
  read_amd_kernels(NULL, input);
  lt_offload_entry entry;
  for (lt_bytes table = lt_bytes_part(input, 0, LT_MIN(size, 512));
       lt_entries_take(&table, &entry);)
    expect_within(table, input);
  return 0;
}
