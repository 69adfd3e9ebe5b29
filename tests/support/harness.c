#include "harness.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHECK_FAILED = 97, SECONDS_PER_CASE = 60, TEXT_SIZE = 8192 };

#ifdef LIGHTER_ADDRESS_SANITIZER
static const bool is_sanitized = true;
#else
static const bool is_sanitized = false;
#endif

static test_case *first, **last = &first;

void harness_add(test_case *added) {
  *last = added;
  last = &added->next;
}

void harness_fail(const char *file, int line, const char *condition, long long got,
                  long long wanted) {
  fprintf(stderr, "%s:%d: %s: got %lld, wanted %lld\n", file, line, condition, got, wanted);
  _exit(CHECK_FAILED);
}

const char *harness_case(void) {
  const char *name = getenv("HARNESS_CASE");
  return name ? name : "";
}

long harness_resident_bytes(void) {
  char text[128] = "";
  FILE *statm = fopen("/proc/self/statm", "r");
  CHECK(statm && fgets(text, sizeof text, statm));
  fclose(statm);
  return strtol(text + strcspn(text, " "), NULL, 10) * getpagesize();
}

bool harness_remove_libomp_file(int process) {
  char path[80];
  snprintf(path, sizeof path, "/dev/shm/__KMP_REGISTERED_LIB_%d_%u", process, getuid());
  return unlink(path) == 0;
}

static _Noreturn void become_case(const test_case *test, char *program) {
  char *settings = strdup(test->environment ? test->environment : ""), *rest = NULL;
  for (char *pair = strtok_r(settings, " ", &rest); pair; pair = strtok_r(NULL, " ", &rest))
    putenv(pair);
  setenv("HARNESS_CASE", test->name, 1);
  harness_remove_libomp_file(getpid()); // from a process that crashed under the same number
  alarm(SECONDS_PER_CASE);
  execv("/proc/self/exe", (char *[]){program, NULL});
  _exit(CHECK_FAILED);
}

static void read_and_close(int descriptor, char text[TEXT_SIZE]) {
  ssize_t length = pread(descriptor, text, TEXT_SIZE - 1, 0);
  text[length > 0 ? length : 0] = '\0';
  close(descriptor);
}

static bool has_the_right_message(const test_case *test, const char *errors) {
  if (!test->error && !test->warning) return *errors == '\0';
  char pattern[512];
  snprintf(pattern, sizeof pattern, "lighter: %s: %s\n", test->error ? "error" : "warning",
           test->error ? test->error : test->warning);
  return fnmatch(pattern, errors, 0) == 0 && strchr(errors, '\n') == strrchr(errors, '\n');
}

static bool passes_once(const test_case *test, char *program) {
  char output[TEXT_SIZE], errors[TEXT_SIZE];
  int out = memfd_create("stdout", 0), err = memfd_create("stderr", 0), outcome = -1;
  pid_t child = fork();
  if (child == 0) {
    dup2(out, STDOUT_FILENO);
    dup2(err, STDERR_FILENO);
    become_case(test, program);
  }
  waitpid(child, &outcome, 0);
  read_and_close(out, output);
  read_and_close(err, errors);
  bool left_a_file = harness_remove_libomp_file(child);
  if (outcome == W_EXITCODE(test->error ? 1 : 0, 0) && has_the_right_message(test, errors) &&
      strcmp(output, test->output ? test->output : "") == 0 && !left_a_file)
    return true;
  printf("FAIL %s: wait status %#x%s\n%s%s", test->name, (unsigned)outcome,
         left_a_file ? ", left a file" : "", output, errors);
  return false;
}

static bool passes(const test_case *test, char *program) {
  for (int i = 1; i < test->repeats; i++)
    if (!passes_once(test, program)) return false;
  return passes_once(test, program);
}

// HARNESS_SKIP has a space before and after each name.
static bool is_asked_to_skip(const test_case *test) {
  char word[256];
  const char *names = getenv("HARNESS_SKIP");
  snprintf(word, sizeof word, " %s ", test->name);
  return names && strstr(names, word);
}

static const char *reason_to_skip(const test_case *test) {
  if (is_sanitized && test->skips_sanitizer) return "it runs in the build without sanitizers";
  if (test->skips_isolated && getenv("LIGHTER_ISOLATED")) return "it runs on a device in process";
  return is_asked_to_skip(test) ? "the emulator cannot run it" : NULL;
}

int main(int argc, char **argv) {
  int passed = 0, failed = 0, skipped = 0;
  if (argc > 1 && strcmp(argv[1], "--list") == 0) {
    for (const test_case *test = first; test; test = test->next) puts(test->name);
    return 0;
  }
  for (const test_case *test = first; test; test = test->next) {
    if (*harness_case()) {
      if (strcmp(harness_case(), test->name) != 0) continue;
      test->run();
      return 0;
    }
    if (argc > 1 && strcmp(argv[1], test->name) != 0) continue;
    fflush(stdout);
    const char *reason = reason_to_skip(test);
    if (reason) printf("skipped: %s: %s\n", test->name, reason);
    ++*(reason ? &skipped : passes(test, argv[0]) ? &passed : &failed);
  }
  printf("%d passed, %d failed, %d skipped\n", passed, failed, skipped);
  return failed || !passed;
}
