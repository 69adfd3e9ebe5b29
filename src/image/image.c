#include "image/image.h"

#include <stdlib.h>

static uint64_t read_clang_versions(const lt_elf *elf) {
  uint64_t versions = 0;
  lt_bytes rest = lt_elf_bytes_of(elf, ".comment");
  while ((rest = lt_bytes_after(rest, "lang version ")).size) {
    char digits[3];
    lt_bytes_copy_word(rest, "0123456789", digits, sizeof digits);
    unsigned long major = strtoul(digits, NULL, 10);
    if (major > 0 && major < 64) versions |= (uint64_t)1 << major;
  }
  return versions;
}

// A kernel's environment lost a field in clang 23.
static uint64_t read_implied_versions(const lt_elf *elf) {
  static const char suffix[] = "_kernel_environment";
  enum { SIZE_FROM_18 = 48, SIZE_FROM_23 = 40, LONGEST_NAME = 1 << 16 };
  lt_bytes symbols = lt_elf_bytes_of(elf, ".symtab"), names = lt_elf_bytes_of(elf, ".strtab");
  Elf64_Sym symbol;
  for (size_t at = 0; lt_bytes_read(symbols, at, &symbol, sizeof symbol); at += sizeof symbol) {
    if (symbol.st_size != SIZE_FROM_18 && symbol.st_size != SIZE_FROM_23) continue;
    lt_bytes name = lt_bytes_from(names, symbol.st_name);
    size_t length = name.size ? strnlen((const char *)name.at, LT_MIN(name.size, LONGEST_NAME)) : 0;
    if (length >= sizeof suffix &&
        lt_bytes_start_with(lt_bytes_from(name, length + 1 - sizeof suffix), suffix))
      return symbol.st_size == SIZE_FROM_23 ? LT_CLANG(23, 23) : LT_CLANG(18, 22);
  }
  return 0;
}

static lt_bytes skip_spaces_and_comments(lt_bytes text) {
  for (;;) {
    if (lt_bytes_start_with(text, "//")) text = lt_bytes_after(text, "\n");
    else if (lt_bytes_start_with(text, "/*")) text = lt_bytes_after(text, "*/");
    else if (text.size && *text.at && strchr(" \t\r\n", *text.at)) text = lt_bytes_from(text, 1);
    else return text;
  }
}

// PTX starts with ".version 8.0", and then ".target sm_80".
static lt_status read_ptx_target(lt_bytes text, lt_target *target) {
  char word[16];
  while (text.size && !lt_bytes_start_with(text, ".target"))
    text = skip_spaces_and_comments(lt_bytes_after(text, "\n"));
  lt_bytes_copy_word(skip_spaces_and_comments(lt_bytes_from(text, strlen(".target"))),
                     "sm_0123456789af", word, sizeof word);
  lt_status status = lt_target_parse(word, target);
  target->is_ptx = true;
  lt_status_free(status);
  return status ? lt_fail("it is PTX that names no target") : LT_OK;
}

// A format that is not known is no failure here, since a container may vouch for it.
static lt_status open_payload(lt_bytes bytes, lt_image *image) {
  *image = (lt_image){.bytes = bytes, .format = LT_IMAGE_FOREIGN};
  if (lt_elf_has_magic(bytes.at, bytes.size) || bytes.size < SELFMAG) {
    LT_TRY(lt_elf_open(bytes.at, bytes.size, &image->elf));
    image->format = LT_IMAGE_ELF;
    image->target = lt_target_of_elf(&image->elf);
    image->clang_versions = read_clang_versions(&image->elf);
    if (image->target.machine == EM_CUDA)
      image->implied_versions = read_implied_versions(&image->elf);
  } else if (lt_image_has_bitcode_magic(bytes)) {
    image->format = LT_IMAGE_BITCODE;
  } else if (lt_bytes_start_with(skip_spaces_and_comments(bytes), ".version")) {
    image->format = LT_IMAGE_PTX;
    return read_ptx_target(bytes, &image->target);
  }
  return LT_OK;
}

// A GPU's image states its own target. A CPU's has a note only if the linker was asked for one.
static void learn_from(const lt_container_record *record, lt_image *image) {
  lt_target named = lt_target_of_triple(record->triple), parsed = named;
  lt_status_free(lt_target_parse(record->arch, &parsed));
  if (!*record->triple || parsed.machine == named.machine) named = parsed;
  if (image->target.machine == EM_NONE) image->target = named;
  else if (lt_machine_is_cpu(named.machine) && image->target.machine == named.machine)
    image->target.level = LT_MAX(image->target.level, named.level);
}

lt_status lt_image_open_record(const lt_container_record *record, lt_image *image) {
  lt_image opened;
  LT_TRY(open_payload(record->payload, &opened));
  learn_from(record, &opened);
  *image = opened;
  return LT_OK;
}

static lt_status open_container(lt_bytes bytes, lt_image *image) {
  lt_container container;
  lt_container_record record;
  LT_TRY(lt_container_open(bytes, &container));
  if (container.record_count > 1)
    return lt_fail("it is a container of %zu images, not one image", container.record_count);
  LT_TRY(lt_container_read(&container, 0, &record));
  LT_TRY(lt_image_open_record(&record, image));
  image->has_container = true;
  return LT_OK;
}

lt_status lt_image_open(lt_bytes bytes, lt_bytes area, lt_image *image) {
  if (lt_container_has_magic(bytes)) return open_container(bytes, image);
  lt_container_record record;
  if (bytes.size && lt_container_find_around(area, bytes, &record))
    return lt_image_open_record(&record, image);
  lt_image opened;
  LT_TRY(open_payload(bytes, &opened));
  if (opened.format == LT_IMAGE_FOREIGN)
    return lt_fail("it is neither ELF, PTX, LLVM bitcode nor an offload container");
  *image = opened;
  return LT_OK;
}

lt_image lt_image_moved(lt_image image, const unsigned char *copy) {
  lt_bytes *names = &image.elf.section_names;
  if (names->size) names->at = copy + (names->at - image.bytes.at);
  image.bytes.at = image.elf.bytes = copy;
  return image;
}

lt_fit lt_image_fit(const lt_image *image, lt_target device) {
  if (image->format == LT_IMAGE_BITCODE && !image->awaits_link && image->target.machine != EM_NONE)
    return lt_target_fit_bitcode(image->target, device);
  lt_fit fit = lt_target_fit(image->target, device);
  if (image->awaits_link || (!fit.rank && image->target.machine != EM_NONE)) return fit;
  if (image->format == LT_IMAGE_FOREIGN) return (lt_fit){0, "Lighter does not know its format"};
  return fit;
}
