#include "binary/names.h"

lt_status lt_names_add(lt_names *names, lt_bytes text, lt_name name, lt_budget *budget) {
  LT_TRY(lt_budget_spend(budget, text.size + sizeof name));
  if (names->list.count == LT_MOST_ENTRIES)
    return lt_fail("it has more kernels and globals than the limit of %zu", LT_MOST_ENTRIES);
  if (!LT_VECTOR_RESERVE(names->list, 1)) return lt_out_of_memory();
  name.text = strndup(text.size ? (const char *)text.at : "", text.size);
  if (!name.text) return lt_out_of_memory();
  LT_VECTOR_NEXT(names->list) = name;
  return LT_OK;
}

static int compare_texts(const void *left, const void *right) {
  return strcmp(((const lt_name *)left)->text, ((const lt_name *)right)->text);
}

// A total order, so that what is kept does not depend on the order of adding.
static int compare_best_first(const void *left, const void *right) {
  const lt_name *one = left, *other = right;
  int order = compare_texts(one, other);
  if (order) return order;
  if (one->evidence != other->evidence) return one->evidence > other->evidence ? -1 : 1;
  if (one->flags != other->flags) return one->flags > other->flags ? -1 : 1;
  return (one->size < other->size) - (one->size > other->size);
}

void lt_names_settle(lt_names *names) {
  names->is_known = true;
  if (!names->list.count) return;
  lt_name *list = names->list.at;
  qsort(list, names->list.count, sizeof *list, compare_best_first);
  size_t kept = 1;
  for (size_t i = 1; i < names->list.count; i++) {
    lt_name *last = &list[kept - 1];
    if (compare_texts(last, &list[i])) {
      list[kept++] = list[i];
      continue;
    }
    last->has_namesake |= last->address && list[i].address && last->address != list[i].address;
    last->address = LT_MAX(last->address, list[i].address);
    free(list[i].text);
  }
  names->list.count = kept;
}

const lt_name *lt_names_find(const lt_names *names, const char *text) {
  if (!names->list.count) return NULL;
  return bsearch(&(lt_name){.text = (char *)text}, names->list.at, names->list.count,
                 sizeof(lt_name), compare_texts);
}

void lt_names_free(lt_names *names) {
  LT_FOR_EACH(lt_name, name, names->list) free(name->text);
  LT_VECTOR_FREE(names->list);
}
