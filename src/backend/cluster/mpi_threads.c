#include "backend/cluster/worker.h"
#include "base/thread.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

// A thread inherits its creator's name, which tells MPI's from those that the program starts
// meanwhile. MPI may rename its own, so those count that lack the program's name.
static char usual_name[16];
static int count;

static int count_renamed(void) {
  int renamed = 0;
  DIR *threads = opendir("/proc/self/task");
  for (const struct dirent *thread; threads && (thread = readdir(threads));) {
    if (*thread->d_name == '.') continue;
    lt_thread_facts facts = lt_thread_examine(0, (pid_t)strtol(thread->d_name, NULL, 10));
    renamed += *facts.name && strcmp(facts.name, usual_name) != 0;
  }
  if (threads) closedir(threads);
  return renamed;
}

void lt_mpi_threads_begin(void) {
  prctl(PR_GET_NAME, usual_name);
  count = -count_renamed();
  prctl(PR_SET_NAME, "lighter-mpi");
}

void lt_mpi_threads_end(void) {
  prctl(PR_SET_NAME, usual_name);
  count += count_renamed();
}

bool lt_mpi_threads_are_last(int own) {
  lt_thread_facts main_thread = lt_thread_examine(0, 0);
  return main_thread.has_ended && main_thread.others <= count + own;
}
