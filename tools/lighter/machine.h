// The devices that `lighter inspect` asks about, and which image each would get.
#ifndef LIGHTER_TOOLS_MACHINE_H
#define LIGHTER_TOOLS_MACHINE_H

#include "survey.h"

typedef struct {
  lt_target target;
  uint64_t meets; // requirements
} lt_machine_device;

// Starts zeroed.
typedef struct {
  LT_VECTOR(lt_machine_device) devices;
  uint64_t requirements; // of the whole program, which every device must meet
} lt_machine;

typedef struct {
  const lt_image *image; // null if it gets none
  char reason[1024];
} lt_machine_verdict;

LT_MUST_USE lt_status lt_machine_add_local(lt_machine *machine);
LT_MUST_USE lt_status lt_machine_add(lt_machine *machine, const char *architecture);

// `list` has commas between architectures.
LT_MUST_USE lt_status lt_machine_add_list(lt_machine *machine, const char *list);

lt_machine_verdict lt_machine_choose(const lt_machine *machine, size_t device,
                                     const lt_image_set *set);

#endif
