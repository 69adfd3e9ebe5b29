// The recorded images and libraries.
#ifndef LIGHTER_REPLAY_CODE_H
#define LIGHTER_REPLAY_CODE_H

#include "stage.h"

// Fills the stage's images from their files, and checks those of the libraries.
LT_MUST_USE lt_status lt_replay_code_read(lt_stage *stage);

// Before the device is opened.
LT_MUST_USE lt_status lt_replay_code_open_libraries(const lt_stage *stage);

// Loads and starts the images. No constructor of a CPU's runs, since their work is in the data.
LT_MUST_USE lt_status lt_replay_code_load(lt_stage *stage);

// The variable that holds a recorded address, and where it starts. Empty if there is none.
lt_label lt_replay_code_variable_at(const lt_staged_image *image, uintptr_t address,
                                    uintptr_t *start);

#endif
