#include "host/own_threads.h"

#include "base/backoff.h"
#include "base/thread.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_int count;
static atomic_bool has_main_ended, has_reaper;
static pthread_key_t member_key;
static bool has_key;
static LT_THREAD_LOCAL bool is_member;

// The main thread stays listed as a zombie, so its others are this one and the members.
static void *exit_when_alone(void *unused) {
  for (lt_backoff backoff = {0};; lt_backoff_wait(&backoff)) {
    int members = count;
    lt_thread_facts main_thread = lt_thread_examine(0, 0);
    if (main_thread.has_ended && main_thread.others <= members + 1 && members == count)
      exit(EXIT_SUCCESS);
  }
  return unused;
}

static void start_reaper_if_needed(void) {
  pthread_t reaper;
  if (has_main_ended && count && !atomic_exchange(&has_reaper, true) &&
      lt_thread_start(&reaper, NULL, exit_when_alone, NULL) == 0)
    pthread_detach(reaper);
}

// Such destructors run for pthread_exit, and not for exit.
static void note_end(void *is_main) {
  if (is_main != &has_main_ended) {
    count--;
    return;
  }
  has_main_ended = true;
  start_reaper_if_needed();
}

__attribute__((constructor)) static void watch_main_thread(void) {
  has_key = pthread_key_create(&member_key, note_end) == 0;
  if (has_key && gettid() == getpid()) pthread_setspecific(member_key, &has_main_ended);
}

void lt_own_threads_join(void) {
  if (LT_LIKELY(is_member)) return;
  is_member = true;
  if (has_key && pthread_setspecific(member_key, &count) == 0) count++;
  start_reaper_if_needed();
}

void lt_own_threads_forget(void) {
  count = 0;
  has_main_ended = has_reaper = false;
  // Whichever forked is now the main thread.
  if (has_key) pthread_setspecific(member_key, &has_main_ended);
}
