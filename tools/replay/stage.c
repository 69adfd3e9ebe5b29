#include "stage.h"

#include "base/machine.h"
#include "base/pages.h"
#include "base/settings.h"
#include "checked.h"
#include "code.h"
#include "placement.h"
#include "record/stream.h"

#include <libgen.h>
#include <sys/mman.h>

static bool is_block(const lt_recorded_region *region) { return region->kind < LT_REGION_SEGMENT; }

const lt_recorded_region *lt_stage_region_at(const lt_stage *stage, uintptr_t address) {
  const lt_recorded_region *regions = stage->file.is.regions.at;
  for (size_t low = 0, high = stage->file.is.regions.count; low < high;) {
    size_t middle = (low + high) / 2;
    if (address < regions[middle].address) high = middle;
    else if (address - regions[middle].address >= regions[middle].size) low = middle + 1;
    else return &regions[middle];
  }
  return NULL;
}

bool lt_stage_shift_at(const lt_stage *stage, uintptr_t address, uintptr_t *shift) {
  const lt_recorded_region *region = lt_stage_region_at(stage, address);
  if (region) return *shift = stage->shifts[region - stage->file.is.regions.at], true;
  for (size_t i = 0; i < stage->file.is.images.count; i++)
    if (address - stage->images[i].span.address < stage->images[i].span.size)
      return *shift = stage->images[i].shift, true;
  return false;
}

static lt_status verify(const lt_stage *stage, lt_stored stored, lt_progress *progress) {
  XXH3_state_t sum;
  XXH3_64bits_reset(&sum);
  LT_FOR_EACH_PIECE(piece, stored.offset, stored.size) {
    LT_TRY(lt_stream_read(stage->file.descriptor, piece.address, stage->saved, piece.size));
    XXH3_64bits_update(&sum, stage->saved, piece.size);
    lt_progress_add(progress, piece.size);
  }
  if (XXH3_64bits_digest(&sum) == stored.checksum) return LT_OK;
  return lt_fail("it is altered: the checksum of its data at byte %" PRIu64 " does not match",
                 stored.offset);
}

static bool has_own_results(const lt_recorded_region *region) {
  return region->after.size && memcmp(&region->after, &region->before, sizeof region->after) != 0;
}

static lt_status verify_data(const lt_stage *stage) {
  lt_progress progress = {.verb = "reading"};
  lt_status status = LT_OK;
  LT_FOR_EACH(const lt_recorded_region, region, stage->file.is.regions)
    progress.total += region->size << has_own_results(region);
  LT_FOR_EACH(const lt_recorded_region, region, stage->file.is.regions) {
    const lt_staged_image *image = &stage->images[region->image];
    if (!status && region->kind == LT_REGION_SEGMENT &&
        !(image->span.size &&
          lt_elf_loads(&image->file.elf, region->address - image->bias, region->size, PF_W)))
      status = lt_fail("its data does not fit its image");
    if (!status) status = verify(stage, region->before, &progress);
    if (!status && has_own_results(region)) status = verify(stage, region->after, &progress);
  }
  lt_progress_end(&progress);
  return status ? lt_recording_refuse(stage->file.path, status) : LT_OK;
}

lt_status lt_stage_read(lt_stage *stage) {
  char path[PATH_MAX];
  snprintf(stage->folder, sizeof stage->folder, "%s",
           dirname(memcpy(path, stage->file.path, sizeof path)));
  stage->saved = malloc(LT_PIECE);
  stage->live = malloc(LT_PIECE);
  stage->shifts = calloc(stage->file.is.regions.count + 1, sizeof *stage->shifts);
  stage->pointers = calloc(stage->file.is.pointers.count + 1, sizeof *stage->pointers);
  if (!stage->saved || !stage->live || !stage->shifts || !stage->pointers)
    return lt_out_of_memory();
  LT_TRY(lt_replay_code_read(stage));
  stage->is_in_place = stage->images->file.target.machine == LT_MACHINE && !stage->request->checks;
  return verify_data(stage);
}

static lt_status claim_blocks(const lt_stage *stage, bool *is_taken) {
  lt_range run = {0};
  LT_FOR_EACH(const lt_recorded_region, region, stage->file.is.regions) {
    lt_range pages = lt_placement_pages((lt_range){region->address, region->size});
    if (!is_block(region)) continue;
    if (run.size && pages.address > run.address + run.size) {
      LT_TRY(lt_placement_claim(run, PROT_READ | PROT_WRITE, is_taken));
      run.size = 0;
    }
    if (!run.size) run.address = pages.address;
    run.size = pages.address + pages.size - run.address;
  }
  return run.size ? lt_placement_claim(run, PROT_READ | PROT_WRITE, is_taken) : LT_OK;
}

lt_status lt_stage_claim(lt_stage *stage, bool *is_taken) {
  if (!stage->is_in_place) return LT_OK;
  // A kernel finds its way from there by a fault. A twin with fixed addresses is its own.
  LT_FOR_EACH(const lt_recorded_counterpart, pair, stage->file.is.counterparts)
    if (pair->host != pair->device && (*is_taken = lt_pages_are_mapped(pair->host, 1)))
      return lt_fail("the address of the host's code, %#" PRIx64 ", is taken", pair->host);
  for (size_t i = 0; i < stage->file.is.images.count; i++)
    LT_TRY(lt_placement_claim(lt_placement_pages(stage->images[i].span), PROT_NONE, is_taken));
  return claim_blocks(stage, is_taken);
}

// For the device, whose own name comes first, and for the OpenMP runtime.
static lt_status set_icv(const lt_recorded_launch *launch, const char *name, uint64_t value,
                         const char *unit) {
  char for_device[64], text[32];
  snprintf(for_device, sizeof for_device, "%s_DEV_%" PRIu64, name, launch->device_number);
  snprintf(text, sizeof text, "%" PRIu64 "%s", value, unit);
  bool has_failed = value ? setenv(name, text, 1) || setenv(for_device, text, 1)
                          : unsetenv(name) || unsetenv(for_device);
  return has_failed ? lt_out_of_memory() : LT_OK;
}

// The same division of the work gives the same sums.
static lt_status set_environment(const lt_stage *stage) {
  const lt_recorded_launch *launch = stage->file.is.launch;
  LT_TRY(set_icv(launch, "OMP_NUM_THREADS", launch->device_threads, ""));
  LT_TRY(set_icv(launch, "OMP_NUM_TEAMS", launch->device_teams, ""));
  LT_TRY(set_icv(launch, "OMP_TEAMS_THREAD_LIMIT", launch->device_teams_thread_limit, ""));
  LT_TRY(set_icv(launch, "OMP_THREAD_LIMIT", launch->device_thread_limit, ""));
  LT_TRY(set_icv(launch, "OMP_STACKSIZE", launch->stack_size, "B"));
  // Otherwise a CPU device would go by its own timing.
  bool is_chosen = *stage->request->teams.at || *stage->request->threads.at;
  if ((is_chosen && setenv("OMP_DYNAMIC", "false", 1) != 0) ||
      setenv("OMP_TARGET_OFFLOAD", "disabled", 1) != 0 ||
      setenv("GFORTRAN_UNBUFFERED_PRECONNECTED", "y", 0) != 0)
    return lt_out_of_memory();
  return LT_OK;
}

static lt_status choose_device(lt_stage *stage, int *index) {
  const lt_image *image = &stage->images->file;
  lt_target_text target = lt_target_name(image->target);
  const char *reason = "this machine has no such device";
  if (stage->request->checks && image->target.machine != LT_MACHINE)
    return lt_fail("only kernels for this CPU are checked, and it is for %s", target.text);
  for (const lt_backend *const *listed = lt_backends; *listed; listed++) {
    const lt_backend *backend = *listed;
    if (backend->machine != image->target.machine ||
        (strcmp(backend->kind, "isolated") == 0) != stage->request->checks)
      continue;
    int count = LT_MAX(backend->count_devices(), backend->machine == LT_MACHINE);
    for (*index = 0; *index < count; ++*index) {
      lt_fit fit = lt_image_fit(image, backend->traits(*index).target);
      reason = fit.reason;
      stage->backend = backend;
      if (fit.rank) return LT_OK;
    }
  }
  return lt_fail("no device here runs its image, which is for %s: %s", target.text, reason);
}

// A GPU keeps the alignment of what is inside. The checker's guard follows the last byte.
static lt_status place_block(lt_stage *stage, const lt_recorded_region *region,
                             uintptr_t *address) {
  enum { GPU_ALIGNMENT = 256 };
  size_t alignment = stage->request->checks
                         ? lt_alignment_of(region->address | region->size, LT_CACHE_LINE)
                         : GPU_ALIGNMENT;
  size_t lead = region->address % alignment;
  lt_memory memory = {0, lead + region->size, alignment, (lt_memory_kind)region->kind};
  if (!LT_VECTOR_RESERVE(stage->blocks, 1)) return lt_out_of_memory();
  if (!stage->backend->allocate(stage->device, &memory))
    return lt_fail("the device has no room for %zu bytes of its data", memory.size);
  LT_VECTOR_NEXT(stage->blocks) = memory;
  *address = memory.address + lead;
  if (stage->request->checks)
    lt_checked_name_block(*address, lt_recording_text(&stage->file.is, region->name),
                          lt_recording_text(&stage->file.is, stage->file.is.launch->site));
  return LT_OK;
}

static lt_status place_region(lt_stage *stage, const lt_recorded_region *region, uintptr_t *shift) {
  const lt_staged_image *image = &stage->images[region->image];
  const char *name = lt_recording_text(&stage->file.is, region->name);
  uintptr_t address = 0;
  if (region->kind == LT_REGION_SEGMENT) {
    address = region->address + image->shift;
  } else if (region->kind == LT_REGION_VARIABLE) {
    LT_TRY(stage->backend->find_global(image->loaded, name, region->size, &address));
    if (!address || image->span.size) return lt_fail("its image lacks the variable %s", name);
  } else if (stage->is_in_place) {
    // The device's threads touch new pages first, as they did for the program.
    lt_op fill = {LT_OP_FILL, 0, address = region->address, 0, region->size};
    LT_TRY(lt_backend_run(stage->backend, stage->device, &(lt_batch){.ops = {&fill, 1, 1}}));
  } else {
    LT_TRY(place_block(stage, region, &address));
  }
  *shift = address - region->address;
  return LT_OK;
}

lt_status lt_stage_set_up(lt_stage *stage) {
  const lt_recording *recording = &stage->file.is;
  int index = 0;
  LT_TRY(set_environment(stage));
  LT_TRY(lt_replay_code_open_libraries(stage));
  LT_TRY(choose_device(stage, &index));
  if (stage->request->checks) stage->backend = lt_checked_start(stage->backend);
  stage->device_count = (int)recording->launch->device_count;
  lt_device_place place = {(int)recording->launch->device_number, &stage->device_count};
  LT_TRY(stage->backend->open(index, place, &stage->device));
  LT_TRY(lt_replay_code_load(stage));
  for (size_t i = 0; i < recording->regions.count; i++)
    LT_TRY(place_region(stage, &recording->regions.at[i], &stage->shifts[i]));
  return LT_OK;
}

void lt_stage_release_blocks(lt_stage *stage) {
  LT_FOR_EACH(const lt_memory, block, stage->blocks) stage->backend->release(stage->device, *block);
  LT_VECTOR_FREE(stage->blocks);
}
