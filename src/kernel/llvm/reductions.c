// Which kernels of an image share its counters for teams reductions.
//
// Up to clang 17 those are variables of the device runtime. A kernel uses them if its code refers
// to them, or to a function that does. That is always a direct call, since `teams` is closely
// nested.
#include "base/btree.h"
#include "kernel/llvm/llvm.h"

static const char counter_name[] = "7IterCnt"; // within its mangled name

enum { DEEPEST_CALL = 16, SECTION_SHIFT = 40 };

// Between places: addresses in AMD's images, and a section with an offset in a cubin.
typedef struct {
  uint64_t from, to;
} reference;

typedef struct {
  const lt_elf *elf;
  lt_bytes symbols, names;
  LT_VECTOR(reference) references;
  lt_btree users; // the counters, and the functions that reach them
  bool is_unsure;
} search;

// As a key, so neither 0 nor all ones.
static uint64_t place_of(const search *in, uint64_t section, uint64_t value) {
  uint64_t place =
      in->elf->header.e_machine == EM_CUDA ? (section << SECTION_SHIFT) + value : value;
  return place << 2 | 1;
}

static lt_bytes name_of(const search *in, const Elf64_Sym *symbol) {
  lt_bytes rest = lt_bytes_from(in->names, symbol->st_name);
  return lt_bytes_part(rest, 0, rest.size ? strnlen((const char *)rest.at, rest.size) : 0);
}

static bool is_counter(const search *in, const Elf64_Sym *symbol) {
  lt_bytes name = name_of(in, symbol);
  return name.size && memmem(name.at, name.size, counter_name, strlen(counter_name));
}

static void add_reference(search *in, uint64_t from, uint64_t to) {
  if (LT_VECTOR_RESERVE(in->references, 1)) LT_VECTOR_NEXT(in->references) = (reference){from, to};
  else in->is_unsure = true;
}

// In a cubin each function has a section, and each address in its code has a relocation. But one
// that was assembled whole keeps the addresses in a constant bank, which any kernel may read.
static void read_relocations(search *in, const Elf64_Shdr *section) {
  size_t step = section->sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
  lt_bytes table = lt_elf_section_bytes(in->elf, section);
  Elf64_Rel relocation;
  Elf64_Sym symbol;
  bool is_bank = strstr(lt_elf_section_name(in->elf, section), ".nv.constant");
  for (size_t at = 0; lt_bytes_read(table, at, &relocation, sizeof relocation); at += step) {
    size_t offset = ELF64_R_SYM(relocation.r_info) * sizeof symbol;
    if (!lt_bytes_read(in->symbols, offset, &symbol, sizeof symbol)) continue;
    in->is_unsure |= is_bank && is_counter(in, &symbol);
    add_reference(in, place_of(in, section->sh_info, 0),
                  place_of(in, symbol.st_shndx, symbol.st_value));
  }
}

// AMD's code makes an address with s_getpc_b64 and then s_add_u32, whose literal is the distance
// from that second instruction. Other words that look like one do no harm.
static void read_amd_code(search *in, const Elf64_Sym *function) {
  const uint32_t add_mask = 0xff80ff00, add_literal = 0x8000ff00;
  size_t offset;
  if (!lt_elf_locate(in->elf, function->st_value, function->st_size, &offset)) return;
  lt_bytes code = {in->elf->bytes + offset, function->st_size};
  int32_t words[2];
  for (size_t at = 0; lt_bytes_read(code, at, words, sizeof words); at += sizeof *words)
    if (((uint32_t)words[0] & add_mask) == add_literal)
      add_reference(in, place_of(in, 0, function->st_value),
                    place_of(in, 0, function->st_value + at + (uint64_t)words[1]));
}

static void read_references(search *in) {
  if (in->elf->header.e_machine != EM_CUDA) {
    LT_ELF_FOR_EACH(Elf64_Sym, symbol, in->symbols)
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC) read_amd_code(in, &symbol);
    return;
  }
  LT_ELF_FOR_EACH(Elf64_Shdr, section, lt_elf_sections(in->elf))
    if ((section.sh_type == SHT_REL || section.sh_type == SHT_RELA) &&
        !strstr(lt_elf_section_name(in->elf, &section), "debug"))
      read_relocations(in, &section);
}

static bool is_user(const search *in, uint64_t place) {
  return lt_btree_find(&in->users, place).key;
}

static void add_user(search *in, uint64_t place) {
  if (!lt_btree_put(&in->users, place, in)) in->is_unsure = true;
}

static void find_users(search *in) {
  LT_ELF_FOR_EACH(Elf64_Sym, symbol, in->symbols)
    if (is_counter(in, &symbol)) add_user(in, place_of(in, symbol.st_shndx, symbol.st_value));
  bool has_grown = true;
  for (int depth = 0; has_grown && depth < DEEPEST_CALL; depth++) {
    has_grown = false;
    LT_FOR_EACH(const reference, each, in->references) {
      if (!is_user(in, each->to) || is_user(in, each->from)) continue;
      add_user(in, each->from);
      has_grown = true;
    }
  }
  in->is_unsure |= has_grown;
}

// False if no kernel is among them, which means that the code was not understood.
static bool list_users(const search *in, FILE *list) {
  bool has_kernel = false;
  LT_ELF_FOR_EACH(Elf64_Sym, symbol, in->symbols) {
    lt_bytes name = name_of(in, &symbol);
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC ||
        !lt_bytes_start_with(name, "__omp_offloading_") ||
        !is_user(in, place_of(in, symbol.st_shndx, symbol.st_value)))
      continue;
    fputc(' ', list);
    fwrite(name.at, 1, name.size, list);
    fputc(' ', list);
    has_kernel = true;
  }
  return has_kernel;
}

void lt_llvm_list_reductions(const lt_image *image, FILE *list) {
  search in = {.elf = &image->elf};
  if (image->format == LT_IMAGE_ELF) {
    in.symbols = lt_elf_bytes_of(in.elf, ".symtab");
    in.names = lt_elf_bytes_of(in.elf, ".strtab");
  }
  lt_bytes text = image->format == LT_IMAGE_ELF ? in.names : image->bytes;
  if (text.size && !lt_bytes_after(text, counter_name).size) return;
  if (in.symbols.size) {
    read_references(&in);
    find_users(&in);
  }
  if (in.is_unsure || !list_users(&in, list)) fputc('*', list);
  LT_VECTOR_FREE(in.references);
  lt_btree_clear(&in.users);
}

bool lt_llvm_lists_reduction(const char *list, const char *kernel) {
  size_t length = strlen(kernel);
  for (const char *at = list; length && (at = strstr(at, kernel)); at++)
    if (at > list && at[-1] == ' ' && at[length] == ' ') return true;
  return *list == '*';
}
