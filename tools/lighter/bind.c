#include "bind.h"

#include "base/rank.h"
#include "base/settings.h"
#include "child.h"
#include "needed.h"
#include "runtime/offer.h"
#include "runtime/requires.h"
#include "terminal.h"

#include <limits.h>
#include <unistd.h>

// Leaves the survey empty if no word names a program with device code, as for a script.
static void survey_program(char **command, lt_survey *survey) {
  char path[PATH_MAX];
  for (size_t i = 0; i < LT_CHILD_MOST_WORDS && command[i]; i++) {
    if (!lt_child_find_program(command[i], path)) continue;
    lt_status status = lt_survey_add(survey, path);
    if (!status) status = lt_needed_follow(survey);
    if (!status && lt_survey_count_sets(survey)) return;
    lt_status_free(status);
    lt_survey_free(survey);
    *survey = (lt_survey){0};
  }
}

// All of the program's code stands in the registry as one library.
static lt_status offer_devices(const lt_survey *survey, lt_library *program) {
  if (!survey->files.count) return lt_offer_preview();
  LT_FOR_EACH(const lt_surveyed_file, file, survey->files) {
    LT_FOR_EACH(const lt_image_set, set, file->contents.sets) {
      if (!LT_VECTOR_RESERVE(program->images, set->images.count)) return lt_out_of_memory();
      LT_FOR_EACH(const lt_image, image, set->images) LT_VECTOR_NEXT(program->images) = *image;
    }
  }
  lt_registry_lock();
  lt_requires_note_call(lt_survey_requirements(survey));
  lt_status status = lt_registry_add(program);
  lt_registry_unlock();
  if (status) return status;
  status = lt_offer_preview();
  lt_registry_lock();
  lt_registry_remove(program);
  lt_registry_unlock();
  return status;
}

// GPUs have the first numbers, and a program that has any leaves the CPU devices alone.
static int count_devices(void) {
  int gpus = 0;
  while (gpus < lt_devices.count && lt_machine_is_gpu(lt_devices.slots[gpus].traits.target.machine))
    gpus++;
  return gpus ? gpus : lt_devices.count;
}

lt_status lt_bind_rank(char **command) {
  int rank = -1;
  if (!lt_setting_value(LT_SETTING_BIND)) return LT_OK;
  LT_TRY(lt_rank_on_node(&rank));
  if (rank < 0) {
    lt_terminal_warn(lt_fail("--bind has no effect: no launcher gave this process a rank on its "
                             "node; start it as 'mpirun -n N lighter run --bind -- PROGRAM'"));
    return LT_OK;
  }
  lt_survey survey = {0};
  survey_program(command, &survey);
  lt_library program = {.descriptor = &program};
  lt_status status = offer_devices(&survey, &program);
  LT_VECTOR_FREE(program.images);
  lt_survey_free(&survey);
  if (status) return status;
  int count = count_devices();
  // With no device, the program itself says why.
  if (!count) return LT_OK;
  char number[16];
  snprintf(number, sizeof number, "%d", rank % count);
  return setenv("OMP_DEFAULT_DEVICE", number, 1) == 0 ? LT_OK : lt_out_of_memory();
}
