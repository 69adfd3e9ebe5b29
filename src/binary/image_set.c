#include "binary/image_set.h"

#include "binary/image_names.h"

lt_status lt_image_sets_add(lt_image_sets *sets, lt_image_set **set) {
  if (sets->count == LT_MOST_IMAGE_SETS)
    return lt_fail("it has more descriptors than the limit of %d", LT_MOST_IMAGE_SETS);
  if (!LT_VECTOR_RESERVE(*sets, 1)) return lt_out_of_memory();
  *set = &LT_VECTOR_NEXT(*sets);
  **set = (lt_image_set){0};
  return LT_OK;
}

void lt_image_sets_free(lt_image_sets *sets) {
  LT_FOR_EACH(lt_image_set, set, *sets) {
    LT_FOR_EACH(lt_names, names, set->names) lt_names_free(names);
    LT_VECTOR_FREE(set->names);
    LT_VECTOR_FREE(set->images);
    lt_names_free(&set->host.names);
  }
  LT_VECTOR_FREE(*sets);
}

lt_status lt_image_set_add(lt_image_set *set, const lt_image *image, lt_budget *budget) {
  if (set->images.count == LT_MOST_IMAGES)
    return lt_fail("it is one more than the limit of %d images", LT_MOST_IMAGES);
  // Other makers' targets have other formats, and NVIDIA has its fat binaries.
  if (image->format == LT_IMAGE_FOREIGN && image->target.machine != EM_NONE &&
      !lt_bytes_start_with(image->bytes, "\x50\xed\x55\xba"))
    return lt_fail("it is for %s, but is neither ELF, PTX nor LLVM bitcode",
                   lt_target_name(image->target).text);
  LT_TRY(lt_budget_spend(budget, image->bytes.size + sizeof *image));
  if (!LT_VECTOR_RESERVE(set->images, 1) || !LT_VECTOR_RESERVE(set->names, 1))
    return lt_out_of_memory();
  lt_names names = {0};
  LT_TRY(lt_image_names_read(image, budget, &names));
  LT_VECTOR_NEXT(set->images) = *image;
  LT_VECTOR_NEXT(set->names) = names;
  return LT_OK;
}

const lt_name *lt_image_set_next_name(const lt_image_set *set, size_t image, size_t *position) {
  const lt_names *host = &set->host.names, *own = &set->names.at[image];
  const lt_names *listed = own->is_known ? own : host;
  while (*position < listed->list.count) {
    const lt_name *name = &listed->list.at[(*position)++];
    if (host->is_known) name = lt_names_find(host, name->text);
    if (name && name->evidence != LT_NAME_PRIVATE) return name;
  }
  return NULL;
}
