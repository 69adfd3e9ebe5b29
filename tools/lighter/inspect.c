// `lighter inspect`
#include "command.h"
#include "extract.h"
#include "needed.h"
#include "options.h"
#include "report.h"
#include "terminal.h"

typedef struct {
  const char *file, *select, *machine, *extract;
  bool as_json, wants_help;
} request;

static int print_help(void) {
  puts(
      "Usage: lighter inspect [OPTION...] FILE\n\n"
      "Shows the device images in FILE and in the libraries that it needs, and which of them\n"
      "each device would get. Runs nothing. FILE is an executable, a library, an object, an\n"
      "archive, an offload container or an image.\n\n"
      "Options:\n"
      "  --select ARCH       print only the architecture of the image that such a device gets,\n"
      "                      a line for each descriptor; exit with 1 if one has none\n"
      "  --machine LIST      ask about these devices, such as sm_90,x86-64-v3, not the local ones\n"
      "  --extract DIR       also write the images to DIR\n"
      "  --json              print JSON instead of text");
  lt_option_print_settings();
  return lt_command_finish_output();
}

static lt_status take_option(char ***arguments, request *asked) {
  const char *option = **arguments;
  if (lt_option_is(option, "--select")) return lt_option_take_value(arguments, &asked->select);
  if (lt_option_is(option, "--machine")) return lt_option_take_value(arguments, &asked->machine);
  if (lt_option_is(option, "--extract")) return lt_option_take_value(arguments, &asked->extract);
  if (lt_option_is_help(option)) asked->wants_help = true;
  else if (strcmp(option, "--json") == 0) asked->as_json = true;
  else return lt_option_take_setting(arguments);
  ++*arguments;
  return LT_OK;
}

static lt_status read_request(char **arguments, request *asked) {
  for (bool takes_options = true; *arguments && !asked->wants_help;) {
    if (takes_options && strcmp(*arguments, "--") == 0) {
      takes_options = false;
      arguments++;
    } else if (takes_options && **arguments == '-') {
      LT_TRY(take_option(&arguments, asked));
    } else if (asked->file) {
      return lt_fail("unexpected argument '%s'; inspect takes one file", *arguments);
    } else {
      asked->file = *arguments++;
    }
  }
  if (asked->wants_help) return LT_OK;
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
  lt_machine_learn_requirements(machine, survey);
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
  if (asked.wants_help) return print_help();
  lt_survey survey = {0};
  lt_machine machine = {0};
  int exit_status = inspect(&asked, &survey, &machine);
  lt_survey_free(&survey);
  LT_VECTOR_FREE(machine.devices);
  return exit_status;
}
