#include "image/image.h"

#include "image/elf.h"

#include <string.h>

static bool starts_with(const void *bytes, size_t size, const char magic[4]) {
  return size >= 4 && memcmp(bytes, magic, 4) == 0;
}

lt_status lt_image_open(const void *bytes, size_t size, lt_image *image) {
  if (starts_with(bytes, size, "BC\xc0\xde"))
    return lt_fail("it is LLVM bitcode, and Lighter has no JIT compiler; build without "
                   "-fopenmp-target-jit");
  if (starts_with(bytes, size, "\x10\xff\x10\xad"))
    return lt_fail("it is in the container format of clang 15 to 17, which Lighter does not read");
  lt_elf elf;
  LT_TRY(lt_elf_open(bytes, size, &elf));
  *image = (lt_image){bytes, size, {elf.header.e_machine}};
  return LT_OK;
}

bool lt_target_runs_on(lt_target image, lt_target device) {
  return image.machine == device.machine;
}

const char *lt_target_name(lt_target target) {
  switch (target.machine) {
  case EM_X86_64: return "x86-64";
  case EM_AARCH64: return "aarch64";
  case EM_CUDA: return "nvptx64";
  case EM_AMDGPU: return "amdgcn";
  default: return "an unknown machine";
  }
}
