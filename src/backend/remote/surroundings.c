#include "backend/remote/surroundings.h"

#include "image/shared_object.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum { FOLDER = 1, ENVIRONMENT = 2 };

static const struct {
  const char *name;
  unsigned uses;
  bool comes_with_fortran; // whether or not a kernel uses it
} imports[] = {
    {"open", FOLDER, true},
    {"stat", FOLDER, true},
    {"access", FOLDER, true},
    {"unlink", FOLDER, true},
    {"getenv", ENVIRONMENT, true},
    {"secure_getenv", ENVIRONMENT, false},
    {"system", FOLDER | ENVIRONMENT, false},
    {"popen", FOLDER | ENVIRONMENT, false},
    {"fopen", FOLDER, false},
    {"freopen", FOLDER, false},
    {"__open_2", FOLDER, false},
    {"openat", FOLDER, false},
    {"creat", FOLDER, false},
    {"lstat", FOLDER, false},
    {"remove", FOLDER, false},
    {"rename", FOLDER, false},
    {"mkdir", FOLDER, false},
    {"opendir", FOLDER, false},
    {"getcwd", FOLDER, false},
    {"realpath", FOLDER, false},
};

typedef struct {
  bool has_fortran;
  unsigned uses;
} survey;

static void note_import(const lt_import *import, void *argument) {
  survey *found = argument;
  const char *name = import->name;
  if (strstr(name, "filebuf") || strstr(name, "fstream") || strstr(name, "filesystem"))
    found->uses |= FOLDER;
  for (size_t i = 0; i < LT_COUNT_OF(imports); i++) {
    size_t length = strlen(imports[i].name);
    if (strncmp(name, imports[i].name, length) == 0 &&
        (!name[length] || strcmp(name + length, "64") == 0) &&
        !(found->has_fortran && imports[i].comes_with_fortran))
      found->uses |= imports[i].uses;
  }
}

static bool mentions(lt_bytes names, const char *name) {
  return names.size && memmem(names.at, names.size, name, strlen(name));
}

void lt_surroundings_note_image(lt_remote_device *device, const lt_image *copy) {
  if (lt_machine_is_gpu(device->machine)) {
    // With that, the worker opens files for its kernels.
    if (mentions(copy->bytes, "__llvm_rpc_client")) device->followed |= FOLDER;
    return;
  }
  const lt_elf *image = &copy->elf;
  lt_bytes names = lt_elf_bytes_of(image, ".dynstr");
  survey found = {mentions(names, "_ZN7Fortran7runtime"), 0};
  if (mentions(names, "_FortranAioBeginOpen")) found.uses |= FOLDER;
  if (mentions(names, "_FortranAGetEnv")) found.uses |= FOLDER | ENVIRONMENT;
  lt_shared_object object;
  lt_status damage = lt_shared_object_open(image, &object);
  if (!damage) lt_shared_object_imports(&object, note_import, &found);
  lt_status_free(damage); // the worker finds it too
  // Another rank goes by its own variables.
  device->followed |= device->rank ? found.uses & FOLDER : found.uses;
}

static uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
  return hash ^ hash >> 32;
}

static void send_folder(lt_call *call, bool is_used, uint64_t *sent) {
  char path[PATH_MAX];
  uint64_t hash = 1 + is_used;
  if (!getcwd(path, sizeof path)) {
    if (errno == ENOMEM) {
      call->failure = lt_out_of_memory();
      return;
    }
    *path = '\0'; // it has been removed or is too deep, so no worker can enter it
  }
  for (const char *at = path; *at; at++) hash = mix(hash, (unsigned char)*at);
  if (hash == *sent) return;
  lt_call_add(call, LT_COMMAND(FOLDER, is_used, 0), path, strlen(path) + 1);
  lt_call_flush(call);
  if (!call->failure) *sent = hash;
}

// setenv never changes a string, so their addresses tell.
static void send_environment(lt_call *call, uint64_t *sent) {
  uint64_t hash = 1;
  for (char **variable = environ; variable && *variable; variable++)
    hash = mix(hash, (uintptr_t)*variable);
  if (hash == *sent) return;
  LT_VECTOR(char) all = {0};
  for (char **variable = environ; !call->failure; variable++) {
    const char *text = variable && *variable ? *variable : "";
    size_t size = strlen(text) + 1;
    if (!LT_VECTOR_RESERVE(all, size)) call->failure = lt_out_of_memory();
    else memcpy(all.at + all.count, text, size);
    all.count += size;
    if (!variable || !*variable) break;
  }
  if (!call->failure) lt_call_add(call, LT_COMMAND(ENVIRONMENT, 0, 0), all.at, all.count);
  lt_call_flush(call);
  if (!call->failure) *sent = hash;
  LT_VECTOR_FREE(all);
}

// Other launches wait until a change has arrived.
void lt_surroundings_send(lt_call *call, bool is_start) {
  lt_remote_device *device = call->device;
  lt_call_take_channel(call); // before the lock, since those who wait for that may have them all
  if (call->failure) return;
  lt_mutex_lock(&device->surroundings_lock);
  bool uses_folder = device->followed & FOLDER;
  if (uses_folder || (is_start && device->rank))
    send_folder(call, uses_folder, &device->folder_hash);
  if (device->followed & ENVIRONMENT) send_environment(call, &device->environment_hash);
  lt_mutex_unlock(&device->surroundings_lock);
}
