// Images that no descriptor points at yet: in containers, and in the sections of an object.
#ifndef LIGHTER_BINARY_PACKED_H
#define LIGHTER_BINARY_PACKED_H

#include "binary/image_set.h"

// Containers in a row, perhaps with zeros between them.
LT_MUST_USE lt_status lt_packed_read_containers(lt_bytes bytes, lt_budget *budget,
                                                lt_image_set *set);

// Whether the compiler left device code for the linker in this section of an object.
bool lt_packed_is_section(const lt_elf *elf, const Elf64_Shdr *section);

LT_MUST_USE lt_status lt_packed_read_section(const lt_space *space, const Elf64_Shdr *section,
                                             lt_image_set *set);

#endif
