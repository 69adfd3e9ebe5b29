#include "library_search.h"

#include "backend/cpu/processor.h"
#include "binary/loader_cache.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

#define SYSTEM(multiarch)                                                                          \
  {multiarch, multiarch ":/usr" multiarch ":/lib64:/usr/lib64:/lib:/usr/lib"}

// Where the loader of the first file's machine looks, which need not be this machine's.
static const struct system_folders {
  const char *multiarch, *defaults;
} of_x86 = SYSTEM("/lib/x86_64-linux-gnu"), of_arm = SYSTEM("/lib/aarch64-linux-gnu");

static const struct system_folders *system_of(const lt_library_search *search) {
  return search->survey->files.at->contents.elf.header.e_machine == EM_AARCH64 ? &of_arm : &of_x86;
}

void lt_library_search_start(lt_library_search *search, const lt_survey *survey) {
  *search = (lt_library_search){.survey = survey, .tries_left = LT_SEARCH_MOST_TRIES};
  const lt_surveyed_file *first = survey->files.at;
  if (first->contents.kind != LT_FILE_EXECUTABLE || !realpath(first->path, search->program))
    snprintf(search->program, sizeof search->program, "%s", first->path);
  // Only the loader of x86-64 has a folder for each level.
  lt_target own = lt_cpu_target();
  search->level =
      first->contents.elf.header.e_machine == EM_X86_64 && own.machine == EM_X86_64 ? own.level : 1;
  lt_status_free(lt_file_map("/etc/ld.so.cache", &search->cache));
}

void lt_library_search_end(lt_library_search *search) { lt_file_unmap(&search->cache); }

static bool spend_try(lt_library_search *search) {
  if (!search->tries_left) return false;
  search->tries_left--;
  return true;
}

// The loader passes over a library for another machine, and stops at any other file.
static bool is_taken(lt_library_search *search) {
  lt_mapped_file file = {0};
  if (!spend_try(search) || access(search->path, R_OK) != 0) return false;
  lt_status_free(lt_file_map(search->path, &file));
  Elf64_Ehdr header;
  bool is_foreign = lt_elf_has_magic(file.bytes.at, file.bytes.size) &&
                    lt_bytes_read(file.bytes, 0, &header, sizeof header) &&
                    (header.e_ident[EI_CLASS] != ELFCLASS64 ||
                     header.e_machine != search->survey->files.at->contents.elf.header.e_machine);
  lt_file_unmap(&file);
  return !is_foreign;
}

// Takes $NAME or ${NAME} from the front.
static bool take_variable(lt_bytes *text, const char *name) {
  bool has_braces = lt_bytes_start_with(*text, "${");
  size_t end = 1 + (size_t)has_braces + strlen(name);
  if (*text->at != '$' || !lt_bytes_start_with(lt_bytes_from(*text, 1 + (size_t)has_braces), name))
    return false;
  int next = end < text->size ? text->at[end] : 0;
  if (has_braces ? next != '}' : isalnum(next) || next == '_') return false;
  *text = lt_bytes_from(*text, end + has_braces);
  return true;
}

static lt_bytes take_piece(const lt_library_search *search, size_t owner, lt_bytes *text) {
  if (take_variable(text, "ORIGIN")) {
    const char *path = owner ? search->survey->files.at[owner].path : search->program;
    size_t length = lt_path_folder_length(path);
    return length ? (lt_bytes){(const unsigned char *)path, length - 1} : lt_bytes_of_text(".");
  }
  const char *multiarch = system_of(search)->multiarch;
  if (take_variable(text, "LIB"))
    return lt_bytes_of_text(access(multiarch, F_OK) == 0 ? multiarch + 1 : "lib64");
  if (getauxval(AT_PLATFORM) && take_variable(text, "PLATFORM"))
    return lt_bytes_of_text((const char *)getauxval(AT_PLATFORM));
  lt_bytes byte = {text->at, 1};
  *text = lt_bytes_from(*text, 1);
  return byte;
}

// Leaves the text in the search's path, with the variables of the file `owner` filled in.
static bool expand(lt_library_search *search, size_t owner, lt_bytes text) {
  size_t length = 0;
  if (text.size >= sizeof search->path) return false;
  while (text.size) {
    lt_bytes piece = take_piece(search, owner, &text);
    if (piece.size >= sizeof search->path - length) return false;
    memcpy(search->path + length, piece.at, piece.size);
    length += piece.size;
  }
  search->path[length] = '\0';
  return true;
}

static bool try_folder(lt_library_search *search, const char *name) {
  size_t length = strlen(search->path), room = sizeof search->path - length;

  for (int level = search->level; level > 0; level--) {
    int wanted = level > 1 ? snprintf(search->path + length, room, "/glibc-hwcaps/x86-64-v%d/%s",
                                      level, name)
                           : snprintf(search->path + length, room, "/%s", name);
    if ((size_t)wanted < room && is_taken(search)) return true;
  }
  return false;
}

typedef struct {
  const char *text, *separators;
  size_t owner;
} folder_list;

// An empty item is the current folder.
static bool try_list(lt_library_search *search, folder_list list, const char *name) {
  if (!list.text || !*list.text) return false;
  for (const char *item = list.text; item && spend_try(search);) {
    const char *end = strpbrk(item, list.separators);
    lt_bytes folder = {(const unsigned char *)item, end ? (size_t)(end - item) : strlen(item)};
    search->tries_left -= LT_MIN(search->tries_left, folder.size / PATH_MAX);
    if (expand(search, list.owner, folder.size ? folder : lt_bytes_of_text(".")) &&
        try_folder(search, name))
      return true;
    item = end ? end + 1 : NULL;
  }
  return false;
}

// An RPATH serves all that its file brings in, and counts for nothing beside a RUNPATH.
static bool try_rpaths(lt_library_search *search, size_t requester, const char *name) {
  const lt_surveyed_file *files = search->survey->files.at;
  for (size_t owner = requester; spend_try(search); owner = files[owner].needed_by) {
    const lt_dynamic *dynamic = &files[owner].contents.dynamic;
    if (!dynamic->runpath && try_list(search, (folder_list){dynamic->rpath, ":", owner}, name))
      return true;
    if (owner == 0) break;
  }
  return false;
}

static bool try_cache(lt_library_search *search, const char *name) {
  size_t position = 0;
  for (const char *path; (path = lt_loader_cache_next(search->cache.bytes, name, &position));) {
    snprintf(search->path, sizeof search->path, "%s", path);
    if (is_taken(search)) return true;
  }
  return false;
}

bool lt_library_search_find(lt_library_search *search, size_t requester, const char *name) {
  const lt_dynamic *dynamic = &search->survey->files.at[requester].contents.dynamic;
  if (strchr(name, '/'))
    return expand(search, requester, lt_bytes_of_text(name)) && is_taken(search);
  if ((!dynamic->runpath && try_rpaths(search, requester, name)) ||
      try_list(search, (folder_list){getenv("LD_LIBRARY_PATH"), ":;", 0}, name) ||
      try_list(search, (folder_list){dynamic->runpath, ":", requester}, name))
    return true;
  return !(dynamic->flags_1 & DF_1_NODEFLIB) &&
         (try_cache(search, name) ||
          try_list(search, (folder_list){system_of(search)->defaults, ":", 0}, name));
}
