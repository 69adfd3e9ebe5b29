#include "binary/descriptors.h"

#include "binary/wrap_format.h"

#include <inttypes.h>

typedef struct {
  const lt_space *space;
  lt_runtime_calls calls;
  lt_image_sets *sets;
} search;

static bool has_image_magic(lt_bytes bytes) {
  return lt_elf_has_magic(bytes.at, bytes.size) || lt_container_has_magic(bytes) ||
         lt_image_has_bitcode_magic(bytes);
}

static bool is_beside_its_images(uint64_t address, const lt_stored_descriptor *descriptor) {
  return address - descriptor->images == descriptor->image_count * sizeof(lt_stored_image) ||
         descriptor->images - address == sizeof *descriptor;
}

// A descriptor points at images that repeat its range of entries. PTX and damaged images have no
// magic to confirm that, so for them it must lie where a wrapper puts it.
static bool is_descriptor(const search *state, uint64_t address, lt_stored_descriptor *descriptor) {
  const lt_space *space = state->space;
  lt_stored_image first;
  if (!lt_space_read(space, address, descriptor, sizeof *descriptor) || !descriptor->image_count ||
      descriptor->image_count > UINT32_MAX ||
      !lt_space_read(space, descriptor->images, &first, sizeof first) ||
      first.entries_begin != descriptor->entries_begin ||
      first.entries_end != descriptor->entries_end || first.begin >= first.end ||
      !lt_space_pointer(space, descriptor->images) ||
      !lt_space_pointer(space, descriptor->images + offsetof(lt_stored_image, end)))
    return false;
  lt_bytes image = lt_space_from(space, first.begin);
  if (has_image_magic(image)) return true;
  return state->calls.registers && first.end - first.begin <= image.size &&
         first.entries_begin <= first.entries_end &&
         lt_space_pointer(space, address + offsetof(lt_stored_descriptor, entries_begin)) &&
         is_beside_its_images(address, descriptor);
}

static lt_status read_image(const lt_space *space, uint64_t address, lt_image_set *set) {
  lt_stored_image stored;
  if (!lt_space_read(space, address, &stored, sizeof stored))
    return lt_fail("its record lies outside the file");
  lt_bytes bytes = lt_bytes_part(lt_space_from(space, stored.begin), 0, stored.end - stored.begin);
  if (!bytes.size) return lt_fail("it lies outside the file");
  lt_image image;
  LT_TRY(lt_image_open(bytes, (lt_bytes){space->elf.bytes, space->elf.size}, &image));
  return lt_image_set_add(set, &image, space->budget);
}

// Does what the wrapped object's constructor will do.
static lt_status read_lookups(const lt_space *space, const lt_wrap_header *header,
                              lt_entry_table *table) {
  LT_TRY(lt_budget_spend(space->budget, header->lookup_count * sizeof(lt_wrap_lookup)));
  for (size_t i = 0; i < header->lookup_count; i++) {
    lt_wrap_lookup lookup;
    if (!lt_space_read(space, header->lookups + i * sizeof lookup, &lookup, sizeof lookup))
      return lt_fail("its table of look-ups lies outside the file");
    for (size_t k = 0; k < LT_WRAP_CANDIDATES; k++) {
      if (!lt_space_from(space, lookup.candidates[k]).size) continue;
      LT_TRY(lt_entry_table_read_one(space, lookup.candidates[k], table));
      break;
    }
  }
  return LT_OK;
}

static lt_status read_entries(const lt_space *space, uint64_t address,
                              const lt_stored_descriptor *descriptor, lt_image_set *set) {
  uint64_t begin = descriptor->entries_begin, end = descriptor->entries_end;
  lt_wrap_header header;
  if (lt_space_read(space, address - sizeof header, &header, sizeof header) &&
      memcmp(header.magic, LT_WRAP_MAGIC, sizeof header.magic) == 0)
    set->wrap_format = header.format;
  if (set->wrap_format > LT_WRAP_FORMAT)
    return lt_fail("it was wrapped in format %" PRIu32 ", and this release reads up to %d",
                   set->wrap_format, LT_WRAP_FORMAT);
  bool is_completed = set->wrap_format && !lt_space_is_object(space);
  if (is_completed) end = begin + header.fixed_count * sizeof(lt_offload_entry);
  LT_TRY(lt_entry_table_read(space, begin, end, &set->host));
  if (set->wrap_format) LT_TRY(read_lookups(space, &header, &set->host));
  lt_names_settle(&set->host.names);
  set->knows_requirements = !set->wrap_format || is_completed || set->host.requirements;
  return LT_OK;
}

static lt_status consider(const search *state, uint64_t address) {
  lt_stored_descriptor descriptor;
  if (!is_descriptor(state, address, &descriptor)) return LT_OK;
  if (descriptor.image_count > LT_MOST_IMAGES)
    return lt_fail("its descriptor has %" PRIu64 " images, and the limit is %d",
                   descriptor.image_count, LT_MOST_IMAGES);
  lt_image_set *set;
  LT_TRY(lt_image_sets_add(state->sets, &set));
  for (size_t i = 0; i < descriptor.image_count; i++) {
    lt_status status =
        read_image(state->space, descriptor.images + i * sizeof(lt_stored_image), set);
    if (status) return lt_status_wrap(status, "image %zu", i);
  }
  LT_TRY(read_entries(state->space, address, &descriptor, set));
  set->host.requirements |= state->calls.requirements;
  return LT_OK;
}

// An executable with fixed addresses has no relocations to point the way.
static lt_status search_segment(const search *state, const Elf64_Phdr *segment) {
  lt_bytes bytes = lt_elf_segment_bytes(&state->space->elf, segment);
  LT_TRY(lt_budget_spend(state->space->budget, bytes.size));
  uint64_t words[2];
  for (size_t at = -segment->p_vaddr % 8; lt_bytes_read(bytes, at, words, sizeof words); at += 8)
    if (words[0] && words[0] <= UINT32_MAX && words[1] > UINT16_MAX && words[1] % 8 == 0)
      LT_TRY(consider(state, segment->p_vaddr + at));
  return LT_OK;
}

lt_status lt_descriptors_find(const lt_space *space, lt_runtime_calls calls, lt_image_sets *sets) {
  search state = {space, calls, sets};
  if (space->elf.header.e_type != ET_EXEC) {
    LT_FOR_EACH(const lt_pointer, pointer, space->pointers)
      LT_TRY(consider(&state, pointer->place - offsetof(lt_stored_descriptor, images)));
    return LT_OK;
  }
  LT_ELF_FOR_EACH(Elf64_Phdr, segment, lt_elf_segments(&space->elf)) {
    if (segment.p_type == PT_LOAD) LT_TRY(search_segment(&state, &segment));
  }
  return LT_OK;
}
