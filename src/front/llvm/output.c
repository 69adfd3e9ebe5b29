#include "front/llvm/output.h"

#include "host/language_io.h"

#include <string.h>

#define WHOLE(name) {"\0" name, sizeof(name) + 1}
#define PART(name) {name, sizeof(name) - 1}

// flang's library brings fprintf and its like into an image for its own messages.
static bool may_print(const lt_image *image) {
  static const struct {
    const char *text;
    size_t size;
  } signs[] = {PART("_FortranAioBeginExternal"),
               PART("_ZSt4cout"),
               WHOLE("printf"),
               WHOLE("__printf_chk"),
               WHOLE("vprintf"),
               WHOLE("puts"),
               WHOLE("putchar"),
               WHOLE("stdout")};
  if (image->format != LT_IMAGE_ELF) return false;
  lt_bytes names = lt_elf_bytes_of(&image->elf, ".dynstr");
  if (!names.size) names = lt_elf_bytes_of(&image->elf, ".strtab");
  for (size_t i = 0; names.size && i < LT_COUNT_OF(signs); i++)
    if (memmem(names.at, names.size, signs[i].text, signs[i].size)) return true;
  return false;
}

void lt_llvm_prepare_output(const lt_library *library) {
  if (!lt_language_io_adopt(library->descriptor)) return;
  LT_FOR_EACH(const lt_image, image, library->images)
    if (may_print(image)) lt_language_io_expect_kernels();
}
