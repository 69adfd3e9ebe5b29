#include "host/libomp/nowait/dependences.h"

#include "base/btree.h"

#include <stdlib.h>

// Every task with dependences reads this address, and one on omp_all_memory writes it.
enum { ALL_MEMORY = -1 };

static lt_btree newest; // of each queue, by key

// libomp is not asked to exclude these tasks, so `mutexinoutset` counts as `out`.
static lt_dependence_kind kind_of(const lt_dependence *given) {
  if (lt_is_on_all_memory(given)) return LT_DEPEND_OUT;
  return given->kinds == LT_IN         ? LT_DEPEND_IN
         : given->kinds == LT_INOUTSET ? LT_DEPEND_SET
                                       : LT_DEPEND_OUT;
}

static intptr_t address_of(const lt_dependence *given) {
  return lt_is_on_all_memory(given) ? ALL_MEMORY : given->address;
}

static void set_met(lt_task_dependence *own) {
  const lt_task_dependence *older = own->older;
  own->is_met = !older || (older->is_met && lt_dependences_go_together(older->kind, own->kind));
  own->task->blockers += !own->is_met;
}

static bool enqueue(lt_target_task *task, intptr_t address, lt_dependence_kind kind) {
  uintptr_t key = lt_dependence_key(task->parent, address);
  lt_task_dependence *older = lt_btree_find(&newest, key).value;
  if (older && older->task == task) { // named twice
    if (older->kind != kind) older->kind = LT_DEPEND_OUT;
    task->blockers -= !older->is_met;
    set_met(older);
    return true;
  }
  lt_task_dependence *added = &task->dependences[task->dependence_count];
  if (!lt_btree_put(&newest, key, added)) return false;
  *added = (lt_task_dependence){.key = key, .kind = kind, .task = task, .older = older};
  if (older) older->newer = added;
  task->dependence_count++;
  set_met(added);
  return true;
}

bool lt_dependences_add(lt_target_task *task, const lt_dependence *list, size_t count) {
  size_t blockers = task->blockers;
  task->dependences = count < LT_COUNT_OF(task->first_dependences)
                          ? task->first_dependences
                          : malloc((count + 1) * sizeof *task->dependences);
  bool has_room = task->dependences && (!count || enqueue(task, ALL_MEMORY, LT_DEPEND_IN));
  for (size_t i = 0; has_room && i < count; i++)
    has_room = !address_of(&list[i]) || enqueue(task, address_of(&list[i]), kind_of(&list[i]));
  if (has_room) return true;
  lt_dependences_remove(task, &(lt_list){0});
  task->blockers = blockers;
  return false;
}

static void dequeue(lt_task_dependence *own, lt_list *released) {
  lt_task_dependence *first = own->older ? NULL : own->newer;
  if (own->older) own->older->newer = own->newer;
  if (own->newer) own->newer->older = own->older;
  else if (!own->older || !lt_btree_put(&newest, own->key, own->older))
    lt_btree_remove(&newest, own->key);
  for (lt_task_dependence *next = first;
       next && !next->is_met &&
       (next == first || lt_dependences_go_together(first->kind, next->kind));
       next = next->newer) {
    next->is_met = true;
    if (--next->task->blockers) continue;
    if (next->task->is_ahead) next->task->is_ahead = false;
    else lt_list_append(released, &next->task->in_line);
  }
}

void lt_dependences_remove(lt_target_task *task, lt_list *released) {
  assert(task->dependences || !task->dependence_count);
  for (size_t i = 0; i < task->dependence_count; i++) dequeue(&task->dependences[i], released);
  if (task->dependences != task->first_dependences) free(task->dependences);
  task->dependences = NULL;
  task->dependence_count = 0;
}

bool lt_dependences_conflict(const lt_target_task *task, const lt_dependence *list, size_t count) {
  if (task->dependence_count && task->dependences[0].kind == LT_DEPEND_OUT) return true;
  for (size_t i = 0; i < count; i++) {
    uintptr_t key = lt_dependence_key(task->parent, address_of(&list[i]));
    for (size_t j = 0; j < task->dependence_count; j++)
      if (task->dependences[j].key == key &&
          !lt_dependences_go_together(task->dependences[j].kind, kind_of(&list[i])))
        return true;
  }
  return false;
}

void lt_dependences_forget(void) { newest = (lt_btree){0}; }
