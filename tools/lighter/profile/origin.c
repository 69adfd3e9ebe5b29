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

// Starting a symbolizer takes longer than all the rest of a report.
static bool may_have_lines(lt_origins *origins, const char *path) {
  struct {
    bool was_examined, has_lines;
  } *known = lt_dictionary_at(&origins->objects, path, strlen(path), sizeof *known);
  if (known && !known->was_examined) {
    lt_mapped_file file = {0};
    lt_status_free(lt_file_map(path, &file));
    known->was_examined = true;
    known->has_lines = has_line_table(file.bytes);
    lt_file_unmap(&file);
  }
  return known && known->has_lines;
}

static lt_status locate_call(lt_origins *origins, const lt_profile *profile,
                             const lt_profile_subject *subject, lt_source_place *place) {
  const char *object;
  LT_TRY(keep(origins, lt_origins_text(profile, subject->object), &object));
  if (*object != '/' || !may_have_lines(origins, object)) return LT_OK;
  return lt_locator_find(&origins->locator, 0, object, subject->address, place);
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
  LT_TRY(keep(origins, lt_origins_text(profile, subject->kernel), &origin->symbol));
  LT_TRY(describe_kernel(origins, origin));
  return locate_construct(origins, profile, subject, origin);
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

lt_status lt_origins_find(lt_origins *origins, const lt_profile *profile, const lt_origin *earlier,
                          uint32_t index, lt_origin *origin) {
  lt_profile_subject subject = profile->subjects[index];
  if (subject.construct >= index) return find_construct(origins, profile, &subject, origin);
  *origin = earlier[subject.construct];
  origin->item_flags = subject.item_flags;
  origin->ordinal = subject.ordinal;
  bool has_allocation = subject.allocation && subject.allocation < index;
  return name_variable(origins, lt_origins_text(profile, subject.name),
                       has_allocation ? earlier[subject.allocation].place : origin->place, origin);
}

void lt_origins_free(lt_origins *origins) {
  lt_locator_free(&origins->locator);
  lt_dictionary_free(&origins->texts);
  lt_dictionary_free(&origins->objects);
}
