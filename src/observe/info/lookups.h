// The lines that say what each item of a construct found in the table, and did to it.
//
// All items are matched at once, but their lines are held back so that each comes just before its
// copy, as in LLVM's output.
#ifndef LIGHTER_OBSERVE_INFO_LOOKUPS_H
#define LIGHTER_OBSERVE_INFO_LOOKUPS_H

#include "watch/event.h"

void lt_info_note_matches(lt_activity *construct);

// Prints what was held back, up to and including an item's line; with null, all of it.
void lt_info_say_matches(lt_activity *activity, const lt_item *last);

void lt_info_say_parameters(const lt_activity *construct);
void lt_info_say_leaving(lt_activity *construct);
void lt_info_say_removal(const lt_activity *construct, const lt_operation *release);

void lt_info_forget_matches(lt_activity *activity);

#endif
