#include "trials.h"

#include "../lighter/profile/cell.h"
#include "../lighter/terminal.h"
#include "backend/cpu/device.h"
#include "base/clock.h"
#include "checked.h"
#include "data.h"

typedef struct {
  int teams, threads; // 0 for what was recorded
  uint64_t best_ns, median_ns;
  lt_likeness likeness;
} trial;

typedef struct {
  const lt_stage *stage;
  uintptr_t *parameters; // the first is spare
  uint64_t *times;
  lt_status difference; // the first
} session;

// A CPU's threads are shared out among the teams, so there the choice is of all of them together.
static void apply_choice(const lt_stage *stage, const trial *choice, lt_launch *launch) {
  // `target parallel` is launched as one team, and must stay so.
  if (choice->teams && launch->teams >= 0 && launch->teams != 1) launch->teams = choice->teams;
  if (!stage->is_in_place) {
    if (choice->threads) launch->threads = choice->threads;
    return;
  }
  lt_cpu_device *device = (lt_cpu_device *)stage->device;
  device->forced_teams = choice->teams;
  if (!choice->threads) return;
  lt_cpu_device_fill_icvs(device, choice->threads);
  device->icvs.task.threads = choice->threads;
  device->thread_limit = LT_MAX(device->thread_limit, choice->threads);
}

static lt_status launch_once(const session *all, const trial *choice, uint64_t *time_ns) {
  const lt_stage *stage = all->stage;
  const lt_recorded_launch *recorded = stage->file.is.launch;
  const char *site = lt_recording_text(&stage->file.is, recorded->site);
  uint32_t grid[LT_COUNT_OF(recorded->grid)];
  for (size_t i = 0; i < LT_COUNT_OF(grid); i++) grid[i] = (uint32_t)recorded->grid[i];
  lt_launch launch = {.kernel = stage->kernel,
                      .parameters = all->parameters + 1,
                      .parameter_count = stage->file.is.parameters.count,
                      .environment = (unsigned)recorded->environment,
                      .teams = (int32_t)recorded->teams,
                      .threads = (int32_t)recorded->threads,
                      .trip_count = recorded->trip_count,
                      .team_memory = (uint32_t)recorded->team_memory,
                      .bare_grid = recorded->flags & LT_LAUNCH_HAS_GRID ? grid : NULL,
                      .groupprivate_fallback = (uint8_t)recorded->groupprivate_fallback,
                      .site = *site ? site : NULL,
                      .time_ns = stage->request->checks ? NULL : time_ns};
  lt_op step = {.kind = LT_OP_LAUNCH};
  apply_choice(stage, choice, &launch);
  if (stage->request->checks) lt_checked_expect_launch(site);
  *time_ns = 0;
  uint64_t start = lt_now_ns();
  LT_TRY(lt_backend_run(stage->backend, stage->device,
                        &(lt_batch){.ops = {&step, 1, 1}, .launch = &launch}));
  if (!*time_ns) *time_ns = lt_now_ns() - start;
  return LT_OK;
}

static int by_time(const void *left, const void *right) {
  uint64_t first = *(const uint64_t *)left, second = *(const uint64_t *)right;
  return (first > second) - (first < second);
}

static lt_status run_trial(session *all, trial *choice) {
  size_t repeats = all->stage->request->repeats;
  for (size_t i = 0; i < repeats; i++) {
    lt_likeness likeness;
    lt_status difference = LT_OK;
    LT_TRY(lt_data_restore(all->stage, all->parameters + 1));
    LT_TRY(launch_once(all, choice, &all->times[i]));
    LT_TRY(lt_data_compare(all->stage, &likeness, &difference));
    choice->likeness = LT_MAX(choice->likeness, likeness);
    if (all->difference) lt_status_free(difference);
    else all->difference = difference;
  }
  qsort(all->times, repeats, sizeof *all->times, by_time);
  choice->best_ns = all->times[0];
  choice->median_ns = all->times[(repeats - 1) / 2];
  return LT_OK;
}

static const char *const likeness_words[] = {[LT_UNCOMPARED] = "not compared",
                                             [LT_SAME] = "same",
                                             [LT_WITHIN_TOLERANCE] = "within the tolerance",
                                             [LT_DIFFERENT] = "different"};

static lt_cell show_choice(int count) {
  lt_cell cell = {"-"};
  if (count) snprintf(cell.text, sizeof cell.text, "%d", count);
  return cell;
}

static lt_status run_one(session *all) {
  const lt_replay_request *request = all->stage->request;
  uint64_t recorded_ns = all->stage->file.is.launch->time_ns;
  trial choice = {.teams = *request->teams.at, .threads = *request->threads.at};
  LT_TRY(run_trial(all, &choice));
  lt_terminal_print(stdout, lt_launch_file_kernel(&all->stage->file).text);
  printf(": best %s, median %s of %zu", lt_cell_time(choice.best_ns).text,
         lt_cell_time(choice.median_ns).text, request->repeats);
  if (recorded_ns) printf(", recorded %s", lt_cell_time(recorded_ns).text);
  printf("; results %s\n", likeness_words[choice.likeness]);
  return LT_OK;
}

static lt_status run_table(session *all) {
  const lt_replay_request *request = all->stage->request;
  trial best = {0};
  lt_terminal_print(stdout, lt_launch_file_kernel(&all->stage->file).text);
  printf(":\n%10s %8s %10s %10s  results\n", "teams", "threads", "best", "median");
  LT_FOR_EACH(const int, teams, request->teams)
    LT_FOR_EACH(const int, threads, request->threads) {
      trial choice = {.teams = *teams, .threads = *threads};
      fflush(stdout);
      LT_TRY(run_trial(all, &choice));
      printf("%10s %8s %10s %10s  %s\n", show_choice(*teams).text, show_choice(*threads).text,
             lt_cell_time(choice.best_ns).text, lt_cell_time(choice.median_ns).text,
             likeness_words[choice.likeness]);
      if (choice.likeness != LT_DIFFERENT && (!best.median_ns || choice.median_ns < best.median_ns))
        best = choice;
    }
  if (!best.median_ns) return LT_OK;
  fputs("  best choice:", stdout);
  if (best.teams) printf(" --teams %d", best.teams);
  if (best.threads) printf(" --threads %d", best.threads);
  printf(", %s\n", lt_cell_time(best.median_ns).text);
  return LT_OK;
}

lt_status lt_trials_run(const lt_stage *stage) {
  const lt_replay_request *request = stage->request;
  const lt_recorded_launch *launch = stage->file.is.launch;
  session all = {.stage = stage,
                 .parameters = calloc(stage->file.is.parameters.count + 1, sizeof *all.parameters),
                 .times = calloc(request->repeats, sizeof *all.times)};
  if (launch->target_thread_limit && stage->images->span.size)
    lt_host.set_thread_limit((int)launch->target_thread_limit);
  lt_status status = !all.parameters || !all.times                       ? lt_out_of_memory()
                     : request->teams.count * request->threads.count > 1 ? run_table(&all)
                                                                         : run_one(&all);
  free(all.parameters);
  free(all.times);
  if (status) lt_status_free(all.difference);
  if (status || !all.difference || !(launch->flags & LT_LAUNCH_WAS_OVERLAPPED))
    return status ? status : all.difference;
  return lt_status_wrap(all.difference, "other work ran beside it while it was recorded");
}
