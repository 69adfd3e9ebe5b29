// A doubly linked list whose links lie inside its items. A zeroed list is empty.
#ifndef LIGHTER_BASE_LIST_H
#define LIGHTER_BASE_LIST_H

#include "base/compiler.h"

typedef struct lt_link {
  struct lt_link *next, *previous;
} lt_link;

typedef struct {
  lt_link *first, *last;
} lt_list;

#define LT_ITEM_OF(link, Type, field) ((Type *)(void *)((char *)(link) - offsetof(Type, field)))

static inline void lt_list_append(lt_list *list, lt_link *link) {
  *link = (lt_link){NULL, list->last};
  *(list->last ? &list->last->next : &list->first) = link;
  list->last = link;
}

static inline void lt_list_remove(lt_list *list, lt_link *link) {
  *(link->previous ? &link->previous->next : &list->first) = link->next;
  *(link->next ? &link->next->previous : &list->last) = link->previous;
}

#endif
