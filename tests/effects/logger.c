// An ordinary library, whose constructor and destructor do all that should happen only once.
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static FILE *log_file, *journal;
static int squares[10];
static char first_input;

static void *start_helper(void *unused) {
  FILE *file = fopen("once.txt", "a");
  if (!file) abort();
  fputs("thread ", file);
  fclose(file);
  return unused;
}

static void save_state(int number) {
  int file = open("once.txt", O_WRONLY | O_APPEND);
  if (write(file, "signal ", 7) < 0) _exit(number);
  close(file);
}

static void say_goodbye(void) { fputs("goodbye", journal); }

__attribute__((constructor)) static void start(void) {
  pthread_t helper;
  for (int i = 0; i < 10; i++) squares[i] = i * i;
  if (getenv("REDIRECTS")) freopen("printed.txt", "w", stdout);
  puts("banner");
  fputs("notice\n", stderr);
  if (read(STDIN_FILENO, &first_input, 1) < 0) abort();
  remove("result.txt");
  if (mkdir("made", 0700) != 0 || open("lock", O_WRONLY | O_CREAT | O_EXCL, 0600) < 0) abort();
  log_file = fopen("log.txt", "w");
  journal = fopen("journal.txt", "a");
  fputs("opened ", log_file);
  fputs("opened ", journal);
  pthread_create(&helper, NULL, start_helper, NULL);
  pthread_join(helper, NULL);
  system("printf 'child ' >>once.txt"); // NOLINT(bugprone-command-processor)
  signal(SIGUSR1, save_state);
  atexit(say_goodbye);
}

__attribute__((destructor)) static void end(void) { fputs("closed", log_file); }

int square(int number) { return squares[number]; }

void write_log(int appends, const char *text) {
  FILE *file = appends ? journal : log_file;
  fputs(text, file);
  fflush(file);
}
