// Something of everything that a program does with a device, with every result checked. Any number
// of threads may take the tour at once.
#ifndef LIGHTER_TESTS_TOUR_H
#define LIGHTER_TESTS_TOUR_H

#include <stdio.h>
#include <unistd.h>

enum { TOUR_WRONG = 3, TOUR_GAVE_UP = 4 }; // exit statuses

#define EXPECT(condition)                                                                          \
  do {                                                                                             \
    if (condition) break;                                                                          \
    fprintf(stderr, "%s:%d: wrong: %s\n", __FILE__, __LINE__, #condition);                         \
    _exit(TOUR_WRONG);                                                                             \
  } while (0)

// constructs.c, a library with code for every kind of device.
void tour_maps(int device);
void tour_teams(int device);
void tour_nowait(int device);
int tour_count(int device); // 1, 2, 3 and so on, from a variable on that device

// host.c
void tour_routines(int device, int other);
void tour_detour(int device);                    // what is too slow to do everywhere
void tour_library(const char *path, int device); // a copy of the library, for one thread at a time

#endif
