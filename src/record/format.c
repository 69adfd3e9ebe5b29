#include "record/format.h"

#include <inttypes.h>

#define ADDRESS_LIMIT ((uint64_t)1 << 62)

static lt_status damaged(const char *part) { return lt_fail("its %s is damaged", part); }

lt_status lt_recording_read_header(lt_bytes start, uint64_t file_size,
                                   lt_recording_header *header) {
  lt_recording_header found;
  if (start.size &&
      memcmp(start.at, LT_RECORDING_MAGIC, LT_MIN(start.size, sizeof found.magic)) != 0)
    return lt_fail("it is not a recorded launch");
  if (!lt_bytes_read(start, 0, &found, sizeof found)) return lt_fail("it is truncated");
  if (found.version != LT_RECORDING_VERSION)
    return lt_fail("its format is version %" PRIu64 ", and this Lighter reads version %d",
                   found.version, LT_RECORDING_VERSION);
  if (found.table.offset < sizeof found || found.table.size < sizeof(lt_recorded_launch) ||
      !lt_fits(found.table.offset, found.table.size, INT64_MAX))
    return damaged("header");
  uint64_t end = found.table.offset + found.table.size;
  if (end != file_size)
    return lt_fail("it is %s: it has %" PRIu64 " bytes, and should have %" PRIu64,
                   end > file_size ? "truncated" : "altered", file_size, end);
  *header = found;
  return LT_OK;
}

// Null if the rest is too short.
static const void *take(lt_bytes *rest, uint64_t count, size_t each) {
  const unsigned char *start = rest->at;
  if (count > rest->size / each) return NULL;
  *rest = (lt_bytes){start + count * each, rest->size - count * each};
  return start;
}

#define TAKE(list, part)                                                                           \
  ((list).count = launch->counts[part], (list).at = take(&rest, (list).count, sizeof *(list).at))

static bool split(lt_bytes rest, lt_recording *found) {
  const lt_recorded_launch *launch = found->launch = take(&rest, 1, sizeof *launch);
  return launch && TAKE(found->parameters, LT_PART_PARAMETERS) &&
         TAKE(found->regions, LT_PART_REGIONS) && TAKE(found->pointers, LT_PART_POINTERS) &&
         TAKE(found->images, LT_PART_IMAGES) && TAKE(found->libraries, LT_PART_LIBRARIES) &&
         TAKE(found->counterparts, LT_PART_COUNTERPARTS) && TAKE(found->texts, LT_PART_TEXTS) &&
         !rest.size && found->texts.count && !found->texts.at[found->texts.count - 1];
}

static bool is_sound_launch(const lt_recording *found) {
  enum { ENVIRONMENTS = 32 }; // a convention has a bit for each
  const lt_recorded_launch *launch = found->launch;
  const uint64_t counts[] = {launch->device_number,       launch->device_count,
                             launch->device_threads,      launch->device_teams,
                             launch->device_thread_limit, launch->device_teams_thread_limit,
                             launch->target_thread_limit};
  for (size_t i = 0; i < LT_COUNT_OF(counts); i++)
    if (counts[i] > INT32_MAX) return false;
  for (size_t i = 0; i < LT_COUNT_OF(launch->grid); i++)
    if (launch->grid[i] > UINT32_MAX) return false;
  return LT_MAX(launch->kernel, LT_MAX(launch->site, launch->position)) < found->texts.count &&
         launch->environment < ENVIRONMENTS && launch->teams == (int32_t)launch->teams &&
         launch->threads == (int32_t)launch->threads && launch->team_memory <= UINT32_MAX &&
         launch->groupprivate_fallback <= LT_GROUPPRIVATE_DEVICE_MEMORY && found->images.count &&
         found->parameters.count <= LT_RECORDING_MOST_PARAMETERS;
}

static bool holds_region(lt_stored stored, uint64_t size, const lt_recording_header *header) {
  return stored.size == size && stored.offset >= sizeof *header &&
         lt_fits(stored.offset, size, header->table.offset);
}

static bool are_sound_regions(const lt_recording *found, const lt_recording_header *header) {
  uint64_t floor = 1;
  LT_FOR_EACH(const lt_recorded_region, region, found->regions) {
    if (region->address < floor || !region->size ||
        !lt_fits(region->address, region->size, ADDRESS_LIMIT) || region->kind >= LT_REGION_KINDS ||
        region->image >= found->images.count || region->name >= found->texts.count ||
        !holds_region(region->before, region->size, header) ||
        (region->after.size && !holds_region(region->after, region->size, header)))
      return false;
    floor = region->address + region->size;
  }
  return true;
}

static bool are_sound_lists(const lt_recording *found) {
  uint64_t floor = 0;
  LT_FOR_EACH(const lt_recorded_pointer, pointer, found->pointers) {
    if (pointer->slot < floor || pointer->slot >= ADDRESS_LIMIT) return false;
    floor = pointer->slot + 1;
  }
  LT_FOR_EACH(const lt_recorded_image, image, found->images)
    if (!image->code.size || image->bias >= ADDRESS_LIMIT) return false;
  LT_FOR_EACH(const lt_recorded_library, library, found->libraries)
    if (library->name >= found->texts.count) return false;
  LT_FOR_EACH(const lt_recorded_counterpart, pair, found->counterparts)
    if (!pair->host || !pair->size ||
        !lt_fits(LT_MAX(pair->host, pair->device), pair->size, ADDRESS_LIMIT))
      return false;
  return true;
}

lt_status lt_recording_read_table(lt_bytes table, const lt_recording_header *header,
                                  lt_recording *recording) {
  lt_recording found = {0};
  if (!split(table, &found) || !are_sound_lists(&found)) return damaged("table");
  if (!is_sound_launch(&found)) return damaged("description of the launch");
  if (!are_sound_regions(&found, header)) return damaged("list of data");
  *recording = found;
  return LT_OK;
}
