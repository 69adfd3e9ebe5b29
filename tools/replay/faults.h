// A kernel that is in place runs in this process, and faults wherever the recording has nothing.
#ifndef LIGHTER_REPLAY_FAULTS_H
#define LIGHTER_REPLAY_FAULTS_H

#include "stage.h"

// Leads calls of the host's functions to the device's. Any other fault gets a message, and
// `give_up` is called in its handler.
void lt_faults_catch(const lt_stage *stage, void (*give_up)(void));

#endif
