#include "symbolizer.h"

#include "base/parse.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// The tools in the order of choice: llvm-symbolizer, its numbered names from the newest, addr2line.
enum { NEWEST_LLVM = 40, OLDEST_LLVM = 11, ADDR2LINE = NEWEST_LLVM - OLDEST_LLVM + 2, TOOL_COUNT };

enum { PATIENCE_SECONDS = 60, LONGEST_LINE = 64 * 1024, MOST_LINES = 4096 };

// Neither tool marks the end of an answer, but both repeat the address of the next question.
#define END_MARK "0xffffffffffffffff\n"

lt_status lt_symbolizer_open(lt_symbolizer *symbolizer) {
  size_t count = 0, kept = 0;
  while (environ[count]) count++;
  char **environment = (char **)calloc(count + 1, sizeof *environment);
  if (!environment) return lt_out_of_memory();
  // The first would send the tools to the network, and the second can change their output.
  for (size_t i = 0; i < count; i++)
    if (strstr(environ[i], "DEBUGINFOD_URLS=") != environ[i] &&
        strstr(environ[i], "LLVM_SYMBOLIZER_OPTS=") != environ[i])
      environment[kept++] = environ[i];
  *symbolizer = (lt_symbolizer){.environment = environment};
  return LT_OK;
}

// Returns an error number.
static int spawn(const lt_symbolizer *symbolizer, lt_code_object *object, int channel) {
  char name[32] = "llvm-symbolizer";
  if (object->tool)
    snprintf(name, sizeof name, "llvm-symbolizer-%u", NEWEST_LLVM + 1 - object->tool);
  char *path = object->path ? (char *)object->path : object->copy.path;
  char *llvm[] = {name, "-a", "-f", "-i", "-e", path, "--output-style=GNU", "--no-demangle", NULL};
  char *gnu[] = {"addr2line", "-a", "-f", "-i", "-e", path, NULL};
  char **command = object->tool == ADDR2LINE ? gnu : llvm;
  posix_spawn_file_actions_t actions;
  int error = posix_spawn_file_actions_init(&actions);
  if (error) return error;
  error = posix_spawn_file_actions_adddup2(&actions, channel, STDIN_FILENO);
  if (!error) error = posix_spawn_file_actions_adddup2(&actions, channel, STDOUT_FILENO);
  if (!error)
    error = posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  if (!error)
    error =
        posix_spawnp(&object->process, *command, &actions, NULL, command, symbolizer->environment);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

static void stop(lt_code_object *object) {
  if (object->answers) fclose(object->answers);
  if (*object->copy.path) close(object->copy.descriptor);
  if (object->process > 0 && kill(object->process, SIGKILL) == 0) waitpid(object->process, NULL, 0);
  *object = (lt_code_object){.path = object->path, .image = object->image, .tool = object->tool};
}

// Gives the object its end of a socket, and returns the tool's end or -1.
static int open_channel(lt_code_object *object) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return -1;
  int own = lt_file_move_off_standard(ends[0]);
  struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
  if (own >= 0) {
    setsockopt(own, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    if (!(object->answers = fdopen(own, "r"))) close(own);
  }
  if (object->answers) return lt_file_move_off_standard(ends[1]);
  close(ends[1]);
  return -1;
}

static bool spawn_first_tool(lt_symbolizer *symbolizer, lt_code_object *object, int channel) {
  for (; object->tool < TOOL_COUNT; object->tool++) {
    uint64_t bit = (uint64_t)1 << object->tool;
    if (symbolizer->useless_tools & bit) continue;
    if (spawn(symbolizer, object, channel) == 0) return true;
    symbolizer->useless_tools |= bit;
  }
  return false;
}

static bool start(lt_symbolizer *symbolizer, lt_code_object *object) {
  if (object->tool == TOOL_COUNT) return false;
  // A test suite has any number of programs, and each process holds its object's tables.
  lt_code_object **slot =
      &symbolizer->running[symbolizer->starts++ % LT_COUNT_OF(symbolizer->running)];
  if (*slot) stop(*slot);
  *slot = object;
  lt_status status =
      object->path ? LT_OK : lt_file_make_unnamed("lighter-image", object->image, &object->copy);
  int channel = status ? -1 : open_channel(object);
  lt_status_free(status);
  bool has_started = channel >= 0 && spawn_first_tool(symbolizer, object, channel);
  if (channel >= 0) close(channel);
  if (!has_started) {
    stop(object);
    object->tool = TOOL_COUNT;
  }
  symbolizer->has_started_any |= has_started;
  return has_started;
}

// Leaves the lines between the repeated address and the end mark in the chain's text.
static bool read_answer(FILE *answers, lt_inline_chain *chain) {
  bool has_begun = false;
  chain->text.count = 0;
  for (size_t i = 0; i < MOST_LINES && LT_VECTOR_RESERVE(chain->text, LONGEST_LINE); i++) {
    char *line = chain->text.at + chain->text.count;
    if (!fgets(line, LONGEST_LINE, answers)) return false;
    if (has_begun && strcmp(line, END_MARK) == 0) return true;
    if (has_begun) chain->text.count += strlen(line);
    else has_begun = strncmp(line, "0x", 2) == 0;
  }
  return false;
}

// Each frame is a line with its function, and one with "FILE:LINE" and perhaps a discriminator.
static void parse_answer(lt_inline_chain *chain) {
  char *rest = chain->text.at;
  rest[chain->text.count] = '\0';
  while (LT_VECTOR_RESERVE(chain->frames, 1)) {
    char *function = strsep(&rest, "\n"), *file = strsep(&rest, "\n");
    char *colon = file ? strrchr(file, ':') : NULL;
    if (!colon) return;
    *colon = '\0';
    lt_inline_frame frame = {function, strcmp(file, "??") == 0 ? "" : file, 0};
    lt_parse_leading_count(colon + 1, &frame.line);
    LT_VECTOR_NEXT(chain->frames) = frame;
  }
}

static bool send_question(FILE *channel, uint64_t address) {
  char question[64];
  snprintf(question, sizeof question, "0x%" PRIx64 "\n" END_MARK, address);
  return send(fileno(channel), question, strlen(question), MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

void lt_symbolizer_ask(lt_symbolizer *symbolizer, lt_code_object *object, uint64_t address,
                       lt_inline_chain *chain) {
  chain->frames.count = 0;
  while (object->answers || start(symbolizer, object)) {
    time_t asked = time(NULL);
    if (send_question(object->answers, address) && read_answer(object->answers, chain)) {
      parse_answer(chain);
      return;
    }
    // One that crashes may do better on another object, but one that hangs costs too much.
    if (time(NULL) - asked > PATIENCE_SECONDS / 2)
      symbolizer->useless_tools |= (uint64_t)1 << object->tool;
    stop(object);
    object->tool++;
  }
  symbolizer->has_given_up = true;
}

const char *lt_symbolizer_trouble(const lt_symbolizer *symbolizer) {
  if (!symbolizer->has_given_up) return NULL;
  return symbolizer->has_started_any
             ? "no symbolizer could read some of the code, so lines may be those of constructs"
             : "install llvm-symbolizer or addr2line to get the faulting lines; without one, "
               "lines are those of constructs";
}

void lt_symbolizer_close(lt_symbolizer *symbolizer) {
  for (size_t i = 0; i < LT_COUNT_OF(symbolizer->running); i++)
    if (symbolizer->running[i]) stop(symbolizer->running[i]);
  free((void *)symbolizer->environment);
  *symbolizer = (lt_symbolizer){0};
}

void lt_inline_chain_free(lt_inline_chain *chain) {
  LT_VECTOR_FREE(chain->frames);
  LT_VECTOR_FREE(chain->text);
}
