// Preloaded into rank 0, it counts the requests that go to workers and all bytes that are sent or
// expected beside replies. It is for MPICH, whose handles are ints.
#include "backend/cluster/messages.h"

#include <dlfcn.h>
#include <stdio.h>

#define EXPORT __attribute__((visibility("default")))

typedef int transfer(void *bytes, int count, int type, int rank, int tag, int world, int *request);
EXPORT transfer MPI_Isend, MPI_Irecv;
EXPORT void spy_report(const char *name);

static atomic_long requests, streamed;

static transfer *note(const char *name, int count, int tag) {
  requests += tag == LT_TAG_REQUEST;
  if (tag >= LT_TAG_OF_CHANNELS && (tag - lt_stream_tag(0)) % 2 == 0) streamed += count;
  static void *library;
  if (!library) library = dlopen("libmpich.so.12", RTLD_LAZY | RTLD_NOLOAD);
  return (transfer *)dlsym(library, name);
}

int MPI_Isend(void *bytes, int count, int type, int rank, int tag, int world, int *request) {
  return note(__func__, count, tag)(bytes, count, type, rank, tag, world, request);
}

int MPI_Irecv(void *bytes, int count, int type, int rank, int tag, int world, int *request) {
  return note(__func__, count, tag)(bytes, count, type, rank, tag, world, request);
}

// Prints the counts since the last call, unless the name is null.
void spy_report(const char *name) {
  if (name) printf("%s %ld %ld\n", name, requests, streamed);
  requests = streamed = 0;
}
