#include "jit/jit.h"

#include "base/object.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static lt_status compile(lt_bytes bitcode, lt_target device, lt_bytes *native) {
  char helper[PATH_MAX], command[PATH_MAX + 256];
  int input = memfd_create("bitcode", 0), output = memfd_create("image", 0);
  lt_object_path_beside_lighter(LIGHTER_COMPILER_FILE, helper);
  snprintf(command, sizeof command, "%s libLLVM.so.22.1 %s /proc/self/fd/%d /proc/self/fd/%d",
           helper, lt_target_name(device).text, input, output);
  if (write(input, bitcode.at, bitcode.size) < 0 || system(command))
    return lt_fail("it failed to compile");
  size_t size = (size_t)lseek(output, 0, SEEK_END);
  unsigned char *bytes = malloc(size);
  if (pread(output, bytes, size, 0) < 0) return lt_fail("it failed to compile");
  close(input);
  close(output);
  *native = (lt_bytes){bytes, size};
  return LT_OK;
}

__attribute__((visibility("default"))) const lt_jit lighter_jit = {compile};
