#include "jit/installed.h"

#include "base/machine.h"
#include "base/settings.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { OLDEST_LLVM = 16 };

typedef struct {
  lt_bytes bytes;
  size_t position; // in bits
} bit_reader;

// Past the end there are only zeros.
static unsigned read_bits(bit_reader *reader, unsigned count) {
  unsigned value = 0;
  for (unsigned i = 0; i < count; i++, reader->position++)
    if (reader->position / 8 < reader->bytes.size)
      value |= (reader->bytes.at[reader->position / 8] >> reader->position % 8 & 1U) << i;
  return value;
}

// Each chunk's highest bit says that another follows.
static unsigned read_chunks(bit_reader *reader, unsigned width) {
  unsigned value = 0, more = 1U << (width - 1), chunk = more;
  for (unsigned shift = 0; (chunk & more) && shift < 32; shift += width - 1) {
    chunk = read_bits(reader, width);
    value |= (chunk & (more - 1)) << shift;
  }
  return value;
}

// Bitcode starts with a block that names its writer, as "LLVM22.1.8". A name with other characters
// than those of six bits is written without the abbreviation that precedes it. 0 if it has none.
static int writer_version(lt_bytes bitcode) {
  enum { ENTER_BLOCK = 1, DEFINITION = 2, PLAIN_RECORD = 3, WRITER_BLOCK = 13, LONGEST = 32 };
  static const char six_bits[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
  bit_reader reader = {bitcode, 32};
  if (read_bits(&reader, 2) != ENTER_BLOCK || read_chunks(&reader, 8) != WRITER_BLOCK) return 0;
  unsigned width = read_chunks(&reader, 4);
  reader.position = lt_round_up(reader.position, 32) + 32;
  if (width > 8 || read_bits(&reader, width) != DEFINITION || read_chunks(&reader, 5) != 3)
    return 0;
  reader.position += (1 + 8) + (1 + 3) + (1 + 3); // a code, an array, and its characters
  bool is_plain = read_bits(&reader, width) == PLAIN_RECORD;
  if (is_plain) read_chunks(&reader, 6);
  char name[LONGEST + 1] = "";
  for (unsigned i = 0, length = read_chunks(&reader, 6); i < LT_MIN(length, LONGEST); i++)
    name[i] = (char)(is_plain ? (int)read_chunks(&reader, 6) : six_bits[read_bits(&reader, 6)]);
  return strncmp(name, "LLVM", 4) == 0 ? (int)LT_MIN(strtoul(name + 4, NULL, 10), 999) : 0;
}

// Of libLLVM.so.22.1 or libLLVM-16.so.1; 0 for any other name.
static int library_version(const char *name) {
  const char *digits = strncmp(name, "libLLVM.so.", 11) == 0                      ? name + 11
                       : strncmp(name, "libLLVM-", 8) == 0 && strstr(name, ".so") ? name + 8
                                                                                  : "";
  return (int)LT_MIN(strtoul(digits, NULL, 10), 999);
}

typedef struct {
  int version;
  char *path;
} newest;

static void search(newest *best, const char *folder, size_t length) {
  char path[PATH_MAX];
  if (!length || length + NAME_MAX + 2 > sizeof path) return;
  snprintf(path, sizeof path, "%.*s/", (int)length, folder);
  DIR *entries = opendir(path);
  for (const struct dirent *entry; entries && (entry = readdir(entries));) {
    int version = library_version(entry->d_name);
    if (version <= best->version) continue;
    snprintf(path + length + 1, NAME_MAX + 1, "%s", entry->d_name);
    if (access(path, R_OK) != 0) continue;
    best->version = version;
    memcpy(best->path, path, sizeof path);
  }
  if (entries) closedir(entries);
}

static void search_list(newest *best, const char *folders) {
  for (const char *end; folders; folders = end ? end + 1 : NULL) {
    end = strchr(folders, ':');
    search(best, folders, end ? (size_t)(end - folders) : strlen(folders));
  }
}

lt_status lt_llvm_find(lt_bytes bitcode, const char *folder, char path[PATH_MAX]) {
  const char *variable = lt_settings[LT_SETTING_JIT_LLVM].variable;
  const char *named = lt_setting_peek(LT_SETTING_JIT_LLVM) ? secure_getenv(variable) : NULL;
  int needed = LT_MAX(writer_version(bitcode), OLDEST_LLVM);
  newest best = {0, path};
  if (named && access(named, R_OK) != 0)
    return lt_fail("%s names %.200s: %s", variable, named, strerror(errno));
  DIR *named_folder = named ? opendir(named) : NULL;
  if (named_folder) {
    closedir(named_folder);
    search(&best, named, strlen(named));
  } else if (named) {
    if (!realpath(named, path)) return lt_out_of_memory();
    best.version = library_version(basename(path));
    if (!best.version) return LT_OK; // LLVM itself will tell
  } else {
    search_list(&best, secure_getenv("LD_LIBRARY_PATH"));
    if (folder) search(&best, folder, strlen(folder));
    search_list(&best, LT_MACHINE == EM_X86_64 ? "/usr/lib/x86_64-linux-gnu"
                                               : "/usr/lib/aarch64-linux-gnu");
    search_list(&best, "/usr/local/lib:/usr/lib64:/usr/lib");
  }
  if (best.version >= needed) return LT_OK;
  char found[32] = "none";
  if (best.version) snprintf(found, sizeof found, "only LLVM %d", best.version);
  return lt_fail("compiling its bitcode takes LLVM %d or newer, and %s has %s; install the package "
                 "libllvm%d, or set %s to such a libLLVM",
                 needed, named ? variable : "the machine", found, needed, variable);
}
