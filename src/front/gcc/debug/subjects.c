#include "front/gcc/debug/subjects.h"

#include <stdio.h>
#include <string.h>

enum { SMALLEST_DESCRIPTOR = 64 };

const lt_variable *lt_variable_named(const lt_variables *list, const char *name, size_t length) {
  LT_FOR_EACH(const lt_variable, each, *list)
    if (strncmp(each->name, name, length) == 0 && !each->name[length]) return each;
  return NULL;
}

static bool joins(lt_subject *subject, const lt_gcc_maps *maps) {
  unsigned kind = lt_gcc_kind(maps, subject->end);
  uintptr_t holder = (uintptr_t)maps->addresses[subject->end], value = 0;
  if (kind != LT_GCC_DESCRIPTOR && !lt_gcc_is_pointer(kind)) return false;
  if (subject->kind == LT_GCC_STRUCT || subject->kind == LT_GCC_UNORDERED_STRUCT) return false;
  if (kind == LT_GCC_DESCRIPTOR)
    return subject->end + 1 < maps->count && (uintptr_t)maps->addresses[subject->end + 1] == holder;
  if (!lt_debug_read_word(holder, &value)) return true;
  if (subject->holder) return value == subject->holder; // a reference to the pointer
  if (value + maps->sizes[subject->end] != subject->address) return false;
  subject->holder = holder;
  subject->base = value;
  return true;
}

static lt_subject subject_at(const lt_gcc_call *call, size_t index) {
  const lt_gcc_maps *maps = &call->maps;
  lt_subject subject = {.first = index,
                        .end = index + 1,
                        .kind = lt_gcc_kind(maps, index),
                        .address = (uintptr_t)maps->addresses[index],
                        .base = (uintptr_t)maps->addresses[index],
                        .size = maps->sizes[index]};
  if (lt_gcc_is_pointer(subject.kind)) subject.size = sizeof(void *);
  while (subject.end < maps->count && joins(&subject, maps)) subject.end++;
  if (call->is_openacc && call->kernel && subject.size == sizeof(void *))
    lt_debug_read_word(subject.address, &subject.word);
  return subject;
}

lt_fit lt_subject_fit(const lt_subject *subject, const lt_variable *variable) {
  lt_debug_location at = variable->at;
  bool leads_on = variable->shape == LT_SHAPE_POINTER || variable->shape == LT_SHAPE_DESCRIBED;
  bool is_there = at.address && at.address == subject->address;
  bool is_within = at.address && subject->address - at.address < variable->size;
  bool points_there = leads_on && at.has_value && at.value && at.value == subject->base;
  if (leads_on && at.address && at.address == subject->holder) return LT_FIT_STORAGE;
  switch (subject->kind) {
  case LT_GCC_STRUCT:
  case LT_GCC_UNORDERED_STRUCT:
    return is_there && variable->shape == LT_SHAPE_STRUCT ? LT_FIT_STORAGE
           : points_there                                 ? LT_FIT_VALUE
                                                          : LT_FIT_NONE;
  case LT_GCC_VALUE:
  case LT_GCC_DEVICE_POINTER:
  case LT_GCC_EMPTY:
  case LT_GCC_DELETE_EMPTY:
    return points_there || (is_there && variable->shape == LT_SHAPE_ARRAY) ? LT_FIT_VALUE
                                                                           : LT_FIT_NONE;
  default: break;
  }
  if (variable->shape == LT_SHAPE_UNKNOWN) return is_within ? LT_FIT_SYMBOL : LT_FIT_NONE;
  if (variable->shape == LT_SHAPE_ARRAY)
    return is_within || (at.address && at.address == subject->base) ? LT_FIT_STORAGE : LT_FIT_NONE;
  if (is_there &&
      (variable->shape == LT_SHAPE_DESCRIBED ? subject->size >= SMALLEST_DESCRIPTOR
                                             : subject->size == variable->size || !subject->size))
    return LT_FIT_STORAGE;
  bool is_copy = subject->word && at.has_value && at.value == subject->word;
  return points_there || is_copy ? LT_FIT_VALUE : LT_FIT_NONE;
}

static lt_gcc_type type_of(const lt_scene *scene, const lt_subject *subject,
                           const lt_variable *variable) {
  if (variable->shape == LT_SHAPE_UNKNOWN) return (lt_gcc_type){0};
  bool is_target = variable->shape == LT_SHAPE_POINTER && variable->at.has_value &&
                   variable->at.value == subject->base;
  if (!is_target)
    return (lt_gcc_type){variable->shape == LT_SHAPE_POINTER && !scene->is_fortran
                             ? LT_GCC_TYPE_POINTER
                             : LT_GCC_TYPE_OTHER,
                         variable->size};
  Dwarf_Die type = variable->type;
  Dwarf_Word size;
  bool has_size =
      lt_debug_follow(&type, DW_AT_type, &type) && dwarf_aggregate_size(&type, &size) == 0;
  return (lt_gcc_type){LT_GCC_TYPE_OTHER, has_size ? size : 0};
}

// A variable on its way down to its members.
typedef struct {
  const lt_variable *root;
  bool is_static;
  unsigned depth;
  char path[sizeof((lt_subject *)0)->path];
} trail;

// Of equal fits, what the kernel uses comes first, then a local variable, then the shortest path.
static void offer(const lt_scene *scene, lt_subject *subject, const lt_variable *variable,
                  const trail *way, lt_fit fit) {
  const char *root = way->root->name;
  bool is_kernels = lt_variable_named(&scene->of_kernel, root, strlen(root));
  if (!fit || (fit == LT_FIT_VALUE && scene->of_kernel.count && !is_kernels && !way->is_static))
    return;
  unsigned rank = (unsigned)fit << 8 | (unsigned)is_kernels << 7 | (way->is_static ? 0U : 1U << 6) |
                  (8 - way->depth);
  if (rank == subject->rank) subject->is_in_doubt |= strcmp(subject->path, way->path) != 0;
  if (rank <= subject->rank) return;
  memcpy(subject->path, way->path, sizeof subject->path);
  subject->fit = fit;
  subject->rank = rank;
  subject->is_in_doubt = false;
  subject->is_descriptor =
      variable->shape == LT_SHAPE_DESCRIBED && variable->at.address == subject->address;
  subject->type = type_of(scene, subject, variable);
}

static void offer_with_members(lt_scene *scene, const lt_variable *variable, const trail *way) {
  enum { DEEPEST = 3 };
  LT_FOR_EACH(lt_subject, subject, scene->subjects)
    offer(scene, subject, variable, way, lt_subject_fit(subject, variable));
  bool is_pointer = variable->shape == LT_SHAPE_POINTER;
  if (way->depth == DEEPEST ||
      (is_pointer ? way->depth || !variable->at.value : !variable->at.address))
    return;
  lt_variables members = {0};
  lt_variables_of_members(variable, &members);
  LT_FOR_EACH(const lt_variable, member, members) {
    trail next = {way->root, way->is_static, way->depth + 1, ""};
    const char *mark = scene->is_fortran ? "%" : is_pointer ? "->" : ".";
    if (snprintf(next.path, sizeof next.path, "%s%s%s", way->path, mark, member->name) <
        (int)sizeof next.path)
      offer_with_members(scene, member, &next);
  }
  LT_VECTOR_FREE(members);
}

static trail trail_from(const lt_variable *root, bool is_static) {
  trail way = {.root = root, .is_static = is_static};
  snprintf(way.path, sizeof way.path, "%s", root->name);
  return way;
}

// A large program has too many to look into each.
static bool may_matter(const lt_scene *scene, const lt_debug_static *known) {
  uintptr_t address = known->address + scene->bias;
  size_t size = LT_MAX(known->size, 1);
  LT_FOR_EACH(const lt_subject, subject, scene->subjects)
    if (subject->address - address < size || subject->holder - address < size) return true;
  return known->entry.addr &&
         (scene->of_kernel.count
              ? lt_variable_named(&scene->of_kernel, known->name, strlen(known->name)) != NULL
              : known->entry.cu == scene->unit.cu && known->size == sizeof(void *));
}

static bool is_member_of(const lt_subject *subject, const char *name) {
  size_t length = strlen(name);
  return subject->fit == LT_FIT_STORAGE && strncmp(subject->path, name, length) == 0 &&
         strspn(subject->path + length, ".-%");
}

void lt_subjects_find(lt_scene *scene) {
  if (!LT_VECTOR_RESERVE(scene->subjects, scene->call->maps.count)) return;
  for (size_t i = 0; i < scene->call->maps.count;)
    i = (LT_VECTOR_NEXT(scene->subjects) = subject_at(scene->call, i)).end;
  LT_FOR_EACH(const lt_variable, local, scene->locals) {
    trail way = trail_from(local, false);
    offer_with_members(scene, local, &way);
  }
  LT_FOR_EACH(const lt_debug_static, known, scene->file->statics) {
    if (!may_matter(scene, known)) continue;
    lt_variable variable = lt_variable_of_static(known, scene->bias);
    trail way = trail_from(&variable, true);
    offer_with_members(scene, &variable, &way);
  }
  LT_FOR_EACH(const lt_variable, used, scene->of_kernel) {
    trail way = trail_from(used, false);
    LT_FOR_EACH(lt_subject, subject, scene->subjects) {
      if (used->word < subject->first || used->word >= subject->end ||
          is_member_of(subject, used->name))
        continue;
      // Where the variable is known by its address already, so is more of its type.
      lt_gcc_type known = strcmp(subject->path, used->name) == 0 ? subject->type : (lt_gcc_type){0};
      offer(scene, subject, used, &way, LT_FIT_KERNEL);
      if (known.kind) subject->type = known;
    }
  }
}
