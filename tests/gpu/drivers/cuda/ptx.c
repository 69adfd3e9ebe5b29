// The real driver compiles PTX as it loads it. This one has ptxas, from the PATH, do that.
#include "driver.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static CUresult run_ptxas(int source, int output, int sm) {
  char architecture[32], source_path[64], output_path[64];
  snprintf(architecture, sizeof architecture, "-arch=sm_%d", sm);
  snprintf(source_path, sizeof source_path, "/proc/%d/fd/%d", getpid(), source);
  snprintf(output_path, sizeof output_path, "/proc/%d/fd/%d", getpid(), output);
  char *command[] = {"ptxas", architecture, source_path, "-o", output_path, NULL};
  posix_spawn_file_actions_t quiet;
  posix_spawn_file_actions_init(&quiet);
  posix_spawn_file_actions_addclose(&quiet, STDERR_FILENO);
  pid_t child;
  int outcome = -1, error = posix_spawnp(&child, command[0], &quiet, NULL, command, environ);
  posix_spawn_file_actions_destroy(&quiet);
  if (error) return CUDA_ERROR_JIT_COMPILER_NOT_FOUND;
  waitpid(child, &outcome, 0);
  return outcome ? CUDA_ERROR_INVALID_PTX : CUDA_SUCCESS;
}

CUresult assemble_ptx(const char *text, int sm, void **cubin) {
  int source = memfd_create("ptx", MFD_CLOEXEC), output = memfd_create("cubin", MFD_CLOEXEC);
  if (source < 0 || output < 0 || write(source, text, strlen(text)) < 0) abort();
  CUresult result = run_ptxas(source, output, sm);
  if (result == CUDA_SUCCESS) {
    off_t size = lseek(output, 0, SEEK_END);
    *cubin = size > 0 ? malloc((size_t)size) : NULL;
    if (!*cubin || pread(output, *cubin, (size_t)size, 0) != size) abort();
  }
  close(source);
  close(output);
  return result;
}
