// NVIDIA's GPUs, by compute capability.
#include "image/family.h"

#include <stdlib.h>

enum { FIRST_NEW_ABI = 8, OLD_ABI_SPECIFIC_FLAG = 0x800 };

static bool parse_capability(const char *text, lt_target *target) {
  size_t digits = strspn(text, "0123456789");
  const char *suffix = text + digits;
  if (digits < 2 || digits > 3 || *text == '0' ||
      (*suffix && (suffix[1] || !strchr("af", *suffix))))
    return false;
  target->level = (uint16_t)strtoul(text, NULL, 10);
  target->suffix = *suffix;
  return true;
}

static bool parse(const char *text, lt_target *target) {
  target->is_ptx = strncmp(text, "compute_", 8) == 0;
  if (target->is_ptx) return parse_capability(text + 8, target);
  return strncmp(text, "sm", 2) == 0 && parse_capability(text + 2 + (text[2] == '_'), target);
}

// Records of four bytes: a format, an attribute and a value, which in one format is the length of
// more that follows.
static bool is_marked_specific(const lt_elf *elf) {
  enum { WITH_LENGTH = 4, IS_SPECIFIC = 9 };
  lt_bytes records = lt_elf_bytes_of(elf, ".nv.compat");
  struct {
    uint8_t format, attribute;
    uint16_t value;
  } record;
  for (size_t at = 0; lt_bytes_read(records, at, &record, sizeof record);
       at += sizeof record + (record.format == WITH_LENGTH ? record.value : 0))
    if (record.attribute == IS_SPECIFIC) return record.value != 0;
  return false;
}

// Only the command lines that the tools leave in a cubin tell sm_100f from sm_100.
static char suffix_on_command_line(const lt_elf *elf, uint16_t level) {
  char word[8];
  lt_target written = {0};
  lt_bytes_copy_word(lt_bytes_after(lt_elf_bytes_of(elf, ".note.nv.tkinfo"), "-arch sm_"),
                     "0123456789af", word, sizeof word);
  if (!parse_capability(word, &written) || written.level != level) return '\0';
  return written.suffix;
}

static void read_cubin(const lt_elf *elf, lt_target *target) {
  uint32_t flags = elf->header.e_flags;
  bool is_new = elf->header.e_ident[EI_ABIVERSION] >= FIRST_NEW_ABI;
  target->level = (is_new ? flags >> 8 : flags) & 0xff;
  if (is_new ? is_marked_specific(elf) : flags & OLD_ABI_SPECIFIC_FLAG) target->suffix = 'a';
  else target->suffix = suffix_on_command_line(elf, target->level);
}

static lt_target_text name(lt_target target) {
  if (!target.level) return lt_target_print("nvptx64");
  return lt_target_print("%s_%d%.1s", target.is_ptx ? "compute" : "sm", target.level,
                         &target.suffix);
}

// NVIDIA promises no binary compatibility from these to any other GPU.
static bool is_tegra(uint16_t level) {
  return level == 53 || level == 62 || level == 72 || level == 87 || level == 101;
}

static lt_fit fit(lt_target image, lt_target device) {
  enum { ABOVE_ALL_PTX = 1 << 16 };
  bool is_exact = image.level == device.level, has_family = image.level / 10 == device.level / 10;
  if (!image.level) return (lt_fit){0, "it names no compute capability"};
  if (image.level > device.level) return (lt_fit){0, "it is for a newer GPU"};
  if (!is_exact && image.suffix == 'a')
    return (lt_fit){0, "its suffix 'a' allows only exactly that GPU"};
  if (!has_family && image.suffix == 'f')
    return (lt_fit){0, "its suffix 'f' allows only GPUs of that family"};
  unsigned rank = 4U * image.level + (image.suffix == 'a' ? 3 : image.suffix == 'f' ? 2 : 1);
  if (image.is_ptx) return (lt_fit){rank, "it is PTX, which the driver compiles for this GPU"};
  if (!has_family) return (lt_fit){0, "it is for another major version"};
  if (!is_exact && is_tegra(image.level)) return (lt_fit){0, "it is for a Tegra GPU"};
  return (lt_fit){ABOVE_ALL_PTX + rank, is_exact ? "it is for exactly this architecture"
                                                 : "it is for an older GPU of this major version"};
}

// It suits whatever its PTX would. Any other is worth a try, since few kernels use what is new.
static lt_fit fit_bitcode(lt_target image, lt_target device) {
  image.is_ptx = true;
  unsigned rank = fit(image, device).rank;
  if (rank || !image.level)
    return (lt_fit){2 + rank, "it is LLVM bitcode, which is compiled at run time for this GPU"};
  return (lt_fit){1,
                  "it is LLVM bitcode for another GPU, which is tried: it is compiled at run time"};
}

static lt_target_text flag(lt_target device, lt_target rival) {
  (void)rival;
  return lt_target_print("--offload-arch=sm_%d", device.level);
}

const lt_family lt_nvidia_family = {
    {.machine = EM_CUDA}, "cuda", "nvptx64-nvidia-cuda", read_cubin, parse, name, fit, flag,
    fit_bitcode};
