// What `lighter inspect` prints.
#ifndef LIGHTER_TOOLS_REPORT_H
#define LIGHTER_TOOLS_REPORT_H

#include "machine.h"

void lt_report_text(const lt_survey *survey, const lt_machine *machine);
LT_MUST_USE lt_status lt_report_json(const lt_survey *survey, const lt_machine *machine);

static inline const char *lt_report_format_name(const lt_image *image) {
  static const char *const names[] = {[LT_IMAGE_ELF] = "elf",
                                      [LT_IMAGE_PTX] = "ptx",
                                      [LT_IMAGE_BITCODE] = "bitcode",
                                      [LT_IMAGE_FOREIGN] = "unknown"};
  return names[image->format];
}

#endif
