// `lighter inspect`
#include "command.h"
#include "extract.h"
#include "needed.h"
#include "options.h"
#include "report.h"
#include "terminal.h"

typedef struct {
  const char *file, *select, *machine, *extract;
  bool as_json;
} request;

static const lt_syntax syntax = {
    "inspect",
    "[OPTION...] FILE\n\n"
    "Shows the device images in FILE and in the libraries that it needs, and which of them\n"
    "each device would get. Runs nothing. FILE is an executable, a library, an object, an\n"
    "archive, an offload container or an image.",
    .operands = LT_TAKES_FILE};

static lt_status read_request(char **arguments, request *asked) {
  lt_options given = lt_options_read(&syntax, arguments);
  *asked = (request){*given.operands, given.values[LT_OPTION_INSPECT_SELECT],
                     given.values[LT_OPTION_INSPECT_MACHINE],
                     given.values[LT_OPTION_INSPECT_EXTRACT], given.values[LT_OPTION_INSPECT_JSON]};
  if (asked->select && (asked->as_json || asked->machine))
    return lt_fail("--select cannot go with %s", asked->as_json ? "--json" : "--machine");
  return asked->file ? LT_OK : lt_fail("no file was given");
}

static bool fits_all(const lt_survey *survey, const lt_machine *machine) {
  bool fits = true;
  LT_FOR_EACH(const lt_surveyed_file, file, survey->files) {
    LT_FOR_EACH(const lt_image_set, set, file->contents.sets) {
      lt_machine_verdict verdict = lt_machine_choose(machine, 0, set);
      if (verdict.image) continue;
      lt_terminal_fail(lt_fail("no image of '%s' fits: %s", file->path, verdict.reason));
      fits = false;
    }
  }
  return fits;
}

static int print_selection(const lt_survey *survey, const lt_machine *machine) {
  if (!fits_all(survey, machine)) return EXIT_FAILURE;
  LT_FOR_EACH(const lt_surveyed_file, file, survey->files)
    LT_FOR_EACH(const lt_image_set, set, file->contents.sets)
      puts(lt_target_name(lt_machine_choose(machine, 0, set).image->target).text);
  return lt_command_finish_output();
}

static lt_status gather(const request *asked, lt_survey *survey, lt_machine *machine) {
  LT_TRY(lt_survey_add(survey, asked->file));
  LT_TRY(lt_needed_follow(survey));
  LT_FOR_EACH(char *, note, survey->notes) lt_terminal_warn(lt_fail("%s", *note));
  if (!lt_survey_count_sets(survey))
    return asked->select || asked->extract ? lt_survey_explain_none(survey->files.at) : LT_OK;
  machine->requirements = lt_survey_requirements(survey);
  if (!machine->devices.count) LT_TRY(lt_machine_add_local(machine));
  return asked->extract ? lt_extract_images(survey, asked->extract) : LT_OK;
}

static int inspect(const request *asked, lt_survey *survey, lt_machine *machine) {
  lt_status status = asked->select    ? lt_machine_add(machine, asked->select)
                     : asked->machine ? lt_machine_add_list(machine, asked->machine)
                                      : LT_OK;
  if (status) return lt_command_misused("inspect", status);
  if ((status = gather(asked, survey, machine))) return lt_terminal_fail(status);
  if (asked->select) return print_selection(survey, machine);
  if (asked->as_json) status = lt_report_json(survey, machine);
  else lt_report_text(survey, machine);
  return status ? lt_terminal_fail(status) : lt_command_finish_output();
}

int lt_command_inspect(char **arguments) {
  request asked = {0};
  lt_status status = read_request(arguments, &asked);
  if (status) return lt_command_misused("inspect", status);
  lt_survey survey = {0};
  lt_machine machine = {0};
  int exit_status = inspect(&asked, &survey, &machine);
  lt_survey_free(&survey);
  LT_VECTOR_FREE(machine.devices);
  return exit_status;
}
