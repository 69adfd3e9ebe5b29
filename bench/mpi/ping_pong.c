// What plain MPI gives between two ranks. Prints the nanoseconds of a round trip of 8 bytes, and of
// 64 MiB sent and received, each with an acknowledgement the other way. With any argument it
// asks MPI to allow threads, as Lighter must.
#include "../timing.h"

#include <mpi.h>
#include <stdio.h>

enum { BULK = 64 << 20, END = 0 };

static char *bulk;

// The first message tells rank 1 what follows.
static void trip(long size) {
  MPI_Send(&size, sizeof size, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
  if (size == BULK) MPI_Send(bulk, BULK, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
  if (size == -BULK) MPI_Recv(bulk, BULK, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  else MPI_Recv(&size, sizeof size, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void small_trips(void) {
  for (int i = 0; i < 100; i++) trip(1);
}

static void bulk_out(void) { trip(BULK); }
static void bulk_back(void) { trip(-BULK); }

static void answer(void) {
  for (long size = 1; size != END;) {
    MPI_Recv(&size, sizeof size, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (size == BULK) MPI_Recv(bulk, BULK, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (size == -BULK) MPI_Send(bulk, BULK, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    else MPI_Send(&size, sizeof size, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  }
}

int main(int argc, char **argv) {
  int rank, level;
  MPI_Init_thread(&argc, &argv, argc > 1 ? MPI_THREAD_SERIALIZED : MPI_THREAD_SINGLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (!(bulk = touched_memory(BULK))) return 1;
  if (rank == 0) {
    double small = time_each(small_trips) / 100, out = time_each(bulk_out);
    printf("%f %f %f\n", small, out, time_each(bulk_back));
    trip(END);
  } else {
    answer();
  }
  MPI_Finalize();
  return 0;
}
