// MPI's routines that take buffers. A network card or another rank may reach those directly, so
// their pages must be open for as long as MPI has them. Handles are passed on as words, which
// serves every MPI, and Fortran's bindings come here through the PMPI names.
#include "preloaded.h"

#include <string.h>

typedef uintptr_t word;
#define WORDS                                                                                      \
  word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l,  \
      word m
typedef word routine(WORDS);

// Arguments are named by their places, counted from 1. With no count, the size is unknown: it
// depends on the ranks, or the type is valid only on some.
typedef struct {
  uint8_t buffer, count, type;
  enum { SENT, RECEIVED, SENT_BY_ROOT } way; // the last is MPI_Bcast's
} buffer_layout;

// Its queries need MPI's own library, where the hidden routine lies.
static void *query(const char *name, routine *next, void *_Atomic *known) {
  if (!*known) *known = lt_preloaded_next(name, (void *)next);
  return *known;
}

static lt_buffer describe(buffer_layout at, const word *given, routine *next) {
  static void *_Atomic known[4];
  word start = given[at.buffer - 1];
  // Null is MPI_BOTTOM, and MPI_IN_PLACE is 1 or -1. Then the type may be invalid.
  if (!at.count || start + 1 <= 2) return (lt_buffer){{start, 0}, LT_BUFFER_UNKNOWN, NULL};
  int count = (int)given[at.count - 1], size = 0, rank = -1;
  word type = given[at.type - 1];
  ptrdiff_t first = 0, width = 0, lower = 0, step = 0;
  typedef int of_extent(word, ptrdiff_t *, ptrdiff_t *);
  typedef int of_number(word, int *);
  if (count <= 0 || ((of_number *)query("PMPI_Type_size", next, &known[0]))(type, &size) ||
      ((of_extent *)query("PMPI_Type_get_extent", next, &known[1]))(type, &lower, &step) ||
      ((of_extent *)query("PMPI_Type_get_true_extent", next, &known[2]))(type, &first, &width))
    return (lt_buffer){0};
  if (at.way == SENT_BY_ROOT)
    ((of_number *)query("PMPI_Comm_rank", next, &known[3]))(given[4], &rank);
  ptrdiff_t to_last = (count - 1) * step;
  lt_range bytes = {start + (word)(first + LT_MIN(to_last, 0)),
                    (size_t)(width + (to_last < 0 ? -to_last : to_last))};
  bool is_sent = at.way == SENT || (at.way == SENT_BY_ROOT && rank == (int)given[3]);
  return (lt_buffer){bytes,
                     !is_sent                                     ? LT_BUFFER_WRITTEN
                     : bytes.size == (size_t)size * (size_t)count ? LT_BUFFER_READ
                                                                  : LT_BUFFER_GAPPED,
                     NULL};
}

static word pass_on(const char *name, routine *next, bool is_lasting, const buffer_layout at[2],
                    const word *given) {
  lt_loan *loan = NULL;
  for (size_t i = 0; i < 2 && at[i].buffer && (is_lasting || lighter_heap.lends); i++) {
    lt_buffer buffer = describe(at[i], given, next);
    // What a persistent request sends is read at each start.
    if (buffer.use == LT_BUFFER_READ && strstr(name, "_init")) buffer.use = LT_BUFFER_GAPPED;
    buffer.mpi_routine = name;
    lt_loan_add(&loan, buffer, is_lasting);
  }
  word result = next(given[0], given[1], given[2], given[3], given[4], given[5], given[6], given[7],
                     given[8], given[9], given[10], given[11], given[12]);
  lt_loan_end(loan);
  return result;
}

#define DEFINE_AS(prefix, name, is_lasting, ...)                                                   \
  EXPORT routine prefix##name;                                                                     \
  word prefix##name(WORDS) {                                                                       \
    static routine *_Atomic next;                                                                  \
    if (!next) next = (routine *)lt_preloaded_next(#prefix #name, CALLER);                         \
    return pass_on("MPI_" #name, next, is_lasting, (buffer_layout[2]){__VA_ARGS__},                \
                   (word[]){a, b, c, d, e, f, g, h, i, j, k, l, m});                               \
  }
#define DEFINE(name, is_lasting, ...)                                                              \
  DEFINE_AS(MPI_, name, is_lasting, __VA_ARGS__) DEFINE_AS(PMPI_, name, is_lasting, __VA_ARGS__)
#define BLOCKING(name, ...) DEFINE(name, false, __VA_ARGS__)
#define LASTING(name, ...) DEFINE(name, true, __VA_ARGS__)
#define BOTH(blocking, nonblocking, ...)                                                           \
  BLOCKING(blocking, __VA_ARGS__) LASTING(nonblocking, __VA_ARGS__)

// clang-format off
#define SEND {1, 2, 3, SENT}
#define RECEIVE {1, 2, 3, RECEIVED}
#define ANY(place) {place, 0, 0, RECEIVED}
#define REDUCTION {1, 3, 4, SENT}, {2, 3, 4, RECEIVED}

BOTH(Send, Isend, SEND) BOTH(Ssend, Issend, SEND) BOTH(Bsend, Ibsend, SEND) BOTH(Rsend, Irsend, SEND)
BOTH(Recv, Irecv, RECEIVE) BOTH(Mrecv, Imrecv, RECEIVE)
BOTH(Sendrecv, Isendrecv, SEND, {6, 7, 8, RECEIVED})
BOTH(Sendrecv_replace, Isendrecv_replace, SEND, RECEIVE)
LASTING(Send_init, SEND) LASTING(Ssend_init, SEND) LASTING(Bsend_init, SEND) LASTING(Rsend_init, SEND)
LASTING(Recv_init, RECEIVE) LASTING(Psend_init, ANY(1)) LASTING(Precv_init, ANY(1))

BOTH(Bcast, Ibcast, {1, 2, 3, SENT_BY_ROOT})
BOTH(Allreduce, Iallreduce, REDUCTION) BOTH(Scan, Iscan, REDUCTION) BOTH(Exscan, Iexscan, REDUCTION)
BOTH(Reduce, Ireduce, {1, 3, 4, SENT}, ANY(2))
BOTH(Reduce_scatter, Ireduce_scatter, ANY(1), ANY(2))
BOTH(Reduce_scatter_block, Ireduce_scatter_block, ANY(1), ANY(2))
BOTH(Gather, Igather, SEND, ANY(4)) BOTH(Gatherv, Igatherv, SEND, ANY(4))
BOTH(Allgather, Iallgather, SEND, ANY(4)) BOTH(Allgatherv, Iallgatherv, SEND, ANY(4))
BOTH(Scatter, Iscatter, ANY(1), {4, 5, 6, RECEIVED}) BOTH(Scatterv, Iscatterv, ANY(1), {5, 6, 7, RECEIVED})
BOTH(Alltoall, Ialltoall, ANY(1), ANY(4)) BOTH(Alltoallv, Ialltoallv, ANY(1), ANY(5))
BOTH(Alltoallw, Ialltoallw, ANY(1), ANY(5))
BOTH(Neighbor_allgather, Ineighbor_allgather, SEND, ANY(4))
BOTH(Neighbor_allgatherv, Ineighbor_allgatherv, SEND, ANY(4))
BOTH(Neighbor_alltoall, Ineighbor_alltoall, ANY(1), ANY(4))
BOTH(Neighbor_alltoallv, Ineighbor_alltoallv, ANY(1), ANY(5))
BOTH(Neighbor_alltoallw, Ineighbor_alltoallw, ANY(1), ANY(5))
LASTING(Bcast_init, ANY(1)) LASTING(Allreduce_init, REDUCTION) LASTING(Reduce_init, ANY(1), ANY(2))
LASTING(Allgather_init, ANY(1), ANY(4)) LASTING(Alltoall_init, ANY(1), ANY(4))
LASTING(Alltoallv_init, ANY(1), ANY(5)) LASTING(Neighbor_alltoallv_init, ANY(1), ANY(5))

LASTING(Win_create, ANY(1)) LASTING(Win_attach, ANY(2))
LASTING(Put, SEND) LASTING(Rput, SEND) LASTING(Get, RECEIVE) LASTING(Rget, RECEIVE)
LASTING(Accumulate, SEND) LASTING(Raccumulate, SEND) LASTING(Get_accumulate, ANY(1), {4, 5, 6, RECEIVED})

BLOCKING(Pack, SEND, ANY(4)) BLOCKING(Unpack, ANY(1), {4, 5, 6, RECEIVED})
BOTH(File_write, File_iwrite, {2, 3, 4, SENT}) BOTH(File_write_all, File_iwrite_all, {2, 3, 4, SENT})
BOTH(File_write_at, File_iwrite_at, {3, 4, 5, SENT}) BOTH(File_write_at_all, File_iwrite_at_all, {3, 4, 5, SENT})
BOTH(File_read, File_iread, {2, 3, 4, RECEIVED}) BOTH(File_read_all, File_iread_all, {2, 3, 4, RECEIVED})
BOTH(File_read_at, File_iread_at, {3, 4, 5, RECEIVED}) BOTH(File_read_at_all, File_iread_at_all, {3, 4, 5, RECEIVED})
    // clang-format on
