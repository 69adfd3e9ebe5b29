#include "runtime/library.h"

#include <stdio.h>
#include <string.h>

lt_library *lt_library_create(const void *descriptor) {
  lt_library *library = calloc(1, sizeof *library);
  if (library) library->descriptor = descriptor;
  return library;
}

void lt_library_destroy(lt_library *library) {
  LT_FOR_EACH(lt_symbol, symbol, library->symbols) free((void *)symbol->name);
  LT_VECTOR_FREE(library->symbols);
  LT_VECTOR_FREE(library->images);
  lt_status_free(library->unusable_image);
  free(library);
}

lt_status lt_library_add_image(lt_library *library, const void *bytes, size_t size) {
  if (!LT_VECTOR_RESERVE(library->images, 1)) return lt_out_of_memory();
  lt_bytes range = {bytes, size};
  lt_status status = lt_image_open(range, range, &library->images.at[library->images.count]);
  if (!status) library->images.count++;
  else if (library->unusable_image) lt_status_free(status);
  else library->unusable_image = status;
  return LT_OK;
}

lt_status lt_library_add_symbol(lt_library *library, lt_symbol symbol) {
  if (!LT_VECTOR_RESERVE(library->symbols, 1)) return lt_out_of_memory();
  symbol.name = strdup(symbol.name);
  if (!symbol.name) return lt_out_of_memory();
  LT_VECTOR_NEXT(library->symbols) = symbol;
  return LT_OK;
}

bool lt_library_runs_on(const lt_library *library, lt_target device) {
  LT_FOR_EACH(const lt_image, image, library->images)
    if (lt_image_fit(image, device).rank) return true;
  return false;
}

lt_status lt_library_explain_misfit(const lt_library *library) {
  if (library->unusable_image)
    return lt_fail("the device image cannot be used: %s", lt_status_text(library->unusable_image));
  char held[256] = "nothing";
  size_t length = 0;
  LT_FOR_EACH(const lt_image, image, library->images)
    if (length < sizeof held)
      length += (size_t)snprintf(held + length, sizeof held - length, "%s%s", length ? ", " : "",
                                 lt_target_name(image->target).text);
  return lt_fail("the code was built for %s; for the CPU device, build it with "
                 "-fopenmp-targets=x86_64-pc-linux-gnu",
                 held);
}
