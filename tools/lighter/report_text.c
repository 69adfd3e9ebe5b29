#include "image/requirements.h"
#include "report.h"
#include "terminal.h"

#include <inttypes.h>

static void print_names(const lt_image_set *set, size_t image, bool kernels) {
  size_t position = 0;
  for (const lt_name *name; (name = lt_image_set_next_name(set, image, &position));) {
    if (lt_name_is_routine(name) || lt_name_is_kernel(name) != kernels) continue;
    printf("      %s ", kernels ? "kernel" : "global");
    lt_terminal_print(stdout, name->text);
    if (!kernels) printf(", %" PRIu64 " bytes", name->size);
    putchar('\n');
  }
}

static void print_image(const lt_image_set *set, size_t index) {
  const lt_image *image = &set->images.at[index];
  printf("    image %zu: %s (%s), %s, %zu bytes%s\n", index, lt_target_name(image->target).text,
         lt_target_triple(image->target), lt_report_format_name(image), image->bytes.size,
         image->awaits_link ? ", not linked yet" : "");
  print_names(set, index, true);
  print_names(set, index, false);
}

static bool are_alike(const lt_machine_device *one, const lt_machine_device *other) {
  return one->meets == other->meets &&
         strcmp(lt_target_name(one->target).text, lt_target_name(other->target).text) == 0;
}

static void print_choices(const lt_image_set *set, const lt_machine *machine) {
  const lt_machine_device *devices = machine->devices.at;
  if (!machine->devices.count) puts("    no device is offered; 'lighter devices' says why");
  for (size_t first = 0, last = 0; first < machine->devices.count; first = ++last) {
    while (last + 1 < machine->devices.count && are_alike(&devices[first], &devices[last + 1]))
      last++;
    if (first == last) printf("    device %zu", first);
    else printf("    devices %zu-%zu", first, last);
    printf(" (%s): ", lt_target_name(devices[first].target).text);
    lt_machine_verdict verdict = lt_machine_choose(machine, first, set);
    if (!verdict.image) printf("no image: %s\n", verdict.reason);
    else
      printf("image %td (%s): %s\n", verdict.image - set->images.at,
             lt_target_name(verdict.image->target).text, verdict.reason);
  }
}

static void print_set(const lt_image_set *set, size_t index, const lt_machine *machine) {
  lt_list_text requirements = lt_requirements_text(set->host.requirements);
  printf("  descriptor %zu", index);
  if (set->wrap_format) printf(", from lighter wrap (format %" PRIu32 ")", set->wrap_format);
  printf("\n    requires: %s\n",
         lt_list_or(&requirements,
                    set->knows_requirements ? "nothing" : "not known without the host's code"));
  for (size_t i = 0; i < set->images.count; i++) print_image(set, i);
  print_choices(set, machine);
}

static void print_file(const lt_surveyed_file *file, const lt_machine *machine, bool is_alone) {
  const lt_contents *contents = &file->contents;
  lt_terminal_print(stdout, file->path);
  printf(": %s", lt_file_kind_name(contents->kind));
  if (!contents->sets.count && !contents->of_gcc.count && !contents->of_gcc.has_regions &&
      (is_alone || contents->kind != LT_FILE_ARCHIVE))
    printf(", no device code%s", is_alone ? "" : " of its own");
  if (contents->remark) printf(": %s", contents->remark);
  putchar('\n');
  for (size_t i = 0; i < contents->of_gcc.count; i++)
    printf("  GCC image %zu: %s, not run%s\n", i, lt_gcc_image_target(contents->of_gcc.at[i]),
           contents->of_gcc.at[i].requires_shared_memory ? ", requires unified_shared_memory" : "");
  for (size_t i = 0; i < contents->sets.count; i++) print_set(&contents->sets.at[i], i, machine);
}

void lt_report_text(const lt_survey *survey, const lt_machine *machine) {
  bool has_no_code = lt_survey_count_sets(survey) == 0;
  LT_FOR_EACH(const lt_surveyed_file, file, survey->files)
    if (file == survey->files.at || file->contents.sets.count || file->contents.remark)
      print_file(file, machine, has_no_code);
}
