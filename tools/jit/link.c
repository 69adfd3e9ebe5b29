#include "link.h"

#include "base/object.h"
#include "flang.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

// What a C compiler's start files and libc's static part add to a shared object, so that what it
// registers to run at exit runs when it is unloaded. No such compiler need be installed.
static const char start_file[] =
    "@__dso_handle = hidden global ptr @__dso_handle\n"
    "@finish_entry = internal global ptr @finish, section \".fini_array\", align 8\n"
    "declare void @__cxa_finalize(ptr)\n"
    "declare i32 @__cxa_atexit(ptr, ptr, ptr)\n"
    "define internal void @finish() {\n"
    "  call void @__cxa_finalize(ptr @__dso_handle)\n"
    "  ret void\n"
    "}\n"
    "define weak hidden i32 @atexit(ptr %routine) {\n"
    "  %result = call i32 @__cxa_atexit(ptr %routine, ptr null, ptr @__dso_handle)\n"
    "  ret i32 %result\n"
    "}\n";

// Through its C API, LLVM may put these lists in .ctors and .dtors, which nothing runs any more.
static void place_routines(const lt_unit *unit, const char *list_name, const char *section) {
  enum { DEFAULT_PRIORITY = 65535 };
  ir_value list = llvm.GetNamedGlobal(unit->module, list_name);
  ir_value entries = list ? llvm.GetInitializer(list) : NULL;
  for (int i = 0; entries && i < llvm.GetNumOperands(entries); i++) {
    ir_value entry = llvm.GetOperand(entries, (unsigned)i);
    if (llvm.GetNumOperands(entry) < 2) continue;
    unsigned long long priority = llvm.ConstIntGetZExtValue(llvm.GetOperand(entry, 0));
    ir_value routine = llvm.GetOperand(entry, 1);
    ir_value cell = llvm.AddGlobal(unit->module, llvm.TypeOf(routine), "");
    char name[48];
    snprintf(name, sizeof name, priority == DEFAULT_PRIORITY ? "%s" : "%s.%05llu", section,
             priority);
    llvm.SetInitializer(cell, routine);
    llvm.SetLinkage(cell, IR_PRIVATE);
    llvm.SetSection(cell, name);
    llvm.SetAlignment(cell, sizeof(void *));
  }
  if (list) llvm.DeleteGlobal(list);
}

typedef struct {
  char path[32];
} scratch;

static lt_status emit(const lt_unit *unit, scratch *object) {
  int file = memfd_create("object", 0);
  if (file < 0) return lt_fail("cannot create a file in memory: %s", strerror(errno));
  snprintf(object->path, sizeof object->path, "/proc/self/fd/%d", file);
  return lt_unit_emit(unit, false, object->path);
}

static lt_status emit_start_file(lt_unit unit, scratch *object) {
  char *message = NULL;
  ir_module image = unit.module;
  ir_buffer text = llvm.CreateMemoryBufferWithMemoryRangeCopy(start_file, strlen(start_file), "");
  if (llvm.ParseIRInContext(unit.context, text, &unit.module, &message))
    return lt_fail("%s", message);
  llvm.SetTarget(unit.module, llvm.GetTarget(image));
  return emit(&unit, object);
}

static const char *find_system_library(const char *name) {
  struct link_map *loaded = NULL;
  void *handle = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
  return handle && dlinfo(handle, RTLD_DI_LINKMAP, (void *)&loaded) == 0 ? loaded->l_name : NULL;
}

// GNU ld comes first, because lld takes longer to start than that to finish.
static lt_status start_linker(const lt_unit *unit, const char **command, size_t output_at,
                              pid_t *linker) {
  char beside[PATH_MAX + 32], debian[64];
  const char *name = basename(unit->library);
  snprintf(beside, sizeof beside, "%.*s../bin/ld.lld", (int)(name - unit->library), unit->library);
  snprintf(debian, sizeof debian, "/usr/lib/llvm-%ld/bin/ld.lld",
           strtol(name + strcspn(name, "0123456789"), NULL, 10));
  const char *const linkers[] = {"/usr/bin/ld", beside, debian, "ld.lld", "ld"};
  for (size_t i = 0; i < LT_COUNT_OF(linkers); i++) {
    if (unit->target.machine == EM_AMDGPU && !strstr(linkers[i], "lld")) continue;
    command[0] = linkers[i];
    // lld would rename a temporary file to any name but this, and the output may be in memory.
    command[output_at] = strstr(linkers[i], "lld") ? "-" : "/proc/self/fd/1";
    if (posix_spawnp(linker, command[0], NULL, NULL, (char **)command, environ) == 0) return LT_OK;
  }
  if (unit->target.machine == EM_AMDGPU) return lt_fail("there is no lld; install the package lld");
  return lt_fail("there is no linker; install the package binutils or lld");
}

static lt_status copy_file(int from, const char *output) {
  int to = open(output, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  ssize_t sent = to < 0 ? -1 : 1;
  for (off_t at = 0; sent > 0;) sent = sendfile(to, from, &at, 1 << 30);
  return sent < 0 ? lt_fail("cannot write %s: %s", output, strerror(errno)) : LT_OK;
}

static lt_status run_linker(const lt_unit *unit, const char *const objects[3],
                            char *const *libraries, const char *output) {
  static const char *const flags[] = {"-shared",       "-Bsymbolic",       "--eh-frame-hdr",
                                      "--build-id",    "--hash-style=gnu", "-zrelro",
                                      "-znoexecstack", "--as-needed",      "-o"};
  // The code generator itself adds calls of these.
  static const char *const system_libraries[] = {"libm.so.6", "libgcc_s.so.1", "libc.so.6"};
  size_t library_count = 0, count = 1;
  while (libraries[library_count]) library_count++;
  const char *command[LT_COUNT_OF(flags) + library_count + LT_COUNT_OF(system_libraries) + 7];
  for (size_t i = 0; i < LT_COUNT_OF(flags); i++) command[count++] = flags[i];
  size_t output_at = count++;
  for (size_t i = 0; i < 3; i++)
    if (objects[i]) command[count++] = objects[i];
  bool is_gpu = lt_machine_is_gpu(unit->target.machine);
  if (is_gpu) command[count++] = "--no-undefined";
  for (size_t i = 0; !is_gpu && i < library_count; i++) command[count++] = libraries[i];
  for (size_t i = 0; !is_gpu && i < LT_COUNT_OF(system_libraries); i++)
    if ((command[count] = find_system_library(system_libraries[i]))) count++;
  command[count] = NULL;
  int outcome = 0, file = open(output, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (file < 0 || dup2(file, STDOUT_FILENO) < 0)
    return lt_fail("cannot write %s: %s", output, strerror(errno));
  pid_t linker = 0;
  LT_TRY(start_linker(unit, command, output_at, &linker));
  if (waitpid(linker, &outcome, 0) != linker || outcome) return lt_fail("%s failed", command[0]);
  return LT_OK;
}

lt_status lt_link_unit(const lt_unit *unit, char *const *libraries, const char *output) {
  scratch start, object;
  const char *fortran;
  if (unit->target.machine == EM_CUDA) return lt_unit_emit(unit, true, output);
  if (unit->target.machine == EM_AMDGPU) {
    LT_TRY(emit(unit, &object));
    return run_linker(unit, (const char *[3]){object.path}, libraries, output);
  }
  LT_TRY(lt_flang_find_runtime(unit, &fortran));
  bool needs_start = fortran || llvm.GetNamedGlobal(unit->module, "__dso_handle") ||
                     llvm.GetNamedFunction(unit->module, "atexit");
  place_routines(unit, "llvm.global_ctors", ".init_array");
  place_routines(unit, "llvm.global_dtors", ".fini_array");
  if (needs_start) LT_TRY(emit_start_file(*unit, &start));
  LT_TRY(emit(unit, &object));
  return run_linker(unit, (const char *[]){needs_start ? start.path : NULL, object.path, fortran},
                    libraries, output);
}

lt_status lt_link_object(const lt_unit *unit, const char *object, char *const *libraries,
                         const char *output) {
  Elf64_Ehdr header = {0};
  int file = open(object, O_RDONLY | O_CLOEXEC);
  if (file < 0 || read(file, &header, sizeof header) < 0)
    return lt_fail("cannot read %s: %s", object, strerror(errno));
  if (header.e_type != ET_REL) return copy_file(file, output);
  return run_linker(unit, (const char *[3]){object}, libraries, output);
}
