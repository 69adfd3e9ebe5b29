#include "base/json.h"
#include "image/requirements.h"
#include "report.h"

#include <inttypes.h>

enum { JSON_VERSION = 1 };

static void print_names(const lt_image_set *set, size_t image, bool kernels) {
  size_t position = 0, count = 0;
  printf(", \"%s\": [", kernels ? "kernels" : "globals");
  for (const lt_name *name; (name = lt_image_set_next_name(set, image, &position));) {
    if (lt_name_is_routine(name) || lt_name_is_kernel(name) != kernels) continue;
    lt_json_start_item(stdout, count++, 5);
    fputs("{\"name\": ", stdout);
    lt_json_string(stdout, name->text);
    if (!kernels) printf(", \"size\": %" PRIu64, name->size);
    putchar('}');
  }
  putchar(']');
}

static void print_images(const lt_image_set *set) {
  fputs(", \"images\": [", stdout);
  for (size_t i = 0; i < set->images.count; i++) {
    const lt_image *image = &set->images.at[i];
    lt_json_start_item(stdout, i, 4);
    printf("{\"size\": %zu", image->bytes.size);
    lt_json_member(stdout, "target", lt_target_name(image->target).text);
    lt_json_member(stdout, "triple", lt_target_triple(image->target));
    lt_json_member(stdout, "format", lt_report_format_name(image));
    printf(", \"linked\": %s", image->awaits_link ? "false" : "true");
    print_names(set, i, true);
    print_names(set, i, false);
    putchar('}');
  }
  putchar(']');
}

static void print_choices(const lt_image_set *set, const lt_machine *machine) {
  fputs(", \"choices\": [", stdout);
  for (size_t i = 0; i < machine->devices.count; i++) {
    lt_machine_verdict verdict = lt_machine_choose(machine, i, set);
    lt_json_start_item(stdout, i, 4);
    printf("{\"device\": %zu", i);
    lt_json_member(stdout, "target", lt_target_name(machine->devices.at[i].target).text);
    if (verdict.image) printf(", \"image\": %td", verdict.image - set->images.at);
    else lt_json_member(stdout, "image", NULL);
    lt_json_member(stdout, "reason", verdict.reason);
    putchar('}');
  }
  putchar(']');
}

static void print_requirements(uint64_t requirements) {
  const char *separator = "";
  putchar('[');
  for (uint64_t bit = LT_REQUIRES_REVERSE_OFFLOAD; bit; bit <<= 1) {
    if (!(requirements & bit)) continue;
    if (lt_requirement_name(bit)) printf("%s\"%s\"", separator, lt_requirement_name(bit));
    else printf("%s\"%#" PRIx64 "\"", separator, bit);
    separator = ", ";
  }
  putchar(']');
}

static void print_set(const lt_image_set *set, const lt_machine *machine) {
  fputs("{\"requirements\": ", stdout);
  if (set->knows_requirements) print_requirements(set->host.requirements);
  else fputs("null", stdout);
  if (set->wrap_format) printf(", \"wrap_format\": %" PRIu32, set->wrap_format);
  else lt_json_member(stdout, "wrap_format", NULL);
  print_images(set);
  print_choices(set, machine);
  putchar('}');
}

static void print_file(const lt_surveyed_file *file, const lt_machine *machine) {
  fputs("{\"path\": ", stdout);
  lt_json_string(stdout, file->path);
  lt_json_member(stdout, "kind", lt_file_kind_name(file->contents.kind));
  lt_json_member(stdout, "remark", file->contents.remark);
  fputs(", \"descriptors\": [", stdout);
  for (size_t i = 0; i < file->contents.sets.count; i++) {
    lt_json_start_item(stdout, i, 3);
    print_set(&file->contents.sets.at[i], machine);
  }
  fputs("]}", stdout);
}

void lt_report_json(const lt_survey *survey, const lt_machine *machine) {
  printf("{\n  \"version\": %d,\n  \"files\": [", JSON_VERSION);
  for (size_t i = 0; i < survey->files.count; i++) {
    lt_json_start_item(stdout, i, 2);
    print_file(&survey->files.at[i], machine);
  }
  fputs("\n  ],\n  \"warnings\": [", stdout);
  for (size_t i = 0; i < survey->notes.count; i++) {
    lt_json_start_item(stdout, i, 2);
    lt_json_string(stdout, survey->notes.at[i]);
  }
  puts("]\n}");
}
