#include "backend/cluster/mpi_threads.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { STAT_SIZE = 1024 };

// A thread inherits its creator's name, which tells MPI's from those that the program starts
// meanwhile. MPI may rename its own, so those count that lack the program's name.
static char usual_name[16];
static int count;

// Returns what follows the name in brackets, at which it cuts the text; null if it cannot be read.
static const char *read_stat(const char *path, char text[STAT_SIZE]) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  ssize_t length = descriptor < 0 ? 0 : read(descriptor, text, STAT_SIZE - 1);
  if (descriptor >= 0) close(descriptor);
  text[LT_MAX(length, 0)] = '\0';
  char *end = strrchr(text, ')');
  if (!end || !strchr(text, '(')) return NULL;
  *end = '\0';
  return end + 1;
}

static int count_renamed(void) {
  char path[300], text[STAT_SIZE];
  int renamed = 0;
  DIR *threads = opendir("/proc/self/task");
  for (const struct dirent *thread; threads && (thread = readdir(threads));) {
    snprintf(path, sizeof path, "/proc/self/task/%s/stat", thread->d_name);
    const char *name = *thread->d_name != '.' && read_stat(path, text) ? strchr(text, '(') : NULL;
    renamed += name && strcmp(name + 1, usual_name) != 0;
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
  enum { STATE_FIELD = 3, THREADS_FIELD = 20 };
  char text[STAT_SIZE];
  const char *field = read_stat("/proc/self/stat", text);
  if (!field || strncmp(field, " Z", 2) != 0) return false;
  for (int number = STATE_FIELD; field && number < THREADS_FIELD; number++)
    field = strchr(field + 1, ' ');
  return field && strtol(field, NULL, 10) <= 1 + count + own;
}
