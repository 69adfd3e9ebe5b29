#include "driver.h"

#include <stdlib.h>
#include <string.h>

typedef struct header {
  struct header *older;
  const char *kind; // null once destroyed
} header;

static header *newest;

void *handle_create(const char *kind, size_t size) {
  header *created = calloc(1, sizeof *created + size);
  if (!created) abort();
  *created = (header){newest, kind};
  newest = created;
  // A function has no end of its own: it goes with its module.
  if (strcmp(kind, "function") != 0) core_count(kind, 1);
  return created + 1;
}

bool handle_is_live(const void *handle, const char *kind) {
  for (const header *at = newest; at; at = at->older)
    if (at + 1 == handle) return at->kind && strcmp(at->kind, kind) == 0;
  return false;
}

void handle_destroy(void *handle) {
  header *destroyed = (header *)handle - 1;
  if (strcmp(destroyed->kind, "function") != 0) core_count(destroyed->kind, -1);
  destroyed->kind = NULL;
}

void handle_retire(void *handle) {
  enum { KEPT = 64 };
  static header *retired[KEPT];
  static size_t count;
  header **place = &retired[count++ % KEPT], **link = &newest;
  while (*link != *place) link = &(*link)->older;
  if (*place) *link = (*place)->older;
  free(*place);
  *place = (header *)handle - 1;
}
