#include "recordings.h"

#include "observe/module.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

// The file takes memory only where it is written.
enum { MOST_PROCESSES = 16384 };

static size_t count_places(void) {
  struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  size_t first = lt_profile_offset(0), each = lt_profile_offset(1) - first;
  return limit.rlim_cur < first ? 0 : LT_MIN((limit.rlim_cur - first) / each, MOST_PROCESSES);
}

lt_status lt_recordings_create(lt_recordings *recordings) {
  static const char context[] = "cannot make a file for the program's profile";
  size_t places = count_places();
  if (!places)
    return lt_fail("%s: it needs %zu MiB, which is more than 'ulimit -f' allows", context,
                   lt_profile_offset(1) / LT_MIB);
  lt_status status = lt_file_make_unnamed("lighter-profile", (lt_bytes){0}, &recordings->file);
  if (status) return lt_status_wrap(status, "%s", context);
  recordings->places = places;
  if (ftruncate(recordings->file.descriptor, (off_t)lt_profile_offset(places)) != 0)
    return lt_fail("%s: %s", context, strerror(errno));
  return setenv(LT_PROFILE_VARIABLE, recordings->file.path, 1) ? lt_out_of_memory() : LT_OK;
}

static lt_status cannot_read(void) {
  return lt_fail("cannot read the program's profile: %s", strerror(errno));
}

static lt_status add_place(lt_recordings *recordings, size_t place) {
  if (!LT_VECTOR_RESERVE(recordings->profiles, 1)) return lt_out_of_memory();
  const lt_profile *profile = mmap(NULL, sizeof *profile, PROT_READ, MAP_SHARED,
                                   recordings->file.descriptor, (off_t)lt_profile_offset(place));
  if (profile == MAP_FAILED) return cannot_read();
  LT_VECTOR_NEXT(recordings->profiles) = profile;
  return LT_OK;
}

// A process may have been killed just after it took its place.
static bool is_filled(const lt_recordings *recordings, size_t place) {
  uint32_t subjects = 0;
  off_t offset = (off_t)(lt_profile_offset(place) + offsetof(lt_profile, subject_count));
  return pread(recordings->file.descriptor, &subjects, sizeof subjects, offset) > 0 && subjects;
}

lt_status lt_recordings_read(lt_recordings *recordings) {
  lt_profile_file start = {0};
  if (pread(recordings->file.descriptor, &start, sizeof start, 0) < 0) return cannot_read();
  size_t taken = start.places_taken;
  for (size_t place = 0; place < LT_MIN(taken, recordings->places); place++)
    if (is_filled(recordings, place)) LT_TRY(add_place(recordings, place));
  return recordings->profiles.count ? LT_OK : add_place(recordings, 0);
}

void lt_recordings_close(lt_recordings *recordings) {
  LT_FOR_EACH(const lt_profile *, profile, recordings->profiles)
    munmap((void *)*profile, sizeof **profile);
  LT_VECTOR_FREE(recordings->profiles);
  if (recordings->places) close(recordings->file.descriptor);
}
