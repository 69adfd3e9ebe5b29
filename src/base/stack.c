#include "base/stack.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

// A frame with a large array may step over a single page.
#define GUARD LT_MIB

typedef struct stack {
  uintptr_t low;
  size_t size;
  struct stack *spare; // for the next switch from this one
} stack;

static LT_THREAD_LOCAL stack first, *current;
static pthread_key_t spares_key;
static bool has_key;

static LT_COLD void find_first(void) {
  pthread_attr_t attributes;
  void *low = NULL;
  current = &first;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return;
  pthread_attr_getstack(&attributes, &low, &first.size);
  pthread_attr_destroy(&attributes);
  first.low = (uintptr_t)low;
  struct rlimit limit;
  if (first.size > LT_GIB && getrlimit(RLIMIT_STACK, &limit) == 0 &&
      limit.rlim_cur == RLIM_INFINITY) {
    first.low += first.size - LT_GIB;
    first.size = LT_GIB;
  }
}

size_t lt_stack_room(void) {
  if (LT_UNLIKELY(!current)) find_first();
  size_t room = (uintptr_t)__builtin_frame_address(0) - current->low;
  return room < current->size ? room : 0;
}

bool lt_stack_holds(uintptr_t address) {
  size_t room = lt_stack_room();
  return room && address - (current->low + room) < current->size - room;
}

static void drop_spares(void *owner) {
  stack *spare = ((stack *)owner)->spare;
  ((stack *)owner)->spare = NULL;
  for (stack *next; spare; spare = next) {
    next = spare->spare;
    munmap((void *)(spare->low - GUARD), GUARD + spare->size);
    free(spare);
  }
}

static void make_key(void) { has_key = pthread_key_create(&spares_key, drop_spares) == 0; }

static LT_COLD void replace_spare(size_t room) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  size_t size = lt_round_up(room, LT_MIB);
  stack *made = malloc(sizeof *made);
  char *pages = mmap(NULL, GUARD + size, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (!made || pages == MAP_FAILED || mprotect(pages + GUARD, size, PROT_READ | PROT_WRITE) != 0) {
    if (pages != MAP_FAILED) munmap(pages, GUARD + size);
    free(made);
    return;
  }
  *made = (stack){(uintptr_t)pages + GUARD, size, NULL};
  drop_spares(current);
  current->spare = made;
  pthread_once(&once, make_key);
  if (has_key) pthread_setspecific(spares_key, &first);
}

void lt_stack_run(size_t room, void (*run)(void *), void *argument) {
  size_t least = room - room / 32;
  if (LT_LIKELY(!room || lt_stack_room() >= least || !first.size)) {
    run(argument);
    return;
  }
  stack *own = current;
  if (!own->spare || own->spare->size < least) replace_spare(room);
  if (!own->spare) {
    run(argument);
    return;
  }
  current = own->spare;
  lt_stack_switch(argument, run, (void *)(current->low + current->size));
  current = own;
}
