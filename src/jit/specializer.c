// A watched kernel has a copy of its runtime's table with another `launch`, so no other kernel pays
// for this. A variant goes through these states, and never back:
//
//   COMPILING  a thread of its own compiles and loads it; one at a time in the process
//   ON_TRIAL   launches with its values take turns between it and the image's kernel
//   KEPT or DROPPED
//
// A launch never waits. The kernel's `is_busy` guards its heat, its trials and the adding of
// variants, and a launch that finds it taken only goes unmeasured. Variants stay loaded for as long
// as the image does.
#include "jit/specializer.h"

#include "backend/cpu/cpu.h"
#include "backend/cpu/device.h"
#include "base/backoff.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/settings.h"
#include "base/thread.h"
#include "image/symbols.h"
#include "jit/heat.h"
#include "jit/recipe.h"

#include <inttypes.h>
#include <stdio.h>

enum {
  BRIEF_NS = 20000,    // beside a launch that is shorter, reading the clock counts
  BRIEF_SAMPLING = 61, // a prime, so as not to keep in step with the program's loop
  LEAST_TRIALS = 3,
  MOST_TRIALS = 15,
  TRIAL_NS = 200000000,
  LEAST_GAIN_PERCENT = 5,
  MOST_HINTS = 8,
  PATIENCE_MS = 1000,
};

typedef enum { COMPILING, ON_TRIAL, KEPT, DROPPED } variant_state;

typedef struct variant {
  struct variant *next;
  struct watched *original;
  lt_values values;
  _Atomic variant_state state;
  lt_backend_image *image;
  lt_cpu_kernel *kernel;
  bool has_run;
  struct trials {
    size_t count;
    uint64_t ns[MOST_TRIALS];
  } own, rival;
} variant;

typedef struct watched {
  lt_cpu_runtime runtime; // first, so that the kernel leads here
  const lt_cpu_runtime *inner;
  struct watched *next;
  lt_specializer *owner;
  const uint64_t *used_bits;
  size_t parameter_count;
  variant *_Atomic variants; // the latest first
  size_t variant_count;
  atomic_bool is_busy, is_brief, is_settled;
  lt_heat *heat;  // from the first launch on
  lt_bytes hints; // the lt_values that were hot in earlier runs
  char name[];
} watched;

struct lt_specializer {
  atomic_int users; // the runtime, and a thread that compiles
  atomic_uint variant_count;
  lt_jit_recipe *recipe;
  lt_backend_device *device;
  lt_backend_image *image; // not for that thread, which may outlast it
  watched *kernels;
  size_t shared_count;
  uintptr_t shared[];
};

// The process as a whole. Neither a fork nor the exit may find the loader in the middle of a
// variant.
static atomic_bool is_compiling, is_loading;
static atomic_bool is_overdue; // an earlier run wanted that variant too
static atomic_int loader_holds;

static void hold_loader(void) {
  loader_holds++;
  for (lt_backoff backoff = {0}; is_loading && !lt_backoff_exceeds(&backoff, PATIENCE_MS);)
    lt_backoff_wait(&backoff);
}

static void release_loader(void) { loader_holds--; }

static void continue_in_child(void) {
  is_compiling = is_loading = false;
  loader_holds = 0;
}

// A short program would otherwise start the same compilation in every run, and never gain from it.
static void prepare_exit(void) {
  for (lt_backoff backoff = {0};
       is_compiling && is_overdue && !lt_backoff_exceeds(&backoff, PATIENCE_MS);)
    lt_backoff_wait(&backoff);
  hold_loader();
}

static void watch_process(void) {
  pthread_atfork(hold_loader, release_loader, continue_in_child);
  atexit(prepare_exit);
}

static bool enter_loader(void) {
  for (int waited = 0; waited < PATIENCE_MS; waited++) {
    is_loading = true;
    if (!loader_holds) return true;
    is_loading = false;
    lt_sleep_ns(1000000);
  }
  return false;
}

static void release(lt_specializer *specializer) {
  if (--specializer->users) return;
  for (watched *kernel; (kernel = specializer->kernels); free(kernel)) {
    specializer->kernels = kernel->next;
    for (variant *one; (one = kernel->variants); free(one)) {
      kernel->variants = one->next;
      if (one->image) lt_cpu_backend.unload_image(one->image);
    }
    free(kernel->heat);
    free((void *)kernel->hints.at);
  }
  lt_recipe_release(specializer->recipe);
  free(specializer);
}

// The image's variables become absolute symbols of the variant, which the loader binds as any.
static lt_status share_variables(const lt_specializer *specializer, const lt_image *image) {
  lt_symbol_table table;
  LT_TRY(lt_symbols_of_section(&image->elf, SHT_DYNSYM, &table));
  for (size_t i = 0; i < lt_symbols_count(&table); i++) {
    lt_elf_symbol symbol;
    LT_TRY(lt_symbols_read(&table, i, &symbol));
    if (strncmp(symbol.name, LT_JIT_SHARED ".", sizeof LT_JIT_SHARED) != 0) continue;
    size_t index = strtoul(symbol.name + sizeof LT_JIT_SHARED, NULL, 10);
    if (index >= specializer->shared_count) return lt_fail("the image lacks %s", symbol.name);
    Elf64_Sym *entry = (Elf64_Sym *)table.symbols.at + i;
    entry->st_info = ELF64_ST_INFO(STB_LOCAL, STT_OBJECT);
    entry->st_shndx = SHN_ABS;
    entry->st_value = specializer->shared[index];
  }
  return LT_OK;
}

// It has no constructors, and so is never started.
static lt_status load(variant *one, lt_bytes native) {
  const lt_specializer *specializer = one->original->owner;
  lt_image image;
  void *facts = NULL, *kernel = NULL;
  LT_TRY(lt_image_open(native, native, &image));
  LT_TRY(share_variables(specializer, &image));
  LT_TRY(lt_cpu_backend.check_image(&image, &facts));
  lt_status status = lt_cpu_backend.load_image(specializer->device, &image, facts, &one->image);
  free(facts);
  if (!status) status = lt_cpu_backend.find_kernel(one->image, one->original->name, &kernel);
  one->kernel = kernel;
  return status || kernel ? status : lt_fail("it lacks its kernel");
}

typedef struct {
  char text[LT_JIT_MOST_PARAMETERS * 24 + 1];
} values_text;

static values_text print_values(const lt_values *values) {
  values_text printed = {""};
  size_t length = 0;
  LT_FOR_EACH_BIT(i, values->fixed)
  length += (size_t)snprintf(printed.text + length, sizeof printed.text - length,
                             "%s%" PRIu64 "=%" PRIu64, length ? "," : "", i, values->values[i]);
  return printed;
}

static lt_cache_key key_of_hints(const watched *kernel) {
  return lt_cache_key_with(kernel->owner->recipe->key, kernel->name, strlen(kernel->name) + 1);
}

// Before the compiler starts, so that a run which is too short for it still helps the next.
static void leave_hint(const variant *one) {
  const char *cache = one->original->owner->recipe->cache;
  lt_bytes earlier = lt_cache_read(cache, key_of_hints(one->original));
  lt_values hints[MOST_HINTS + 1] = {one->values};
  size_t count = 1;
  for (size_t at = 0;
       count < MOST_HINTS && lt_bytes_read(earlier, at, &hints[count], sizeof *hints);
       at += sizeof *hints)
    count += memcmp(&hints[count], hints, sizeof *hints) != 0;
  if (count * sizeof *hints != earlier.size || memcmp(hints, earlier.at, earlier.size) != 0)
    lt_cache_write(cache, key_of_hints(one->original),
                   (lt_bytes){(const unsigned char *)hints, count * sizeof *hints});
  free((void *)earlier.at);
}

static void *build(void *argument) {
  variant *one = argument;
  const watched *kernel = one->original;
  lt_bytes native = {0};
  leave_hint(one);
  lt_status status = lt_recipe_make_variant(kernel->owner->recipe, kernel->name,
                                            print_values(&one->values).text, &native);
  bool may_load = enter_loader();
  if (!status && may_load) status = load(one, native);
  free((void *)native.at);
  if (status) LT_JIT_SAY("cannot specialize %s: %s", kernel->name, lt_status_text(status));
  lt_status_free(status);
  one->state = one->kernel ? ON_TRIAL : DROPPED;
  if (may_load) release(kernel->owner);
  is_loading = false;
  is_compiling = false;
  return NULL;
}

static void start_variant(watched *kernel, const lt_values *values, bool is_hinted) {
  if (kernel->is_settled || is_compiling || atomic_exchange(&is_compiling, true)) return;
  pthread_t thread;
  is_overdue = is_hinted;
  variant *one = calloc(1, sizeof *one);
  if (one) {
    *one = (variant){.next = kernel->variants, .original = kernel, .values = *values};
    kernel->variants = one;
    kernel->owner->users++;
    kernel->owner->variant_count++;
    if (++kernel->variant_count == lt_setting_value(LT_SETTING_JIT_VARIANTS))
      kernel->is_settled = true;
    if (lt_thread_start(&thread, NULL, build, one) == 0) {
      pthread_detach(thread);
      return;
    }
    kernel->owner->users--;
    one->state = DROPPED;
  }
  is_compiling = false;
}

static variant *find_variant(const watched *kernel, lt_arguments arguments) {
  variant *one = kernel->variants;
  while (one && !lt_values_match(&one->values, arguments)) one = one->next;
  return one;
}

static bool take(watched *kernel) {
  return !atomic_exchange_explicit(&kernel->is_busy, true, memory_order_acquire);
}

static void give_back(watched *kernel) {
  atomic_store_explicit(&kernel->is_busy, false, memory_order_release);
}

static lt_status launch_timed(const watched *kernel, const lt_launch *request, uint64_t *spent_ns) {
  uint64_t start = lt_now_ns();
  lt_status status = kernel->inner->launch(request);
  *spent_ns = lt_now_ns() - start;
  return status;
}

static uint64_t scalars_of(const watched *kernel) {
  uint64_t scalars = 0;
  for (size_t i = 0; i < kernel->parameter_count; i++)
    scalars |= (uint64_t)(kernel->used_bits[i] != 0) << i;
  return scalars;
}

static bool follow_hint(watched *kernel, lt_arguments arguments) {
  lt_values hint;
  for (size_t at = 0; lt_bytes_read(kernel->hints, at, &hint, sizeof hint); at += sizeof hint) {
    if ((hint.fixed & ~scalars_of(kernel)) || !lt_values_match(&hint, arguments)) continue;
    start_variant(kernel, &hint, true);
    return true;
  }
  return false;
}

static void note_launch(watched *kernel, lt_arguments arguments, uint64_t spent_ns) {
  const lt_jit_recipe *recipe = kernel->owner->recipe;
  if (!kernel->heat) {
    if (!(kernel->heat = calloc(1, sizeof *kernel->heat))) return;
    kernel->heat->steady = scalars_of(kernel);
    kernel->hints = lt_cache_read(recipe->cache, key_of_hints(kernel));
  }
  if (find_variant(kernel, arguments) || follow_hint(kernel, arguments)) return;
  const struct lt_heat_record *record = lt_heat_add(kernel->heat, arguments, spent_ns);
  if (!record) kernel->is_settled = true;
  else if (lt_heat_is_enough(record, recipe->bitcode.size, kernel->owner->variant_count))
    start_variant(kernel, &record->values, false);
}

static LT_NOINLINE lt_status launch_observed(watched *kernel, const lt_launch *request,
                                             lt_arguments arguments) {
  uint64_t spent_ns = 0;
  bool was_brief = kernel->is_brief;
  LT_TRY(launch_timed(kernel, request, &spent_ns));
  bool is_brief = spent_ns < BRIEF_NS;
  if (is_brief != was_brief) kernel->is_brief = is_brief;
  if (!take(kernel)) return LT_OK;
  note_launch(kernel, arguments, was_brief && is_brief ? spent_ns * BRIEF_SAMPLING : spent_ns);
  give_back(kernel);
  return LT_OK;
}

static int compare_times(const void *one, const void *other) {
  uint64_t left = *(const uint64_t *)one, right = *(const uint64_t *)other;
  return (left > right) - (left < right);
}

static uint64_t median_of(struct trials *trials) {
  qsort(trials->ns, trials->count, sizeof *trials->ns, compare_times);
  return trials->ns[trials->count / 2];
}

static void judge(variant *one) {
  size_t count = one->own.count;
  if (count != one->rival.count || count < LEAST_TRIALS) return;
  uint64_t own = median_of(&one->own), rival = median_of(&one->rival);
  if (count < MOST_TRIALS && count * (own + rival) < TRIAL_NS) return;
  bool is_faster = own * 100 <= rival * (100 - LEAST_GAIN_PERCENT);
  one->state = is_faster ? KEPT : DROPPED;
  LT_JIT_SAY("%s %s for %s: %" PRIu64 " ns against %" PRIu64, is_faster ? "kept" : "dropped",
             one->original->name, print_values(&one->values).text, own, rival);
}

// The variant must divide its work among teams and threads just as the original does.
static void inherit(lt_cpu_kernel *own, const lt_cpu_kernel *original) {
  own->needs = original->needs;
  own->convention = original->convention;
  own->history = original->history;
}

// Two launches of a trial in a row go to the same side, as a program may well alternate between two
// kinds of work.
static LT_NOINLINE lt_status launch_on_trial(variant *one, const lt_launch *request) {
  watched *kernel = one->original;
  if (!take(kernel)) return kernel->inner->launch(request);
  bool counts = one->has_run && one->state == ON_TRIAL;
  bool is_own = !counts || (one->own.count + one->rival.count + 1) % 4 < 2;
  if (!one->has_run) inherit(one->kernel, request->kernel);
  one->has_run = true;
  lt_launch tried = *request;
  if (is_own) tried.kernel = one->kernel;
  struct trials *side = is_own ? &one->own : &one->rival;
  uint64_t spent_ns = 0;
  lt_status status = launch_timed(kernel, &tried, &spent_ns);
  if (counts && !status) {
    side->ns[side->count++] = spent_ns;
    judge(one);
  }
  give_back(kernel);
  return status;
}

static lt_status launch(const lt_launch *request) {
  static LT_THREAD_LOCAL unsigned brief_launches;
  watched *kernel = (watched *)((const lt_cpu_kernel *)request->kernel)->runtime;
  // The kernel may have one more, for its environment, which is a pointer and comes first.
  size_t extra = kernel->parameter_count - request->parameter_count;
  if (extra > 1 || (extra && kernel->used_bits[0])) return kernel->inner->launch(request);
  lt_arguments arguments = {request->parameters - extra, kernel->used_bits};
  variant *one = find_variant(kernel, arguments);
  variant_state state = one ? one->state : DROPPED;
  if (state == KEPT) {
    lt_launch special = *request;
    special.kernel = one->kernel;
    return kernel->inner->launch(&special);
  }
  if (state == ON_TRIAL) return launch_on_trial(one, request);
  if (one || kernel->is_settled || (kernel->is_brief && ++brief_launches % BRIEF_SAMPLING))
    return kernel->inner->launch(request);
  return launch_observed(kernel, request, arguments);
}

static const void *find_array(lt_backend_image *image, const char *name) {
  uintptr_t address = 0;
  lt_status_free(lt_cpu_backend.find_global(image, name, sizeof(uint64_t), &address));
  return (const void *)address;
}

lt_specializer *lt_specializer_open(lt_jit_recipe *recipe, lt_backend_device *device,
                                    lt_backend_image *image) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  const uintptr_t *shared = find_array(image, LT_JIT_SHARED);
  size_t count = 0;
  while (shared && shared[count]) count++;
  lt_specializer *specializer =
      shared ? malloc(sizeof *specializer + count * sizeof *shared) : NULL;
  if (!specializer) return NULL;
  pthread_once(&once, watch_process);
  recipe->users++;
  *specializer = (lt_specializer){
      .users = 1, .recipe = recipe, .device = device, .image = image, .shared_count = count};
  memcpy(specializer->shared, shared, count * sizeof *shared);
  return specializer;
}

void lt_specializer_watch(lt_specializer *specializer, const char *name, void *found) {
  lt_cpu_kernel *original = found;
  size_t size = strlen(name) + 1;
  char symbol[size + strlen(LT_JIT_SCALARS_SUFFIX)];
  snprintf(symbol, sizeof symbol, "%s" LT_JIT_SCALARS_SUFFIX, name);
  const uint64_t *scalars = find_array(specializer->image, symbol);
  watched *kernel = scalars ? malloc(sizeof *kernel + size) : NULL;
  if (!kernel) return;
  *kernel = (watched){.runtime = *original->runtime,
                      .inner = original->runtime,
                      .next = specializer->kernels,
                      .owner = specializer,
                      .used_bits = scalars + 1,
                      .parameter_count = scalars[0]};
  memcpy(kernel->name, name, size);
  kernel->runtime.launch = launch;
  original->runtime = &kernel->runtime;
  specializer->kernels = kernel;
}

void lt_specializer_close(lt_specializer *specializer) { release(specializer); }
