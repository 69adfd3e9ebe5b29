#include "origin.h"

#include "../source/allocation_line.h"
#include "../source/kernel_name.h"
#include "base/source.h"
#include "image/elf.h"

#include <limits.h>
#include <unistd.h>

const char *lt_origins_text(const lt_profile *profile, lt_profile_text text) {
  size_t size = profile->text_bytes;
  size = LT_MIN(size, sizeof profile->texts);
  return text < size && memchr(profile->texts + text, 0, size - text) ? profile->texts + text : "";
}

static lt_status keep(lt_origins *origins, const char *text, const char **kept) {
  *kept = text ? lt_dictionary_keep(&origins->texts, text) : NULL;
  return *kept ? LT_OK : lt_out_of_memory();
}

static bool has_line_table(lt_bytes file) {
  lt_elf elf;
  lt_status status = lt_elf_open(file.at, file.size, &elf);
  lt_status_free(status);
  return !status && (lt_elf_bytes_of(&elf, ".debug_line").size ||
                     lt_elf_bytes_of(&elf, ".gnu_debuglink").size);
}

typedef struct {
  bool has_lines;
  lt_code_object code;
} known_object;

// Null unless it has lines: starting a symbolizer takes longer than all the rest of a report.
static lt_code_object *object_of(lt_origins *origins, const lt_profile *profile,
                                 lt_profile_address call) {
  const char *path = lt_dictionary_keep(&origins->texts, lt_origins_text(profile, call.object));
  known_object *known = path && *path == '/' && call.address <= INT64_MAX
                            ? lt_dictionary_at(&origins->objects, path, strlen(path), sizeof *known)
                            : NULL;
  if (known && !known->code.path) {
    lt_mapped_file file = {0};
    lt_status_free(lt_file_map(path, &file));
    *known = (known_object){has_line_table(file.bytes), {.path = path}};
    lt_file_unmap(&file);
  }
  return known && known->has_lines ? &known->code : NULL;
}

static lt_status locate_call(lt_origins *origins, const lt_profile *profile,
                             const lt_profile_subject *subject, lt_source_place *place) {
  const lt_code_object *object = object_of(origins, profile, subject->call);
  return object ? lt_locator_find(&origins->locator, 0, object->path, subject->call.address, place)
                : LT_OK;
}

static bool is_header(const char *path) { return lt_profile_is_header(path, strlen(path)); }

static bool is_known_library(const char *path) {
  static const char *const marks[] = {"/Kokkos_", "/RAJA/", "/camp/", "/chai/", "/umpire/"};
  for (size_t i = 0; i < LT_COUNT_OF(marks); i++)
    if (strstr(path, marks[i]) && (i == 0 || is_header(path))) return true;
  return lt_sources_is_system(path);
}

// What lies beyond these only started the program or the team, or waited for the task.
static bool is_runtime(const char *path) {
  return strstr(path, "/libomp") || strstr(path, "/libiomp") || strstr(path, "/libgomp") ||
         strstr(path, "/lighter-gomp") || strstr(path, "/libc.so");
}

// Some versions of clang give the call of the runtime no line. Once it is inlined, it then seems
// to belong to whatever came before it.
static bool is_call_of(const lt_inline_chain *chain, lt_source_place construct) {
  const char *path = construct.file->absolute;
  const lt_inline_frame *frame = chain->frames.at;
  return chain->frames.count && (chain->frames.count == 1 || frame->line == construct.line) &&
         strcmp(frame->file + lt_path_folder_length(frame->file),
                path + lt_path_folder_length(path)) == 0;
}

enum { MOST_FRAMES = 64 };

typedef struct {
  size_t count;
  lt_source_place at[MOST_FRAMES]; // innermost first, and none of a known library
  bool ends_in_source;             // which is no header
} user_frames;

static lt_status list_frames(lt_origins *origins, const lt_profile *profile,
                             const lt_profile_subject *subject, lt_source_place construct,
                             user_frames *frames) {
  if (!lt_fits(subject->first_caller, subject->caller_count, LT_PROFILE_MOST_CALLS)) return LT_OK;
  for (uint32_t i = 0; i < LT_MIN(subject->caller_count, MOST_FRAMES); i++) {
    lt_profile_address call = profile->calls[subject->first_caller + i];
    if (is_runtime(lt_origins_text(profile, call.object))) break;
    lt_code_object *object = object_of(origins, profile, call);
    if (!object) continue;
    lt_symbolizer_ask(&origins->locator.symbolizer, object, call.address, &origins->chain);
    if (!i && subject->place != LT_PLACE_ROUTINE && !is_call_of(&origins->chain, construct)) break;
    LT_FOR_EACH(const lt_inline_frame, frame, origins->chain.frames) {
      if (!*frame->file || is_known_library(frame->file)) continue;
      // The optimizer has made one call of several, and the next line out is the best there is.
      if (!frame->line) continue;
      lt_source_place *place = &frames->at[frames->count++];
      place->line = frame->line;
      LT_TRY(lt_sources_add_from_frame(&origins->locator.sources, frame->file, &place->file));
      frames->ends_in_source = !is_header(frame->file);
      if (frames->ends_in_source || frames->count == MOST_FRAMES) return LT_OK;
    }
  }
  return LT_OK;
}

// The length of the folder that both lie under.
static size_t shared_folder(const lt_code_file *one, const lt_code_file *other) {
  size_t length = 0;
  for (size_t at = 0; one->absolute[at] && one->absolute[at] == other->absolute[at]; at++)
    if (one->absolute[at] == '/') length = at + 1;
  return length;
}

// Of a library that is not known, the headers are those that lie beside the construct's, or nearer
// to it than the user's source file does.
static lt_source_place first_of_user(const user_frames *frames, const lt_code_file *construct) {
  if (!frames->count) return (lt_source_place){0};
  if (is_known_library(construct->absolute)) return frames->at[0];
  if (!frames->ends_in_source) return (lt_source_place){0};
  const lt_code_file *wrapper = frames->at[0].file;
  const lt_source_place *frame = frames->at, *source = &frames->at[frames->count - 1];
  for (; frame < source; frame++) {
    size_t shared = shared_folder(frame->file, wrapper);
    bool is_beside = shared == lt_path_folder_length(frame->file->absolute) &&
                     shared == lt_path_folder_length(wrapper->absolute);
    if (!is_beside && shared <= shared_folder(source->file, wrapper)) break;
  }
  return *frame;
}

static lt_status find_caller(lt_origins *origins, const lt_profile *profile,
                             const lt_profile_subject *subject, lt_origin *origin) {
  const lt_code_file *file = origin->place.file;
  if (!file || origins->skips_callers ||
      !(is_header(file->absolute) || is_known_library(file->absolute)))
    return LT_OK;
  user_frames frames = {0};
  LT_TRY(list_frames(origins, profile, subject, origin->place, &frames));
  origin->caller = first_of_user(&frames, file);
  return LT_OK;
}

static bool is_same_place(lt_source_place one, lt_source_place other) {
  return one.file == other.file && one.line == other.line;
}

static bool is_instance_for_lambda(const char *function) {
  const char *arguments = strchr(function, '<');
  return arguments && (strstr(arguments, "lambda") || strstr(arguments, "$_"));
}

// A construct in a header of the user's own keeps its line, unless it serves several others.
lt_status lt_origins_leave_wrappers(lt_origin *all, size_t count) {
  struct {
    lt_source_place caller;
    bool is_wrapper;
  } *known;
  lt_dictionary constructs = {0};
  lt_status status = LT_OK;
  if (!count) return LT_OK; // and `all` may be null
  for (lt_origin *each = all; each < all + count; each++) {
    if (!each->caller.file) continue;
    known = lt_dictionary_at(&constructs, &each->place, sizeof each->place, sizeof *known);
    if (!known) {
      status = lt_out_of_memory();
      break;
    }
    known->is_wrapper |= (known->caller.file && !is_same_place(known->caller, each->caller)) ||
                         is_instance_for_lambda(each->function) ||
                         is_known_library(each->place.file->absolute);
    known->caller = each->caller;
  }
  for (lt_origin *each = all; each < all + count && !status; each++) {
    known = lt_dictionary_find(&constructs, &each->place, sizeof each->place);
    if (!each->caller.file || !known || !known->is_wrapper) continue;
    each->through = each->place;
    each->place = each->caller;
  }
  lt_dictionary_free(&constructs);
  return status;
}

// A kernel's symbol has its function and its line, even without -g.
static lt_status describe_kernel(lt_origins *origins, lt_origin *origin) {
  static const char mark[] = ", line ";
  char *described = lt_kernel_describe(origin->symbol);
  char *line = described ? strrchr(described, ',') : NULL;
  if (line && strncmp(line, mark, strlen(mark)) == 0) {
    origin->place.line = strtoul(line + strlen(mark), NULL, 10);
    *line = '\0';
  }
  lt_status status = keep(origins, described, &origin->function);
  free(described);
  return status;
}

static lt_status locate_construct(lt_origins *origins, const lt_profile *profile,
                                  const lt_profile_subject *subject, lt_origin *origin) {
  lt_source_place *place = &origin->place;
  const char *name = lt_origins_text(profile, subject->name);
  const char *site = lt_origins_text(profile, subject->site);
  lt_position given = lt_source_locate(site, NULL);
  lt_position named = lt_source_locate(site, name);
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%.*s", named.file_length, named.file);
  // The debugging information knows the folder that a file was compiled in.
  lt_source_place call = {0};
  if (!given.line || (origins->wants_source_text && *path != '/' && access(path, F_OK) != 0))
    LT_TRY(locate_call(origins, profile, subject, &call));
  if (!given.line && call.file) {
    *place = (lt_source_place){call.file, place->line ? place->line : call.line};
    return LT_OK;
  }
  origin->is_at_declaration =
      !given.line && !place->line && named.line == lt_source_declaration(name).line;
  if (given.line || !place->line) place->line = named.line;
  return *path ? lt_sources_add_as_given(&origins->locator.sources, path, &place->file) : LT_OK;
}

static lt_status find_construct(lt_origins *origins, const lt_profile *profile,
                                const lt_profile_subject *subject, lt_origin *origin) {
  *origin =
      (lt_origin){.construct = LT_MIN(subject->place, LT_PLACE_ROUTINE), .device = subject->device};
  LT_TRY(keep(origins, "", &origin->variable));
  origin->item = origin->variable;
  origin->dialect = lt_source_dialect(lt_origins_text(profile, subject->site));
  LT_TRY(keep(origins, lt_origins_text(profile, subject->kernel), &origin->symbol));
  LT_TRY(describe_kernel(origins, origin));
  LT_TRY(locate_construct(origins, profile, subject, origin));
  return find_caller(origins, profile, subject, origin);
}

// Memory from omp_target_alloc has no name, but the line that allocated it often gives one.
static lt_status name_variable(lt_origins *origins, const char *name, lt_source_place allocation,
                               lt_origin *origin) {
  char stored_in[LT_LONGEST_ALLOCATION_NAME];
  if (!*name && origin->construct == LT_PLACE_ROUTINE &&
      lt_allocation_read_name(lt_sources_line(allocation), stored_in)) {
    LT_TRY(keep(origins, stored_in, &origin->item));
    return keep(origins, stored_in, &origin->variable);
  }
  LT_TRY(keep(origins, lt_source_expression(name).text, &origin->item));
  return keep(origins, lt_source_variable(name).text, &origin->variable);
}

// The debugging information has the name that the construct itself uses, and so comes first.
static lt_status name_parameter(lt_origins *origins, const lt_profile *profile,
                                const lt_profile_subject *subject, lt_origin *origin) {
  const char *parameters = lt_origins_text(profile, subject->parameters), *name = "";
  const lt_code_object *object = *parameters ? object_of(origins, profile, subject->call) : NULL;
  if (object)
    LT_TRY(lt_fortran_names_find(&origins->fortran, origins->locator.symbolizer.environment,
                                 (lt_fortran_kernel){object->path, origin->symbol, parameters},
                                 subject->ordinal, &name));
  lt_label found = {""};
  if (!*name && subject->is_at_declaration)
    found = lt_fortran_name_declared(lt_source_declaration(lt_origins_text(profile, subject->name)),
                                     &origins->locator.sources);
  if (!*name && !*found.text)
    found = lt_fortran_name_static(lt_origins_text(profile, subject->storage.object),
                                   subject->storage.address);
  LT_TRY(keep(origins, *name ? name : found.text, &origin->variable));
  origin->item = origin->variable;
  if (*origin->variable) origin->ordinal = 0;
  return LT_OK;
}

void lt_origins_begin(lt_origins *origins, const lt_profile *profile, uint32_t count) {
  enum { NOTICEABLE_PART = 100 };
  uint64_t all_ns = 0, wrapped_ns = 0, wasted = 0;
  for (const lt_profile_subject *each = profile->subjects; each < profile->subjects + count;
       each++) {
    all_ns += each->work[LT_WORK_CONSTRUCT].ns;
    if (!each->caller_count) continue;
    wrapped_ns += each->work[LT_WORK_CONSTRUCT].ns;
    for (lt_waste waste = 0; waste < LT_WASTE_COUNT; waste++) wasted += each->waste[waste].count;
  }
  origins->skips_callers =
      !origins->wants_all_callers && !wasted && wrapped_ns < all_ns / NOTICEABLE_PART;
}

lt_status lt_origins_find(lt_origins *origins, const lt_profile *profile, const lt_origin *earlier,
                          uint32_t index, lt_origin *origin) {
  lt_profile_subject subject = profile->subjects[index];
  if (subject.construct >= index) return find_construct(origins, profile, &subject, origin);
  *origin = earlier[subject.construct];
  origin->item_flags = subject.item_flags;
  origin->ordinal = subject.ordinal;
  if (subject.parameters && subject.ordinal)
    return name_parameter(origins, profile, &subject, origin);
  bool has_allocation = subject.allocation && subject.allocation < index;
  return name_variable(origins, lt_origins_text(profile, subject.name),
                       has_allocation ? earlier[subject.allocation].place : origin->place, origin);
}

void lt_origins_free(lt_origins *origins) {
  lt_locator_free(&origins->locator);
  lt_inline_chain_free(&origins->chain);
  lt_fortran_names_free(&origins->fortran);
  lt_dictionary_free(&origins->texts);
  lt_dictionary_free(&origins->objects);
}
