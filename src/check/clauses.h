// A construct's items: what is wrong with them, and what they say of its new blocks.
#ifndef LIGHTER_CHECK_CLAUSES_H
#define LIGHTER_CHECK_CLAUSES_H

#include "check/state.h"
#include "watch/watch.h"

// Takes the checker's lock, which the others need.
void lt_clauses_report_misuse(lt_misuse misuse, const lt_item *item, const lt_entry *entry);

// Cuts short the items that reach outside it.
void lt_clauses_check_host_memory(const lt_plan *plan);

// Gives the blocks that the construct has just taken their bounds and names.
void lt_clauses_describe_blocks(lt_checked_device *device, const lt_plan *plan);

// How far an entry's block must be aligned. The less, the likelier it ends right at its guard.
size_t lt_clauses_least_alignment(const lt_operation *allocation);

// Remembers the 'to' and 'from' that meet present data, and so may copy nothing.
void lt_clauses_note_present(lt_checked_device *device, const lt_plan *plan);

#endif
