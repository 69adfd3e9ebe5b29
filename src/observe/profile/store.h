// This process's profile, and adding to it. The caller holds the recorder's lock.
#ifndef LIGHTER_OBSERVE_PROFILE_STORE_H
#define LIGHTER_OBSERVE_PROFILE_STORE_H

#include "observe/profile/format.h"
#include "watch/event.h"

// Null until it is opened.
extern lt_profile *lt_recorded;

// In the file at `path`, or with null in memory of its own.
LT_MUST_USE lt_status lt_store_open(const char *path, uint64_t now_ns);

// In the child of a fork, which gets a profile of its own.
void lt_store_forget(void);

// Threads are numbered from 0.
uint32_t lt_store_construct(const lt_activity *activity, unsigned thread);

// These are as in a subject.
uint32_t lt_store_variable(uint32_t construct, const char *name, uint32_t allocation,
                           uint32_t ordinal);

// The same for an item of a Fortran kernel whose `name` names no variable.
uint32_t lt_store_parameter(uint32_t construct, const char *name, const lt_plan *plan,
                            const lt_item *item);

// A library is gone, so the addresses of its texts may come to mean others.
void lt_store_forget_addresses(void);

// The same for every spelling of a variable's sections; 0 if it has no name. For a construct, the
// same whichever thread or path has led to its call.
uint64_t lt_store_variable_identity(uint32_t subject);

// These count a construct once, by its serial number, however many of its operations add bytes.
void lt_store_work(uint32_t subject, lt_work work, uint64_t serial, lt_profile_tally added);
void lt_store_waste(uint32_t subject, lt_waste waste, uint64_t serial, lt_profile_tally added);
void lt_store_overlap(uint32_t subject, lt_waste waste, uint64_t serial, lt_profile_tally added);

bool lt_store_is_new_waste(uint32_t subject, lt_waste waste, uint64_t serial);

// Returns the bytes that are then in use.
uint64_t lt_store_memory_change(int device, int64_t bytes);

// Returns the event's index, or LT_NO_EVENT if it is dropped.
uint32_t lt_store_event(lt_profile_event event);
#define LT_NO_EVENT UINT32_MAX

void lt_store_mark_event(uint32_t index, lt_waste waste);

#endif
