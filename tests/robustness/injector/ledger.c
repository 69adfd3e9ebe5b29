#include "ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// Each counts its own calls, so that the numbers do not depend on which process is faster.
enum { PROGRAM, MONITOR, WORKER, ROLES };
enum { MOST_CALLS = 4096, MOST_HELD = 2048, KIND_SHIFT = 60, SITE_SIZE = 48, PAGE = 4096 };
enum { RESERVED = 1 }; // the key of a row that is being filled

// tests/robustness/injection.py has the same layout.
static struct {
  _Atomic int64_t role, first, last; // the calls that fail
  _Atomic int64_t calls[ROLES], mapped_pages[ROLES], failures, held_count;
  char failed_function[SITE_SIZE], failed_site[SITE_SIZE];
  uint32_t call_sites[ROLES][MOST_CALLS];
  struct {
    _Atomic uint64_t key;
    int32_t process, role;
    char site[SITE_SIZE];
  } held[MOST_HELD];
} *ledger;

static int role;
static _Atomic int64_t own_pages;

static bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

static int find_role(void) {
  char command[PAGE] = "";
  if (!starts_with(program_invocation_short_name, "lighter-worker")) return PROGRAM;
  int file = open("/proc/self/cmdline", O_RDONLY);
  if (read(file, command, sizeof command - 2) < 0) abort();
  close(file);
  return strcmp(command + strlen(command) + 1, "start") == 0 ? MONITOR : WORKER;
}

// Lighter's constructors run before this library's, and before any thread starts.
static void open_ledger(void) {
  const char *path = getenv("INJECTOR_LEDGER");
  int file = path ? open(path, O_RDWR) : -1;
  void *mapped = mmap(NULL, sizeof *ledger, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (mapped == MAP_FAILED) abort();
  close(file);
  role = find_role();
  ledger = mapped;
}

// Null unless the address is in one of Lighter's files.
static const char *locate(const void *caller, uintptr_t *offset) {
  struct dl_find_object found;
  if (_dl_find_object((void *)caller, &found) != 0) return NULL;
  const char *slash = strrchr(found.dlfo_link_map->l_name, '/');
  const char *name = slash ? slash + 1 : program_invocation_short_name;
  if (!starts_with(name, "libomptarget.") && !starts_with(name, "lighter-")) return NULL;
  if (strcmp(program_invocation_short_name, "lighter") == 0) return NULL; // the command is spared
  if (!ledger) open_ledger();
  *offset = (uintptr_t)caller - found.dlfo_link_map->l_addr - 1;
  return name;
}

bool ledger_is_lighter(const void *caller) { return locate(caller, &(uintptr_t){0}); }

bool ledger_fails(const void *caller, const char *function, int error) {
  uintptr_t offset;
  const char *file = locate(caller, &offset);
  if (!file) return false;
  int64_t number = ++ledger->calls[role];
  if (number <= MOST_CALLS) ledger->call_sites[role][number - 1] = (uint32_t)offset;
  if (role != ledger->role || number < ledger->first || number > ledger->last) return false;
  if (ledger->failures++ == 0) {
    snprintf(ledger->failed_function, SITE_SIZE, "%s", function);
    snprintf(ledger->failed_site, SITE_SIZE, "%s %#zx", file, offset);
  }
  errno = error;
  return true;
}

// There is no lock, which a fork or a killed worker could leave taken.
void ledger_hold(const void *caller, held_kind kind, uintptr_t thing) {
  uintptr_t offset;
  const char *file = locate(caller, &offset);
  for (int64_t i = 0; file; i++) {
    uint64_t none = 0;
    if (i == MOST_HELD) abort();
    if (!atomic_compare_exchange_strong(&ledger->held[i].key, &none, RESERVED)) continue;
    ledger->held[i].process = getpid();
    ledger->held[i].role = role;
    snprintf(ledger->held[i].site, SITE_SIZE, "%s %#zx", file, offset);
    ledger->held[i].key = (uint64_t)kind << KIND_SHIFT | thing;
    for (int64_t count = ledger->held_count; count <= i;)
      atomic_compare_exchange_weak(&ledger->held_count, &count, i + 1);
    return;
  }
}

// Whoever the caller is: a tail call hides Lighter, and a program may free what Lighter gave it.
bool ledger_release(held_kind kind, uintptr_t thing) {
  for (int64_t i = 0; ledger && i < ledger->held_count; i++) {
    uint64_t key = (uint64_t)kind << KIND_SHIFT | thing;
    if (ledger->held[i].key == key && ledger->held[i].process == getpid() &&
        atomic_compare_exchange_strong(&ledger->held[i].key, &key, 0))
      return true;
  }
  return false;
}

static int64_t pages_of(size_t size) { return (int64_t)((size + PAGE - 1) / PAGE); }

void ledger_count_mapped(const void *caller, size_t added, size_t removed) {
  const char *file = locate(caller, &(uintptr_t){0});
  // Its records take a slab for each MiB that the heap touches, which depends on where that starts.
  if (!file || starts_with(file, "lighter-heap")) return;
  own_pages += pages_of(added) - pages_of(removed);
  ledger->mapped_pages[role] += pages_of(added) - pages_of(removed);
}

void ledger_forget_process(void) {
  if (!ledger) return;
  ledger->mapped_pages[role] -= own_pages;
  for (int64_t i = 0; i < ledger->held_count; i++)
    if (ledger->held[i].key > RESERVED && ledger->held[i].process == getpid())
      ledger->held[i].key = 0;
}

// For a program that has seen a failure, and wants to know whether all is well once it is over.
EXPORT void injector_relent(void);
void injector_relent(void) {
  if (ledger && ledger->failures) ledger->last = 0;
}
