#include "backend/remote/spawn.h"

#include "backend/copy.h"
#include "base/mutex.h"
#include "base/object.h"
#include "host/host.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
  char worker[PATH_MAX], libomp[PATH_MAX];
} files;

static files paths;

// It has no second chance, and so allocates nothing.
void lt_spawn_prepare(void) {
  static lt_mutex lock;
  files own = {"", ""};
  lt_object_path_beside_lighter(LIGHTER_WORKER_FILE, own.worker);
  lt_host.find_file(own.libomp);
  lt_mutex_lock(&lock);
  if (!*paths.worker) paths = own;
  lt_mutex_unlock(&lock);
}

lt_status lt_spawn_last_words(const lt_shared_header *header, int outcome) {
  if (*header->last_words) return lt_fail("%.255s", header->last_words);
  if (outcome != W_EXITCODE(LT_WORKER_LACKS_MEMORY, 0)) return LT_OK;
  return lt_fail("its worker is out of memory");
}

static void introduce_host(const lt_shared_memory *memory) {
  lt_shared_header *header = memory->header;
  pthread_mutexattr_t attributes;
  snprintf(header->version, sizeof header->version, "%s", LIGHTER_VERSION);
  header->host = getpid();
  header->processors = *lt_starting_processors();
  header->memory = memory->all;
  header->common = memory->common->addresses.address;
  header->grows = memory->own.grows || memory->common->grows;
  header->in_host_stack = (uintptr_t)program_invocation_name;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&header->monitor_lives, &attributes);
  pthread_mutexattr_destroy(&attributes);
}

// It starts with all signals blocked, so that one for the whole group cannot catch it unprepared.
static int start(char **command, const lt_shared_memory *memory, pid_t *starter) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  sigset_t all;
  int error = 0;
  sigfillset(&all);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  posix_spawn_file_actions_init(&actions);
  for (int i = 0; !error && i < LT_SHARED_FILES; i++)
    error = posix_spawn_file_actions_adddup2(&actions, memory->descriptors[i],
                                             LT_FIRST_SHARED_DESCRIPTOR + i);
  if (!error) error = posix_spawn(starter, command[0], &actions, &attributes, command, environ);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  return error;
}

lt_status lt_spawn_worker(const lt_shared_memory *memory) {
  introduce_host(memory);
  pid_t starter = 0;
  int outcome = 0;
  int error = start((char *[]){paths.worker, "start", paths.libomp, NULL}, memory, &starter);
  if (error) return lt_fail("cannot start %s: %s", paths.worker, strerror(error));
  // The program may reap it first, so success is told through the file.
  while (waitpid(starter, &outcome, 0) < 0 && errno == EINTR) continue;
  if (memory->header->has_monitor) return LT_OK;
  LT_TRY(lt_spawn_last_words(memory->header, outcome));
  return lt_fail("%s did not start (wait status %#x)", paths.worker, (unsigned)outcome);
}
