#include "layout.h"

#include "base/object.h"
#include "base/pages.h"
#include "base/parse.h"
#include "base/rlimit.h"
#include "base/thread.h"
#include "last_words.h"
#include "shared.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef LIGHTER_ADDRESS_SANITIZER
static const bool may_move = false; // it wants everything in the usual places
#else
static const bool may_move = true;
#endif

#define VAST_LIMIT ((rlim_t)1 << 46)
#define LEAST_STACK (16 * LT_MIB)
#define LARGEST_STACK LT_GIB

lt_range lt_layout_closed_stack;
static void (*go_on)(void);

void lt_layout_execute(char *program) {
  struct rlimit limit;
  char usual[24];
  if (getrlimit(RLIMIT_STACK, &limit) != 0) lt_worker_give_up("cannot read its limits");
  snprintf(usual, sizeof usual, "%" PRIu64, (uint64_t)limit.rlim_cur);
  limit.rlim_cur = LT_MIN(VAST_LIMIT, limit.rlim_max);
  if (may_move) setrlimit(RLIMIT_STACK, &limit);
  execv(program, (char *[]){program, "serve", usual, NULL});
  lt_worker_give_up("cannot be executed");
}

void lt_layout_size_stacks(void) {
  struct rlimit limit = {0};
  pthread_attr_t attributes;
  getrlimit(RLIMIT_STACK, &limit);
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes,
                            LT_MIN(LT_MAX(limit.rlim_cur, LEAST_STACK), LARGEST_STACK) +
                                lt_thread_tls_reserve());
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

void lt_layout_reserve_descriptors(void) {
  enum { LAST_RESERVED = 31 };
  if (lt_rlimit(RLIMIT_NOFILE) < 8 * (size_t)LAST_RESERVED) return;
  int useless = open("/", O_PATH | O_CLOEXEC);
  for (int last = useless; last >= 0 && last < LAST_RESERVED;)
    last = fcntl(useless, F_DUPFD_CLOEXEC, last);
}

static void restore_limit(uint64_t usual) {
  struct rlimit limit;
  getrlimit(RLIMIT_STACK, &limit);
  limit.rlim_cur = usual;
  if (setrlimit(RLIMIT_STACK, &limit) != 0)
    lt_worker_give_up("cannot restore the limit of its stack");
  lt_layout_size_stacks();
}

static char *copy_of(const char *text) {
  char *copy = strdup(text);
  if (!copy) lt_worker_give_up("cannot copy its environment");
  return copy;
}

static void move_strings_off_stack(void) {
  size_t count = 0;
  while (environ[count]) count++;
  char **copies = (char **)calloc(count + 1, sizeof *copies);
  if (!copies) lt_worker_give_up("cannot copy its environment");
  for (size_t i = 0; i < count; i++) copies[i] = copy_of(environ[i]);
  environ = copies;
  program_invocation_name = program_invocation_short_name = copy_of(program_invocation_short_name);
}

bool lt_layout_may_use_stack(uintptr_t instruction) {
  lt_object object;
  return !lt_object_containing(instruction, &object) || !lt_object_is_image(&object);
}

static void leave_first_stack(void) {
  size_t page = lt_page_size();
  uintptr_t end = lt_round_up(getauxval(AT_EXECFN) + 1, page), begin = end;
  while (lt_pages_are_mapped(begin - page, 1)) begin -= page;
  lt_layout_closed_stack = (lt_range){begin, end - begin};
  go_on();
}

void lt_layout_settle(const char *argument, void (*then)(void)) {
  static ucontext_t elsewhere;
  uint64_t usual_limit = 0;
  lt_shared_map_header();
  if (lt_parse_count(argument, &usual_limit)) restore_limit(usual_limit);
  lt_shared_map_memory();
  lt_layout_reserve_descriptors();
  go_on = then;
  bool shares_stack = (uintptr_t)argument - lt_shared->in_host_stack + 64 * LT_MIB < 128 * LT_MIB;
  if (may_move && shares_stack && getcontext(&elsewhere) == 0) {
    move_strings_off_stack();
    elsewhere.uc_stack = (stack_t){.ss_sp = lt_pages_map(LT_MIB), .ss_size = LT_MIB};
    if (!elsewhere.uc_stack.ss_sp) lt_worker_give_up("cannot make a stack");
    makecontext(&elsewhere, leave_first_stack, 0);
    setcontext(&elsewhere);
  }
  then();
  _exit(EXIT_FAILURE);
}
