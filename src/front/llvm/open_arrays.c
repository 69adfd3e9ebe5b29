#include "front/llvm/open_arrays.h"

#include "base/mutex.h"
#include "base/source.h"

#include <pthread.h>

typedef struct {
  const lt_table *table;
  char variable[64]; // as long as a Fortran name can be
  lt_array array;
} open_array;

// One for each time that an array was mapped, oldest first.
static LT_VECTOR(open_array) arrays;
static lt_mutex mutex;
atomic_size_t lt_open_array_count;

static void lock(void) { lt_mutex_lock(&mutex); }
static void unlock(void) { lt_mutex_unlock(&mutex); }
static void prepare_for_forks(void) { pthread_atfork(lock, unlock, unlock); }

static void name_variable(const lt_item *item, open_array *named) {
  size_t length;
  const char *expression = lt_source_expression_in(item->name, &length);
  length = LT_MIN(LT_MIN(length, strcspn(expression, "(")), sizeof named->variable - 1);
  memcpy(named->variable, expression, length);
  named->variable[length] = '\0';
}

static bool have_same_elements(const lt_array *one, const lt_array *other) {
  bool are_same = one->data == other->data && one->rank == other->rank;
  for (size_t i = 0; are_same && i < one->rank; i++)
    are_same = one->dimensions[i].extent == other->dimensions[i].extent &&
               one->dimensions[i].stride == other->dimensions[i].stride;
  return are_same;
}

static void count_out(const lt_table *table, const lt_array *array, bool deletes) {
  for (size_t i = arrays.count; i-- > 0;) {
    if (arrays.at[i].table != table || !have_same_elements(&arrays.at[i].array, array)) continue;
    arrays.count--;
    memmove(&arrays.at[i], &arrays.at[i + 1], (arrays.count - i) * sizeof *arrays.at);
    if (!deletes) break;
  }
}

lt_status lt_open_arrays_note(const lt_table *table, const lt_plan *plan, const lt_item *item,
                              const lt_array *array) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (plan->kind != LT_CONSTRUCT_ENTER && plan->kind != LT_CONSTRUCT_EXIT) return LT_OK;
  pthread_once(&once, prepare_for_forks);
  lt_status status = LT_OK;
  lock();
  if (plan->kind == LT_CONSTRUCT_EXIT) {
    count_out(table, array, item->flags & LT_ITEM_DELETE);
  } else if (LT_VECTOR_RESERVE(arrays, 1)) {
    open_array *added = &LT_VECTOR_NEXT(arrays);
    added->table = table;
    added->array = *array;
    name_variable(item, added);
  } else {
    status = lt_out_of_memory();
  }
  lt_open_array_count = arrays.count;
  unlock();
  return status;
}

lt_open_match lt_open_arrays_find(const lt_table *table, const lt_item *item, lt_array *array) {
  lt_open_match match = LT_OPEN_NONE;
  if (!lt_open_array_count) return match;
  open_array wanted;
  name_variable(item, &wanted);
  lock();
  LT_FOR_EACH(const open_array, open, arrays) {
    if (open->table != table || open->array.data != item->base) continue;
    lt_open_match fit =
        strcmp(open->variable, wanted.variable) ? LT_OPEN_UNDER_OTHER_NAME : LT_OPEN_UNDER_ITS_NAME;
    if (fit < match) continue;
    match = fit;
    *array = open->array;
  }
  unlock();
  return match;
}
