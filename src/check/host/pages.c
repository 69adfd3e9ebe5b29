#include "check/host/pages.h"

#include "base/flush.h"
#include "base/log.h"
#include "base/object.h"
#include "check/host_memory.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

// Each may take several of the 65,530 mappings that Linux allows a process.
enum { MOST_OBJECTS = 4096 };

_Atomic uint64_t lt_host_openings;

static lt_btree objects;                // by their ends
static lt_range closable[MOST_OBJECTS]; // for a fork's child, which cannot trust the tree
static bool is_taken[MOST_OBJECTS];
static size_t count, next_slot;

static uintptr_t end_of(lt_range range) { return range.address + range.size; }

static lt_range pages_within(lt_range bytes) {
  uintptr_t first = lt_round_up(bytes.address, LT_PAGE), end = lt_page_of(end_of(bytes));
  return (lt_range){first, end > first ? end - first : 0};
}

// A library's variables may go with dlclose, and a stack's with a return, both unseen.
static lt_host_object outline(lt_range bytes) {
  lt_heap_block heap = lt_host_heap->find(bytes.address);
  lt_range whole = heap.has_own_pages ? lt_range_pages(heap.bytes) : heap.bytes;
  lt_object file;
  if (!whole.size && bytes.size >= LT_PAGE && lt_object_containing(bytes.address, &file) &&
      !*file.path && lt_object_holds(&file, bytes.address, bytes.size, PF_W) &&
      !lt_object_is_constant(&file, bytes.address)) {
    whole = lt_host_object_at(bytes.address);
    if (!whole.size) whole = bytes;
  }
  if (!lt_range_holds(whole, bytes.address, bytes.size)) return (lt_host_object){.bytes = bytes};
  lt_host_heap->follow(heap.bytes.address);
  return (lt_host_object){.bytes = whole, .closable = pages_within(whole)};
}

lt_host_object *lt_host_object_next(lt_range range, uintptr_t *previous_end) {
  lt_host_object *next = lt_btree_above(&objects, LT_MAX(range.address, *previous_end)).value;
  if (!next || !range.size || next->bytes.address >= end_of(range)) return NULL;
  *previous_end = end_of(next->bytes);
  return next;
}

lt_host_object *lt_host_object_for(lt_range bytes) {
  lt_host_object *known = lt_host_object_next(bytes, &(uintptr_t){0});
  if (known) return lt_range_holds(known->bytes, bytes.address, bytes.size) ? known : NULL;
  if (count == MOST_OBJECTS || !lt_host_heap || !lt_host_heap->knows_allocations) return NULL;
  lt_host_object wanted = outline(bytes);
  if (lt_host_object_next(wanted.bytes, &(uintptr_t){0})) return NULL;
  lt_host_object *made = calloc(1, sizeof *made + wanted.closable.size / LT_PAGE);
  if (!made || !lt_btree_put(&objects, end_of(wanted.bytes), made)) {
    free(made);
    return NULL;
  }
  while (is_taken[next_slot]) next_slot = (next_slot + 1) % MOST_OBJECTS;
  *made = (lt_host_object){.bytes = wanted.bytes, .closable = wanted.closable, .slot = next_slot};
  is_taken[made->slot] = true;
  closable[made->slot] = made->closable;
  count++;
  return made;
}

void lt_host_object_remove(lt_host_object *object) {
  lt_host_pages_open(object, object->closable, LT_HOST_OPEN);
  lt_btree_remove(&objects, end_of(object->bytes));
  closable[object->slot].size = 0;
  is_taken[object->slot] = false;
  count--;
  free(object);
}

static size_t index_of(const lt_host_object *object, uintptr_t address) {
  return (address - object->closable.address) / LT_PAGE;
}

lt_host_access lt_host_page_access(const lt_host_object *object, uintptr_t address) {
  return lt_range_holds(object->closable, address, 1) ? object->access[index_of(object, address)]
                                                      : LT_HOST_EXEMPT;
}

// Finds the next run of pages in one state, from the start of `*rest`.
static bool take_run(const lt_host_object *object, lt_range *rest, lt_range *run) {
  if (!rest->size) return false;
  const uint8_t *first = &object->access[index_of(object, rest->address)], *next = first + 1;
  while ((size_t)(next - first) < rest->size / LT_PAGE && *next == *first) next++;
  *run = (lt_range){rest->address, (size_t)(next - first) * LT_PAGE};
  *rest = (lt_range){end_of(*run), rest->size - run->size};
  return true;
}

#define FOR_EACH_RUN(run, object, range)                                                           \
  for (lt_range rest = lt_range_common((object)->closable, lt_range_pages(range)), (run);          \
       take_run(object, &rest, &(run));)

static bool protect(lt_range pages, lt_host_access access) {
  if (access != LT_HOST_CLOSED) lt_host_openings++;
  return mprotect((void *)pages.address, pages.size,
                  access == LT_HOST_CLOSED     ? PROT_NONE
                  : access == LT_HOST_READABLE ? PROT_READ
                                               : PROT_READ | PROT_WRITE) == 0;
}

static void set_state(lt_host_object *object, lt_range pages, lt_host_access access) {
  memset(&object->access[index_of(object, pages.address)], (int)access, pages.size / LT_PAGE);
}

// Opening a part may need another mapping, but opening all seldom does.
static void lower(const lt_host_object *object, lt_range pages, lt_host_access access) {
  if (protect(pages, access) || protect(object->closable, LT_HOST_OPEN)) return;
  lt_log_error(NULL, lt_status_text(lt_fail("cannot give the program's memory back to it: %s",
                                            strerror(errno))));
  lt_flush_before_death();
  _exit(EXIT_FAILURE);
}

void lt_host_pages_open(lt_host_object *object, lt_range range, lt_host_access access) {
  FOR_EACH_RUN(run, object, range) {
    lt_host_access now = lt_host_page_access(object, run.address);
    bool is_lower = now == LT_HOST_CLOSED || (now == LT_HOST_READABLE && access != now);
    if (is_lower) lower(object, run, access);
    if (is_lower || access == LT_HOST_EXEMPT) set_state(object, run, access);
  }
}

void lt_host_pages_close(lt_host_object *object, lt_range range) {
  FOR_EACH_RUN(run, object, range) {
    if (lt_host_page_access(object, run.address) >= LT_HOST_CLOSED) continue;
    while (run.size) {
      lt_range loan = lt_host_heap->find_loan(run);
      lt_range free = {run.address, lt_page_of(loan.address) - run.address};
      if (free.size && protect(free, LT_HOST_CLOSED)) set_state(object, free, LT_HOST_CLOSED);
      uintptr_t after = lt_round_up(end_of(loan), LT_PAGE);
      run = (lt_range){after, end_of(run) - after};
    }
  }
}

void lt_host_pages_expose(const lt_host_object *object, lt_range range, bool for_writing) {
  FOR_EACH_RUN(run, object, range) {
    lt_host_access now = lt_host_page_access(object, run.address);
    if (now == LT_HOST_CLOSED || (now == LT_HOST_READABLE && for_writing))
      lower(object, run, for_writing ? LT_HOST_OPEN : LT_HOST_READABLE);
  }
}

void lt_host_pages_restore(const lt_host_object *object, lt_range range) {
  FOR_EACH_RUN(run, object, range) {
    lt_host_access now = lt_host_page_access(object, run.address);
    if (now == LT_HOST_CLOSED || now == LT_HOST_READABLE) protect(run, now);
  }
}

// By the thread's id, since the process's own is of no use once its main thread has ended.
static bool move(void *own, lt_range host, bool writes) {
  struct iovec local = {own, host.size}, remote = {(void *)host.address, host.size};
  LT_FOR_EACH_HOST_OBJECT(object, host) lt_host_pages_expose(object, host, writes);
  ssize_t moved =
      (writes ? process_vm_writev : process_vm_readv)(gettid(), &local, 1, &remote, 1, 0);
  LT_FOR_EACH_HOST_OBJECT(object, host) lt_host_pages_restore(object, host);
  return moved == (ssize_t)host.size;
}

bool lt_host_read(void *to, uintptr_t host, size_t size) {
  return move(to, (lt_range){host, size}, false);
}

bool lt_host_write(uintptr_t host, const void *from, size_t size) {
  return move((void *)from, (lt_range){host, size}, true);
}

bool lt_host_pages_open_unlocked(uintptr_t address) {
  for (size_t i = 0; i < MOST_OBJECTS; i++)
    if (lt_range_holds(closable[i], address, 1))
      return protect((lt_range){lt_page_of(address), LT_PAGE}, LT_HOST_OPEN);
  return false;
}

void lt_host_pages_forget(void) {
  for (size_t i = 0; i < MOST_OBJECTS; i++)
    if (closable[i].size) protect(closable[i], LT_HOST_OPEN);
  memset(closable, 0, sizeof closable);
  objects = (lt_btree){0};
  count = MOST_OBJECTS;
}
