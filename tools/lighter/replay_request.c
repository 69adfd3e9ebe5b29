#include "replay_request.h"

#include "base/parse.h"
#include "options.h"

#include <string.h>

static const lt_syntax syntax = {
    "replay",
    "[OPTION...] DIR\n\n"
    "Runs the kernels that 'lighter record' saved in DIR, or in one FILE of it, times them and\n"
    "compares their results. Exits with 1 if those differ. With lists of teams or threads, it\n"
    "prints a table and the best choice. A recording holds code, so replaying it is running it.",
    .operands = LT_TAKES_FILE, .unlisted_settings = LT_ALL_SETTINGS};

static lt_status read_choices(const lt_options *given, lt_option option, uint64_t most,
                              lt_replay_choices *choices) {
  const char *list = given->values[option];
  *choices = (lt_replay_choices){.count = !list};
  for (const char *rest = list; rest; rest = *rest ? rest + 1 : NULL) {
    uint64_t value = 0;
    rest = lt_parse_leading_count(rest, &value);
    if (!rest || (*rest && *rest != ',') || !value || value > most ||
        choices->count == LT_REPLAY_MOST_CHOICES)
      return lt_fail("%s: '%.80s' is not a number from 1 to %zu, or up to %d with commas",
                     lt_option_flag(option), list, most, LT_REPLAY_MOST_CHOICES);
    choices->at[choices->count++] = (int)value;
  }
  return LT_OK;
}

static lt_status read_comparison(const lt_options *given, lt_replay_request *request) {
  const char *tolerance = given->values[LT_OPTION_REPLAY_TOLERANCE];
  const char *precision = given->values[LT_OPTION_REPLAY_PRECISION];
  char *end = NULL;
  if (tolerance) request->tolerance = strtod(tolerance, &end);
  if (tolerance && (*end || !(request->tolerance >= 0 && request->tolerance < 1)))
    return lt_fail("--tolerance: '%.80s' is not a number from 0 to below 1", tolerance);
  request->has_floats = precision && lt_parse_word(precision, "single");
  if (precision && !request->has_floats && !lt_parse_word(precision, "double"))
    return lt_fail("--precision: '%.80s' is not single or double", precision);
  return LT_OK;
}

static lt_status read_given(const lt_options *given, lt_replay_request *request) {
  enum { MOST_THREADS = 1024, MOST_REPEATS = 1000000, USUAL_REPEATS = 3 };
  const char *repeat = given->values[LT_OPTION_REPLAY_REPEAT];
  *request = (lt_replay_request){.path = *given->operands,
                                 .pattern = given->values[LT_OPTION_REPLAY_KERNEL],
                                 .checks = given->values[LT_OPTION_REPLAY_CHECK]};
  uint64_t repeats = request->checks ? 1 : USUAL_REPEATS;
  if (repeat && (!lt_parse_count(repeat, &repeats) || !repeats || repeats > MOST_REPEATS))
    return lt_fail("--repeat: '%.80s' is not a number from 1 to %d", repeat, MOST_REPEATS);
  request->repeats = repeats;
  LT_TRY(read_choices(given, LT_OPTION_REPLAY_TEAMS, INT32_MAX, &request->teams));
  LT_TRY(read_choices(given, LT_OPTION_REPLAY_THREADS, MOST_THREADS, &request->threads));
  LT_TRY(read_comparison(given, request));
  if (request->checks && (*request->teams.at || *request->threads.at))
    return lt_fail("--check runs a launch as it was recorded, without --teams or --threads");
  return request->path ? LT_OK : lt_fail("no recording was given");
}

lt_status lt_replay_request_read(char *const *arguments, lt_replay_request *request) {
  size_t count = 1;
  while (arguments[count - 1]) count++;
  char *copy[count];
  memcpy((void *)copy, (const void *)arguments, sizeof copy);
  lt_options given = lt_options_read(&syntax, copy);
  return read_given(&given, request);
}
