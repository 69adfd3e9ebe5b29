// An entry is a file that is named after its key. It appears by a rename, so readers need no lock.
#include "jit/cache.h"

#include "base/clock.h"
#include "base/settings.h"
#include "base/vector.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { KEY_DIGITS = 32, LEAST_FILE_SIZE = 4096 };
// The holder of a claim may have been stopped.
enum { POLL_MS = 10, PATIENCE_MS = 120000 };

typedef struct {
  char format[16];
  lt_cache_key checksum; // of the key and the contents
} header;

typedef struct {
  char text[KEY_DIGITS + 32];
} file_name;

lt_cache_key lt_cache_key_with(lt_cache_key key, const void *bytes, size_t size) {
  XXH128_hash_t hash = XXH3_128bits(bytes, size);
  uint64_t both[] = {key.low, key.high, hash.low64, hash.high64};
  hash = XXH3_128bits(both, sizeof both);
  return (lt_cache_key){hash.low64, hash.high64};
}

static header header_for(lt_cache_key key, lt_bytes contents) {
  return (header){"lighter jit 1\n", lt_cache_key_with(key, contents.at, contents.size)};
}

static file_name name_of(lt_cache_key key, const char *suffix) {
  file_name name;
  snprintf(name.text, sizeof name.text, "%016" PRIx64 "%016" PRIx64 "%s", key.high, key.low,
           suffix);
  return name;
}

char *lt_cache_folder(void) {
  const char *base = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
  bool has_base = base && *base == '/';
  char *folder;
  if (!lt_setting_value(LT_SETTING_JIT_CACHE) || (!has_base && !(home && *home == '/')))
    return NULL;
  return asprintf(&folder, "%s%s/lighter", has_base ? base : home, has_base ? "" : "/.cache") < 0
             ? NULL
             : folder;
}

// Another user who could write there could have this one run any code.
static int open_private(int folder, const char *name, int flags, mode_t type) {
  struct stat facts;
  int file = openat(folder, name, flags | O_NONBLOCK | O_CLOEXEC, 0600);
  if (file < 0) return -1;
  if (fstat(file, &facts) == 0 && (facts.st_mode & S_IFMT) == type && facts.st_uid == geteuid() &&
      !(facts.st_mode & (S_IRWXG | S_IRWXO)))
    return file;
  close(file);
  return -1;
}

static int open_folder(const char *folder, bool creates) {
  char path[PATH_MAX];
  if (!folder || strlen(folder) >= sizeof path) return -1;
  if (creates && access(folder, F_OK) != 0) {
    for (const char *end = folder; *end;) {
      end = strchrnul(end + 1, '/');
      snprintf(path, sizeof path, "%.*s", (int)(end - folder), folder);
      mkdir(path, 0700);
    }
  }
  return open_private(AT_FDCWD, folder, O_RDONLY | O_DIRECTORY, S_IFDIR);
}

static int open_file(const char *folder, file_name name, int flags) {
  int opened = open_folder(folder, flags & O_CREAT);
  if (opened < 0) return -1;
  int file = open_private(opened, name.text, flags | O_NOFOLLOW, S_IFREG);
  close(opened);
  return file;
}

lt_bytes lt_file_read(int file, size_t start) {
  struct stat facts;
  if (fstat(file, &facts) != 0 || (size_t)facts.st_size < start) return (lt_bytes){0};
  size_t size = (size_t)facts.st_size - start, done = 0;
  unsigned char *bytes = malloc(size + 1);
  for (ssize_t got = 1; bytes && got > 0 && done < size; done += got > 0 ? (size_t)got : 0)
    got = pread(file, bytes + done, size - done, (off_t)(start + done));
  if (done == size) return (lt_bytes){bytes, size};
  free(bytes);
  return (lt_bytes){0};
}

bool lt_file_write(int file, lt_bytes bytes) {
  while (bytes.size) {
    ssize_t written = write(file, bytes.at, bytes.size);
    if (written <= 0) return false;
    bytes = lt_bytes_from(bytes, (size_t)written);
  }
  return true;
}

lt_bytes lt_cache_read(const char *folder, lt_cache_key key) {
  int file = open_file(folder, name_of(key, ""), O_RDONLY);
  if (file < 0) return (lt_bytes){0};
  lt_bytes contents = lt_file_read(file, sizeof(header));
  header found, expected = header_for(key, contents);
  bool is_sound = contents.at && pread(file, &found, sizeof found, 0) == sizeof found &&
                  memcmp(&found, &expected, sizeof found) == 0;
  if (is_sound) futimens(file, NULL);
  else free((void *)contents.at);
  close(file);
  return is_sound ? contents : (lt_bytes){0};
}

typedef struct {
  file_name name;
  uint64_t size, used_ns;
} listed_file;

static int compare_use(const void *one, const void *other) {
  uint64_t left = ((const listed_file *)one)->used_ns,
           right = ((const listed_file *)other)->used_ns;
  return (left > right) - (left < right);
}

// What a killed process has left behind goes the same way. Closes the folder.
static void evict(int folder) {
  LT_VECTOR(listed_file) files = {0};
  uint64_t total = 0;
  DIR *entries = fdopendir(folder);
  if (!entries) {
    close(folder);
    return;
  }
  for (const struct dirent *entry; (entry = readdir(entries)) && LT_VECTOR_RESERVE(files, 1);) {
    struct stat facts;
    size_t length = strlen(entry->d_name);
    if (strspn(entry->d_name, "0123456789abcdef") != KEY_DIGITS || length >= sizeof(file_name) ||
        fstatat(folder, entry->d_name, &facts, AT_SYMLINK_NOFOLLOW) != 0)
      continue;
    listed_file *file = &LT_VECTOR_NEXT(files);
    memcpy(file->name.text, entry->d_name, length + 1);
    file->size = LT_MAX((uint64_t)facts.st_size, LEAST_FILE_SIZE);
    file->used_ns = (uint64_t)facts.st_mtim.tv_sec * 1000000000 + (uint64_t)facts.st_mtim.tv_nsec;
    total += file->size;
  }
  if (files.count) qsort(files.at, files.count, sizeof *files.at, compare_use);
  LT_FOR_EACH(const listed_file, file, files) {
    if (total <= lt_setting_value(LT_SETTING_JIT_CACHE)) break;
    unlinkat(folder, file->name.text, 0);
    total -= file->size;
  }
  LT_VECTOR_FREE(files);
  closedir(entries);
}

void lt_cache_write(const char *folder, lt_cache_key key, lt_bytes contents) {
  if (sizeof(header) + contents.size > lt_setting_value(LT_SETTING_JIT_CACHE)) return;
  int opened = open_folder(folder, true);
  if (opened < 0) return;
  char suffix[32];
  snprintf(suffix, sizeof suffix, ".%x-%" PRIx64, (unsigned)getpid(), lt_now_ns());
  file_name temporary = name_of(key, suffix);
  header head = header_for(key, contents);
  int file = open_private(opened, temporary.text, O_WRONLY | O_CREAT | O_EXCL, S_IFREG);
  if (file >= 0) {
    bool is_whole = lt_file_write(file, (lt_bytes){(const unsigned char *)&head, sizeof head}) &&
                    lt_file_write(file, contents);
    if (close(file) != 0 || !is_whole ||
        renameat(opened, temporary.text, opened, name_of(key, "").text) != 0)
      unlinkat(opened, temporary.text, 0);
  }
  evict(opened);
}

// Whoever has had to wait gives the claim up at once. If the entry is missing even then, it cannot
// be made or kept, and the others must not find that out one after the other.
int lt_cache_claim(const char *folder, lt_cache_key key) {
  int claim = open_file(folder, name_of(key, ".lock"), O_RDWR | O_CREAT);
  if (claim < 0 || flock(claim, LOCK_EX | LOCK_NB) == 0) return claim;
  for (int waited = 0;
       waited < PATIENCE_MS && flock(claim, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
       waited += POLL_MS)
    lt_sleep_ns(POLL_MS * (uint64_t)1000000);
  close(claim);
  return -1;
}

void lt_cache_release(const char *folder, lt_cache_key key, int claim) {
  if (claim < 0) return;
  int opened = open_folder(folder, false);
  if (opened >= 0) {
    unlinkat(opened, name_of(key, ".lock").text, 0);
    close(opened);
  }
  flock(claim, LOCK_UN); // a child that was forked meanwhile has the file open too
  close(claim);
}
