#include "image/requirements.h"
#include "json_writer.h"
#include "report.h"

#include <inttypes.h>

enum { JSON_VERSION = 1 };

static void put_names(lt_json_writer *json, const lt_image_set *set, size_t image, bool kernels) {
  size_t position = 0;
  lt_json_open(json, kernels ? "kernels" : "globals", "[");
  for (const lt_name *name; (name = lt_image_set_next_name(set, image, &position));) {
    if (lt_name_is_routine(name) || lt_name_is_kernel(name) != kernels) continue;
    json_t *text = lt_json_text(name->text);
    lt_json_put(json, NULL,
                kernels ? LT_JSON_OBJECT({"name", text})
                        : LT_JSON_OBJECT({"name", text}, {"size", lt_json_count(name->size)}));
  }
  lt_json_close(json, "]");
}

static void put_image(lt_json_writer *json, const lt_image_set *set, size_t index) {
  const lt_image *image = &set->images.at[index];
  lt_json_open(json, NULL, "{");
  lt_json_put(json, "size", lt_json_count(image->bytes.size));
  lt_json_put(json, "target", lt_json_text(lt_target_name(image->target).text));
  lt_json_put(json, "triple", lt_json_text(lt_target_triple(image->target)));
  lt_json_put(json, "format", lt_json_text(lt_report_format_name(image)));
  lt_json_put(json, "linked", json_boolean(!image->awaits_link));
  put_names(json, set, index, true);
  put_names(json, set, index, false);
  lt_json_close(json, "}");
}

static json_t *choice_of(const lt_image_set *set, const lt_machine *machine, size_t device) {
  lt_machine_verdict verdict = lt_machine_choose(machine, device, set);
  return LT_JSON_OBJECT(
      {"device", lt_json_count(device)},
      {"target", lt_json_text(lt_target_name(machine->devices.at[device].target).text)},
      {"image", verdict.image ? json_integer(verdict.image - set->images.at) : json_null()},
      {"reason", lt_json_text(verdict.reason)});
}

static json_t *requirements_of(const lt_image_set *set) {
  if (!set->knows_requirements) return json_null();
  json_t *names = json_array();
  for (uint64_t bit = LT_REQUIRES_REVERSE_OFFLOAD; bit; bit <<= 1) {
    if (!(set->host.requirements & bit)) continue;
    const char *name = lt_requirement_name(bit);
    names = lt_json_append(names, name ? lt_json_text(name) : json_sprintf("%#" PRIx64, bit));
  }
  return names;
}

static void put_set(lt_json_writer *json, const lt_image_set *set, const lt_machine *machine) {
  lt_json_open(json, NULL, "{");
  lt_json_put(json, "requirements", requirements_of(set));
  lt_json_put(json, "wrap_format", set->wrap_format ? json_integer(set->wrap_format) : json_null());
  lt_json_open(json, "images", "[");
  for (size_t i = 0; i < set->images.count; i++) put_image(json, set, i);
  lt_json_close(json, "]");
  lt_json_open(json, "choices", "[");
  for (size_t i = 0; i < machine->devices.count; i++)
    lt_json_put(json, NULL, choice_of(set, machine, i));
  lt_json_close(json, "]");
  lt_json_close(json, "}");
}

static void put_file(lt_json_writer *json, const lt_surveyed_file *file,
                     const lt_machine *machine) {
  lt_json_open(json, NULL, "{");
  lt_json_put(json, "path", lt_json_text(file->path));
  lt_json_put(json, "kind", lt_json_text(lt_file_kind_name(file->contents.kind)));
  lt_json_put(json, "remark", lt_json_text(file->contents.remark));
  lt_json_open(json, "gcc_images", "[");
  for (size_t i = 0; i < file->contents.of_gcc.count; i++)
    lt_json_put(
        json, NULL,
        LT_JSON_OBJECT({"triple", lt_json_text(lt_gcc_image_target(file->contents.of_gcc.at[i]))}));
  lt_json_close(json, "]");
  lt_json_open(json, "descriptors", "[");
  LT_FOR_EACH(const lt_image_set, set, file->contents.sets) put_set(json, set, machine);
  lt_json_close(json, "]");
  lt_json_close(json, "}");
}

lt_status lt_report_json(const lt_survey *survey, const lt_machine *machine) {
  lt_json_writer json = {.out = stdout, .is_dense = true};
  lt_json_open(&json, NULL, "{");
  lt_json_put(&json, "version", json_integer(JSON_VERSION));
  lt_json_open(&json, "files", "[");
  LT_FOR_EACH(const lt_surveyed_file, file, survey->files) put_file(&json, file, machine);
  lt_json_close(&json, "]");
  lt_json_open(&json, "warnings", "[");
  LT_FOR_EACH(char *, note, survey->notes) lt_json_put(&json, NULL, lt_json_text(*note));
  lt_json_close(&json, "]");
  return lt_json_finish(&json);
}
