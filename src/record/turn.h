// Gives a recorded launch its device to itself, so that its results are its own.
//
// Kernels may wait for each other, so nobody waits here for ever. Work that has lost its patience
// goes ahead, and the launch is then known to have been overlapped.
#ifndef LIGHTER_RECORD_TURN_H
#define LIGHTER_RECORD_TURN_H

#include "base/compiler.h"

#include <pthread.h>

typedef struct {
  pthread_mutex_t lock;
  pthread_cond_t changed;
  int others; // threads whose work is on the device
  int takers; // recorded launches
  int savers; // those of them that wait for no kernel, and so are waited for to the end
  bool is_overlapped;
} lt_turn;

void lt_turn_init(lt_turn *turn);

// Around all other work.
void lt_turn_enter(lt_turn *turn);
void lt_turn_leave(lt_turn *turn);

// It starts out saving.
void lt_turn_take(lt_turn *turn);
void lt_turn_set_saving(lt_turn *turn, bool is_saving);
bool lt_turn_is_overlapped(lt_turn *turn);
void lt_turn_give_back(lt_turn *turn);

#endif
