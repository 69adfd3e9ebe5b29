// How a Fortran loop that the JIT has compiled gets its iterations from the runtime:
//
//   __kmpc_lighter_loop_begin(cursor, ident, sharers, iterations, team_chunk, thread_chunk);
//   while ((range = __kmpc_lighter_loop_next(cursor)).count) ...
//
// Such code stays in users' caches, so a change here needs new names for the two.
#ifndef LIGHTER_BASE_LOOP_RANGES_H
#define LIGHTER_BASE_LOOP_RANGES_H

// The distribute construct, the worksharing loop, and the composite of the two.
typedef enum { LT_LOOP_AMONG_TEAMS, LT_LOOP_AMONG_THREADS, LT_LOOP_AMONG_ALL } lt_loop_sharers;

enum { LT_LOOP_CURSOR_SIZE = 192 }; // on the caller's stack, and aligned for a pointer

#endif
