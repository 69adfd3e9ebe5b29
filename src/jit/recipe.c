#include "jit/recipe.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/module.h"
#include "base/object.h"
#include "base/settings.h"
#include "base/thread.h"
#include "jit/installed.h"
#include "jit/process.h"
#include "jit/protocol.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

// The compiler's descriptors.
enum { MESSAGES = 2, BITCODE = 3, IMAGE = 4 };

static bool add(lt_words *words, const char *word) { return lt_words_take(words, strdup(word)); }

static bool add_joined(lt_words *words, const char *name, const char *value) {
  char *word;
  return !value || (asprintf(&word, "%s=%s", name, value) >= 0 && lt_words_take(words, word));
}

static void note_text(lt_cache_key *key, const char *text) {
  *key = lt_cache_key_with(*key, text, strlen(text));
}

// Reading LLVM would take longer than compiling. The nodes of a cluster agree on this much.
static void note_file(lt_cache_key *key, const char *path) {
  struct stat facts = {0};
  stat(path, &facts);
  int64_t identity[] = {facts.st_size, facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec};
  note_text(key, path);
  *key = lt_cache_key_with(*key, identity, sizeof identity);
}

// The image is linked to the very files that the program has, for their symbols' versions.
static bool add_library(lt_jit_recipe *recipe, const char *name) {
  char path[PATH_MAX];
  struct link_map *loaded = NULL;
  void *handle = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
  if (!handle) return dlerror(), true;
  bool is_found = dlinfo(handle, RTLD_DI_LINKMAP, (void *)&loaded) == 0 &&
                  lt_object_path_of(loaded->l_ld, path);
  dlclose(handle);
  if (is_found) note_file(&recipe->key, path);
  return !is_found || add(&recipe->libraries, path);
}

static const char *file_named_by(const char *variable) {
  return secure_getenv(variable) ? lt_environment(variable) : NULL;
}

// With any of LLVM's variables that name a file, each run compiles, and exactly once.
static bool add_options(lt_jit_recipe *recipe, const lt_jit_request *request) {
  const char *object = file_named_by("LIBOMPTARGET_JIT_REPLACEMENT_OBJECT"),
             *input = object ? object : file_named_by("LIBOMPTARGET_JIT_REPLACEMENT_MODULE"),
             *before = file_named_by("LIBOMPTARGET_JIT_PRE_OPT_IR_MODULE"),
             *after = file_named_by("LIBOMPTARGET_JIT_POST_OPT_IR_MODULE");
  uint64_t level = lt_setting_value(LT_SETTING_JIT_LEVEL);
  bool names_files = input || before || after, skips = lt_setting_value(LT_SETTING_JIT_SKIP);
  bool specializes = request->may_specialize && lt_setting_value(LT_SETTING_JIT_VARIANTS) &&
                     level && !skips && !names_files;
  lt_words *command = &recipe->command;
  if (!names_files) recipe->cache = lt_cache_folder();
  if (input && !(recipe->input = strdup(input))) return false;
  return add_joined(command, "--target", lt_target_name(request->target).text) &&
         add_joined(command, "--level", (char[]){(char)('0' + level), '\0'}) &&
         add_joined(command, "--before", before) && add_joined(command, "--after", after) &&
         (!request->processor || add(command, "--tune")) &&
         (!skips || add(command, "--skip-opt")) && (!object || add(command, "--object")) &&
         (!specializes || add(command, "--scalars")) &&
         (!specializes || !lt_setting_value(LT_SETTING_JIT_INEXACT) || add(command, "--inexact"));
}

// One that was built from source, or comes from conda, lies beside its libomp.
static lt_status find_llvm(lt_bytes bitcode, char path[PATH_MAX]) {
  char folder[PATH_MAX];
  void *routine = lt_module_look_up("__kmpc_fork_call");
  char *slash = routine && lt_object_path_of(routine, folder) ? strrchr(folder, '/') : NULL;
  if (slash) *slash = '\0';
  return lt_llvm_find(bitcode, slash ? folder : NULL, path);
}

static lt_status fill(lt_jit_recipe *recipe, const lt_jit_request *request, bool *lacks_llvm) {
  char compiler[PATH_MAX], library[PATH_MAX];
  lt_status status = find_llvm(recipe->bitcode, library);
  *lacks_llvm = status != LT_OK;
  if (status) return status;
  lt_object_path_beside_lighter(LIGHTER_COMPILER_FILE, compiler);
  // Nothing else is passed on, least of all what the loader is to preload.
  if (!add(&recipe->command, compiler) || !add_joined(&recipe->command, "--llvm", library) ||
      !add_options(recipe, request) ||
      !add_joined(&recipe->environment, "PATH", secure_getenv("PATH")) ||
      !add_joined(&recipe->environment, "LD_LIBRARY_PATH", secure_getenv("LD_LIBRARY_PATH")))
    return lt_out_of_memory();
  recipe->key = lt_cache_key_with(recipe->key, recipe->bitcode.at, recipe->bitcode.size);
  note_file(&recipe->key, compiler);
  note_file(&recipe->key, library);
  note_text(&recipe->key, request->processor ? request->processor : "");
  LT_FOR_EACH(char *, word, recipe->command) note_text(&recipe->key, *word);
  LT_FOR_EACH(char *, name, request->needs)
    if (!add_library(recipe, *name)) return lt_out_of_memory();
  return LT_OK;
}

static void destroy(lt_jit_recipe *recipe) {
  free((void *)recipe->bitcode.at);
  lt_words_free(&recipe->command);
  lt_words_free(&recipe->libraries);
  lt_words_free(&recipe->environment);
  free(recipe->input);
  free(recipe->cache);
  free(recipe);
}

lt_status lt_recipe_create(lt_jit_request *request, lt_jit_recipe **made, bool *lacks_llvm) {
  lt_jit_recipe *recipe = malloc(sizeof *recipe);
  if (recipe)
    *recipe = (lt_jit_recipe){.users = 1, .bitcode = request->bitcode, .target = request->target};
  else free((void *)request->bitcode.at);
  lt_status status = recipe ? fill(recipe, request, lacks_llvm) : lt_out_of_memory();
  lt_words_free(&request->needs);
  if (!status) *made = recipe;
  else if (recipe) destroy(recipe);
  return status;
}

void lt_recipe_release(lt_jit_recipe *recipe) {
  if (--recipe->users == 0) destroy(recipe);
}

typedef struct {
  const lt_jit_recipe *recipe;
  const char *kernel, *values; // null for the image itself
  lt_cache_key key;
  lt_bytes native;
  lt_status status;
  bool lacks_llvm;
} job;

static lt_status run_compiler(job *work, const int files[LT_PROCESS_FILES]) {
  const lt_jit_recipe *recipe = work->recipe;
  const char *command[recipe->command.count + recipe->libraries.count + 8], **next = command;
  char *environment[recipe->environment.count + 1];
  LT_FOR_EACH(char *, word, recipe->command) *next++ = *word;
  const char *const variant[] = {"--kernel", work->kernel, "--values", work->values};
  for (size_t i = 0; work->kernel && i < LT_COUNT_OF(variant); i++) *next++ = variant[i];
  *next++ = "--";
  *next++ = recipe->input ? recipe->input : "/proc/self/fd/3";
  *next++ = "/proc/self/fd/4";
  LT_FOR_EACH(char *, word, recipe->libraries) *next++ = *word;
  *next = NULL;
  for (size_t i = 0; i < LT_COUNT_OF(environment); i++)
    environment[i] = i < recipe->environment.count ? recipe->environment.at[i] : NULL;
  int outcome = 0;
  LT_TRY(lt_process_run((char **)command, environment, files, &outcome));
  work->lacks_llvm = outcome == LT_JIT_LACKS_LLVM;
  if (outcome) return lt_process_explain(files[MESSAGES], outcome);
  work->native = lt_file_read(files[IMAGE], 0);
  return work->native.at ? LT_OK : lt_out_of_memory();
}

static lt_status compile(job *work) {
  int files[LT_PROCESS_FILES];
  bool is_ready = true;
  for (int i = MESSAGES; i < LT_PROCESS_FILES; i++)
    is_ready &= (files[i] = lt_process_file("lighter-jit")) >= 0;
  files[STDIN_FILENO] = files[STDOUT_FILENO] = files[MESSAGES];
  lt_status status = is_ready && lt_file_write(files[BITCODE], work->recipe->bitcode)
                         ? run_compiler(work, files)
                         : lt_fail("cannot create a file in memory: %s", strerror(errno));
  for (int i = MESSAGES; i < LT_PROCESS_FILES; i++)
    if (files[i] >= 0) close(files[i]);
  return status;
}

static const char *subject_of(const job *work) { return work->kernel ? work->kernel : "an image"; }

static bool find_in_cache(job *work) {
  work->native = lt_cache_read(work->recipe->cache, work->key);
  if (work->native.at)
    LT_JIT_SAY("found %s for %s in the cache", subject_of(work),
               work->kernel ? work->values : lt_target_name(work->recipe->target).text);
  return work->native.at != NULL;
}

static void *make(void *argument) {
  job *work = argument;
  const lt_jit_recipe *recipe = work->recipe;
  int claim = lt_cache_claim(recipe->cache, work->key);
  uint64_t start = lt_now_ns();
  if (!find_in_cache(work) && !(work->status = compile(work))) {
    lt_cache_write(recipe->cache, work->key, work->native);
    LT_JIT_SAY("compiled %s for %s in %" PRIu64 " ms", subject_of(work),
               work->kernel ? work->values : lt_target_name(recipe->target).text,
               (lt_now_ns() - start) / 1000000);
  }
  lt_cache_release(recipe->cache, work->key, claim);
  return NULL;
}

// On a thread of its own, so that the program's goes on taking signals, and gets none from this.
lt_status lt_recipe_make_image(const lt_jit_recipe *recipe, lt_bytes *native, bool *lacks_llvm) {
  job work = {.recipe = recipe, .key = recipe->key};
  pthread_t thread;
  if (!find_in_cache(&work)) {
    int error = lt_thread_start(&thread, NULL, make, &work);
    if (error) return lt_fail("cannot start a thread for the compiler: %s", strerror(error));
    pthread_join(thread, NULL);
  }
  *lacks_llvm = work.lacks_llvm;
  if (!work.status) *native = work.native;
  return work.status;
}

lt_status lt_recipe_make_variant(const lt_jit_recipe *recipe, const char *kernel,
                                 const char *values, lt_bytes *native) {
  job work = {.recipe = recipe, .kernel = kernel, .values = values, .key = recipe->key};
  note_text(&work.key, kernel);
  note_text(&work.key, values);
  if (!find_in_cache(&work)) make(&work);
  if (!work.status) *native = work.native;
  return work.status;
}
