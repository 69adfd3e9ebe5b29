#include "image/amd_kernels.h"

#include "image/msgpack.h"

static bool is(lt_bytes text, const char *word) {
  return text.size == strlen(word) && lt_bytes_start_with(text, word);
}

// Where it ends; 0 for a hidden one.
static uint64_t read_argument(lt_msgpack *reader) {
  uint64_t offset = 0, size = 0;
  bool is_hidden = false;
  for (size_t left = lt_msgpack_map(reader); left && !reader->is_broken; left--) {
    lt_bytes key = lt_msgpack_string(reader);
    if (is(key, ".offset")) offset = lt_msgpack_number(reader);
    else if (is(key, ".size")) size = lt_msgpack_number(reader);
    else if (is(key, ".value_kind"))
      is_hidden = lt_bytes_start_with(lt_msgpack_string(reader), "hidden_");
    else lt_msgpack_skip(reader);
  }
  return is_hidden ? 0 : offset + size;
}

static uint32_t read_explicit_size(lt_msgpack *reader) {
  uint64_t size = 0;
  for (size_t left = lt_msgpack_array(reader); left && !reader->is_broken; left--) {
    uint64_t end = read_argument(reader);
    size = LT_MAX(size, end);
  }
  return (uint32_t)LT_MIN(size, UINT32_MAX);
}

static uint32_t *number_for(lt_bytes key, lt_amd_kernel *kernel) {
  if (is(key, ".kernarg_segment_size")) return &kernel->argument_size;
  if (is(key, ".kernarg_segment_align")) return &kernel->argument_alignment;
  if (is(key, ".group_segment_fixed_size")) return &kernel->team_memory;
  if (is(key, ".private_segment_fixed_size")) return &kernel->private_memory;
  if (is(key, ".max_flat_workgroup_size")) return &kernel->most_threads;
  if (is(key, ".wavefront_size")) return &kernel->wave_size;
  return NULL;
}

static lt_amd_kernel read_kernel(lt_msgpack *reader) {
  lt_amd_kernel kernel = {0};
  for (size_t left = lt_msgpack_map(reader); left && !reader->is_broken; left--) {
    lt_bytes key = lt_msgpack_string(reader);
    uint32_t *number = number_for(key, &kernel);
    if (number) *number = lt_msgpack_number(reader);
    else if (is(key, ".symbol")) kernel.symbol = lt_msgpack_string(reader);
    else if (is(key, ".args")) kernel.explicit_size = read_explicit_size(reader);
    else if (is(key, ".uses_dynamic_stack"))
      kernel.has_dynamic_stack = lt_msgpack_number(reader) != 0;
    else lt_msgpack_skip(reader);
  }
  return kernel;
}

static const char *flaw_of(const lt_amd_kernel *kernel) {
  uint32_t alignment = kernel->argument_alignment;
  if (!kernel->symbol.size) return "no symbol";
  if (kernel->argument_size > LT_AMD_MOST_ARGUMENT_BYTES) return "too many bytes of arguments";
  if (kernel->explicit_size > kernel->argument_size) return "an argument outside its segment";
  if (!alignment || lt_alignment_of(alignment, LT_AMD_MOST_ARGUMENT_ALIGNMENT) != alignment)
    return "an impossible alignment of its arguments";
  if (kernel->wave_size != 32 && kernel->wave_size != 64) return "waves of neither 32 nor 64 lanes";
  return kernel->most_threads ? NULL : "no largest size of a team";
}

static lt_status read_kernels(lt_msgpack *reader, lt_amd_kernels *kernels) {
  for (size_t left = lt_msgpack_array(reader); left; left--) {
    lt_amd_kernel kernel = read_kernel(reader);
    if (reader->is_broken) break;
    const char *flaw = flaw_of(&kernel);
    if (flaw) return lt_fail("its metadata gives kernel %zu %s", kernels->count, flaw);
    if (!LT_VECTOR_RESERVE(*kernels, 1)) return lt_out_of_memory();
    LT_VECTOR_NEXT(*kernels) = kernel;
  }
  return LT_OK;
}

lt_status lt_amd_kernels_read_note(lt_bytes note, lt_amd_kernels *kernels) {
  lt_msgpack reader = {.rest = note};
  for (size_t left = lt_msgpack_map(&reader); left && !reader.is_broken; left--)
    if (is(lt_msgpack_string(&reader), "amdhsa.kernels")) LT_TRY(read_kernels(&reader, kernels));
    else lt_msgpack_skip(&reader);
  return reader.is_broken ? lt_fail("its metadata note is malformed") : LT_OK;
}

static lt_status read_notes(lt_bytes notes, lt_amd_kernels *kernels) {
  enum { METADATA_NOTE = 32, NOTE_ALIGNMENT = 4 };
  static const char owner[] = "AMDGPU";
  for (Elf64_Nhdr header; lt_bytes_read(notes, 0, &header, sizeof header);) {
    size_t start = sizeof header + lt_round_up(header.n_namesz, NOTE_ALIGNMENT);
    lt_bytes name = lt_bytes_part(notes, sizeof header, header.n_namesz);
    if (header.n_type == METADATA_NOTE && name.size == sizeof owner &&
        lt_bytes_start_with(name, owner))
      LT_TRY(lt_amd_kernels_read_note(lt_bytes_part(notes, start, header.n_descsz), kernels));
    notes = lt_bytes_from(notes, start + lt_round_up(header.n_descsz, NOTE_ALIGNMENT));
  }
  return LT_OK;
}

lt_status lt_amd_kernels_read(const lt_elf *elf, lt_amd_kernels *kernels) {
  lt_bytes file = {elf->bytes, elf->size};
  uint64_t end_of_last = 0; // so that no note is read twice
  for (size_t i = 0; i < elf->header.e_phnum; i++) {
    Elf64_Phdr segment = lt_elf_segment(elf, i);
    if (segment.p_type != PT_NOTE || segment.p_offset < end_of_last) continue;
    LT_TRY(read_notes(lt_bytes_part(file, segment.p_offset, segment.p_filesz), kernels));
    end_of_last = segment.p_offset + segment.p_filesz;
  }
  return LT_OK;
}
