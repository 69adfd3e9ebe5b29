#include "front/gcc/debug/pairing.h"

#include <string.h>

typedef enum { NO, MAYBE, YES } verdict;

typedef struct {
  const lt_written_item *written;
  size_t root_length, path_length; // of "s" and of "s.p" in "s.p[0:n]"
  bool is_known;                   // its root is a variable, and so no macro
  bool is_member, is_section, is_from_start, is_paired;
  lt_variable variable; // zeroed if it is not found
} item;

typedef struct {
  lt_scene *scene;
  size_t count;
  item *items;
} pairing;

static size_t name_length(const char *text) { return strcspn(text, " .-%[(*"); }

static bool find_member(lt_variable *variable, const char *name, size_t length) {
  lt_variables members = {0};
  lt_variables_of_members(variable, &members);
  const lt_variable *member = lt_variable_named(&members, name, length);
  *variable = member ? *member : (lt_variable){0};
  LT_VECTOR_FREE(members);
  return variable->name;
}

// Of statics with one name, only one in the construct's own file is sure to be meant.
static bool find_root(const lt_scene *scene, const char *name, size_t length, lt_variable *root) {
  const lt_variable *local = lt_variable_named(&scene->locals, name, length);
  const lt_variable *self = lt_variable_named(&scene->locals, "this", strlen("this"));
  if (local || self) *root = *(local ? local : self);
  if (local || (self && find_member(root, name, length))) return true;
  const lt_debug_static *found = NULL;
  size_t in_all = 0, in_unit = 0;
  LT_FOR_EACH(const lt_debug_static, known, scene->file->statics) {
    if (!known->entry.addr || strncmp(known->name, name, length) != 0 || known->name[length])
      continue;
    if (!in_all++ || known->entry.cu == scene->unit.cu) found = known;
    in_unit += known->entry.cu == scene->unit.cu;
  }
  if (in_all == 1 || in_unit == 1) *root = lt_variable_of_static(found, scene->bias);
  return in_all || lt_variable_named(&scene->of_kernel, name, length);
}

static item read_item(const lt_scene *scene, const lt_written_item *written) {
  const char *text = written->text, *at = text + name_length(text);
  item read = {.written = written, .root_length = name_length(text)};
  read.is_known = find_root(scene, text, read.root_length, &read.variable);
  read.is_member = lt_variable_named(&scene->locals, "this", strlen("this")) &&
                   !lt_variable_named(&scene->locals, text, read.root_length);
  while (*at && strchr(".-%", *at)) {
    at += strspn(at, ".->%");
    find_member(&read.variable, at, name_length(at));
    at += name_length(at);
  }
  read.path_length = (size_t)(at - text);
  read.is_member |= strpbrk(text, ".>%") != NULL;
  at += strspn(at, " ");
  read.is_section = *at;
  read.is_from_start = strncmp(at, "[:", 2) == 0 || strncmp(at, "[0:", 3) == 0;
  // As in a[i].p[0:n], whose subscript is not worked out.
  if (strstr(at, "].") || strstr(at, "]->") || strstr(at, ")%") ||
      (strstr(at, "][") && read.variable.shape == LT_SHAPE_POINTER))
    read.variable = (lt_variable){0};
  return read;
}

static lt_use use_of(const lt_subject *subject) {
  switch (subject->kind) {
  case LT_GCC_PRESENT:
  case LT_GCC_DELETE:
  case LT_GCC_IF_PRESENT:
  case LT_GCC_RELEASE: return LT_USE_ALLOC;
  case LT_GCC_FIRSTPRIVATE: return LT_USE_PRIVATE;
  case LT_GCC_VALUE:
  case LT_GCC_DEVICE_POINTER: return LT_USE_DEVICE_ADDRESS;
  case LT_GCC_USE_DEVICE:
  case LT_GCC_USE_DEVICE_IF_PRESENT: return LT_USE_QUERY;
  case LT_GCC_EMPTY:
  case LT_GCC_DELETE_EMPTY:
  case LT_GCC_DESCRIPTOR:
  case LT_GCC_DEVICE_RESIDENT:
  case LT_GCC_STRUCT:
  case LT_GCC_UNORDERED_STRUCT: return LT_USE_ANY;
  default:
    return lt_gcc_is_pointer(subject->kind) || subject->is_descriptor
               ? LT_USE_ANY
               : (lt_use)(subject->kind & LT_USE_TOFROM);
  }
}

static bool has_path(const lt_subject *subject, const item *each) {
  return strncmp(subject->path, each->written->text, each->path_length) == 0 &&
         !subject->path[each->path_length];
}

// Whether what is known of the variable, which does not fit, still leaves it possible.
static bool is_possible(const lt_subject *subject, const item *each) {
  const lt_variable *variable = &each->variable;
  lt_debug_location at = variable->at;
  if (!subject->address || variable->shape == LT_SHAPE_UNKNOWN) return true;
  bool may_be_later = each->is_section && !each->is_from_start && !subject->holder;
  if (variable->shape == LT_SHAPE_DESCRIBED ||
      (variable->shape == LT_SHAPE_POINTER &&
       (each->is_section || each->written->use > LT_USE_PRIVATE)))
    return !at.has_value || (may_be_later && at.value <= subject->address);
  if (!each->is_section && variable->size && subject->size && variable->size != subject->size)
    return false;
  // A scalar may be mapped by way of a copy.
  return !at.address || variable->shape == LT_SHAPE_SCALAR || variable->shape == LT_SHAPE_POINTER ||
         (!variable->size && may_be_later && at.address <= subject->address);
}

static verdict judge(const pairing *state, const lt_subject *subject, const item *each) {
  lt_use use = each->written->use;
  if (use != LT_USE_ANY && use != use_of(subject)) return NO;
  if (subject->fit == LT_FIT_KERNEL && !subject->is_in_doubt)
    return has_path(subject, each) ? YES : NO;
  // In C, p is the pointer and p[0:n] what it points at.
  bool is_holder = each->variable.shape == LT_SHAPE_POINTER &&
                   (each->variable.at.address == subject->address ||
                    (subject->word && each->variable.at.value == subject->word));
  if (each->is_section && is_holder) return NO;
  if (lt_subject_fit(subject, &each->variable)) return YES;
  if (subject->fit == LT_FIT_STORAGE && !subject->is_in_doubt)
    return has_path(subject, each) ? YES : NO;
  bool is_implicit = (subject->kind & LT_GCC_IMPLICIT) == LT_GCC_IMPLICIT;
  // GCC drops the maps of what a kernel does not use.
  const lt_variables *used = &state->scene->of_kernel;
  bool is_dropped = used->count && !state->scene->call->is_openacc &&
                    !lt_variable_named(used, each->written->text, each->root_length) &&
                    !lt_variable_named(used, "this", strlen("this"));
  // Other scalars are passed in the same way as a device's address.
  return each->is_known && !is_implicit && !is_dropped && is_possible(subject, each) &&
                 (subject->kind != LT_GCC_VALUE || subject->address > UINT32_MAX)
             ? MAYBE
             : NO;
}

#define FOR_EACH_OPEN_ITEM(each, state)                                                            \
  for (item *each = (state)->items; each < (state)->items + (state)->count; each++)                \
    if (!each->is_paired)

#define FOR_EACH_OPEN_SUBJECT(subject, state)                                                      \
  LT_FOR_EACH(lt_subject, subject, (state)->scene->subjects)                                       \
    if (!subject->item)

static void pair(lt_subject *subject, item *each) {
  subject->item = each->written;
  each->is_paired = true;
}

// A reduction adds nothing to a map of the same variable.
static item *only_item(const pairing *state, const lt_subject *subject, verdict least) {
  item *found[2] = {NULL, NULL};
  size_t counts[2] = {0, 0};
  FOR_EACH_OPEN_ITEM(each, state) {
    if (judge(state, subject, each) < least) continue;
    found[each->written->is_implied] = each;
    counts[each->written->is_implied]++;
  }
  size_t which = least == YES && counts[0] ? 0 : counts[0] == 0;
  return counts[which] == 1 && (least == YES || counts[0] + counts[1] == 1) ? found[which] : NULL;
}

static void pair_unique(const pairing *state, verdict least) {
  FOR_EACH_OPEN_SUBJECT(subject, state) {
    item *each = only_item(state, subject, least);
    size_t rivals = 0;
    if (!each) continue;
    FOR_EACH_OPEN_SUBJECT(other, state) rivals += judge(state, other, each) >= least;
    if (rivals == 1) pair(subject, each);
  }
}

static bool has_fixed_place(const item *each) {
  return !each->written->is_implied && !each->is_member;
}

// The maps of one use are in the order of their items, but C's front end leaves that reversed
// unless it has split a combined directive. Members are moved to their struct.
static void pair_in_order(const pairing *state, lt_use use, lt_subject **subjects, item **items) {
  bool is_reversed = !state->scene->is_fortran && !state->scene->directive.is_combined;
  size_t subject_count = 0, item_count = 0;
  LT_FOR_EACH(lt_subject, subject, state->scene->subjects) {
    bool is_listed = false;
    for (item *each = state->items; each < state->items + state->count; each++)
      is_listed |= each->written->use == use &&
                   (subject->item ? subject->item == each->written && has_fixed_place(each)
                                  : !each->is_paired && judge(state, subject, each));
    if (is_listed) subjects[subject_count++] = subject;
  }
  for (size_t i = 0; i < state->count; i++) {
    item *each = &state->items[is_reversed ? state->count - 1 - i : i];
    bool is_listed = each->is_paired && has_fixed_place(each);
    if (each->written->use != use) continue;
    FOR_EACH_OPEN_SUBJECT(subject, state)
    is_listed |= !each->is_paired && judge(state, subject, each);
    if (is_listed && !has_fixed_place(each)) return;
    if (is_listed) items[item_count++] = each;
  }
  if (subject_count != item_count) return;
  for (size_t i = 0; i < item_count; i++)
    if (subjects[i]->item ? subjects[i]->item != items[i]->written
                          : items[i]->is_paired || !judge(state, subjects[i], items[i]))
      return;
  for (size_t i = 0; i < item_count; i++) pair(subjects[i], items[i]);
}

// Then its text counts only where addresses bear it out.
static bool has_changed(const lt_scene *scene) {
  struct timespec source = scene->directive.written_at, built = scene->file->status.st_mtim;
  return source.tv_sec > built.tv_sec ||
         (source.tv_sec == built.tv_sec && source.tv_nsec > built.tv_nsec);
}

void lt_pair_items(lt_scene *scene) {
  size_t count = scene->directive.items.count;
  if (!count || !scene->subjects.count) return;
  pairing state = {scene, count, malloc(count * sizeof(item))};
  item **items = (item **)malloc(count * sizeof *items);
  lt_subject **subjects = (lt_subject **)malloc(scene->subjects.count * sizeof *subjects);
  if (state.items && items && subjects) {
    for (size_t i = 0; i < count; i++)
      state.items[i] = read_item(scene, &scene->directive.items.at[i]);
    pair_unique(&state, YES);
    if (!has_changed(scene)) {
      pair_unique(&state, MAYBE);
      for (lt_use use = 0; use <= LT_USE_TOFROM; use++) pair_in_order(&state, use, subjects, items);
    }
  }
  free(state.items);
  free((void *)items);
  free((void *)subjects);
}
