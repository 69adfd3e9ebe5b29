// What the host and a worker say to each other, whatever carries it.
//
// A request is a list of commands, carried out in order up to the first that fails. The reply is
// their results one after another, or the failure's text. Before it, the worker may report any
// number of faults, and each faulting thread waits for the host's verdict.
//
// A transport may have streams, which carry large payloads beside a request, in the order of their
// commands. They are all completed even after a failure, those from the worker with no bytes.
#ifndef LIGHTER_BACKEND_REMOTE_PROTOCOL_H
#define LIGHTER_BACKEND_REMOTE_PROTOCOL_H

#include "base/batch.h"

enum { LT_MESSAGE_BYTES = 63 * 1024 };

// The page of verdicts. Only the checker gives those that need it, and only on x86-64.
enum { LT_WORKER_PAGE = 4096 };

// Results are in brackets. Images and kernels go by the numbers that the worker gave them.
typedef enum {
  LT_COMMAND_OPEN,         // the device, numbered `amount` [an address in its C library]
  LT_COMMAND_STAGE,        // the bytes at offset `subject` of `amount`, for a later command
  LT_COMMAND_OPEN_LIBRARY, // the bytes are a path; `subject` is 1 for one of the program's own
  LT_COMMAND_LOAD,         // the bytes, with the LT_WIRE_IMAGE_ bits `subject`, and `amount` as
                           // their compilers' versions [lt_wire_image]
  LT_COMMAND_FIND_GLOBAL,  // in image `subject`, of `amount` bytes; the bytes name it [an address]
  LT_COMMAND_FIND_KERNEL,  // likewise [lt_wire_kernel]
  LT_COMMAND_ADD_EXTRAS,   // to image `subject`; `amount` is the lt_wire_list that the bytes are
  LT_COMMAND_START,        // image `subject`, with `amount` devices
  LT_COMMAND_STOP,
  LT_COMMAND_UNLOAD,
  LT_COMMAND_WRITE,    // the bytes at address `subject`
  LT_COMMAND_READ,     // [`amount` bytes from address `subject`]
  LT_COMMAND_FILL,     // `amount` bytes at `subject` with the one byte
  LT_COMMAND_LAUNCH,   // kernel `subject`, with `amount` devices: lt_wire_launch and the parameters
  LT_COMMAND_TIME,     // [the nanoseconds of the launch just before; 0 if that has run already]
  LT_COMMAND_CLOSE,    // `amount` bytes of pages at `subject`, so that any access faults
  LT_COMMAND_REOPEN,   // likewise
  LT_COMMAND_DISCARD,  // pages that a verdict lent
  LT_COMMAND_ALLOCATE, // `amount` bytes, aligned to `subject` [their address, or 0]
  LT_COMMAND_RELEASE,  // what was allocated at `subject`
  LT_COMMAND_COPY,     // rows of `amount` bytes to `subject`: lt_wire_copy
  LT_COMMAND_NOTIFY,   // streams one byte, which tells that the commands before it are complete
  LT_COMMAND_PLACE,    // the bytes are the source line of kernel `subject`
  LT_COMMAND_FOLDER,   // the bytes are the program's current one; `subject` is whether to warn
  LT_COMMAND_ENVIRONMENT, // the bytes are all its variables, each ended by a null byte
  LT_COMMAND_SEAL,        // as REOPEN, but for reading only
  LT_COMMAND_MIRROR,      // image `subject`, before it starts, so that steps leave its pages closed
} lt_command_kind;

// How a command's bytes travel.
typedef enum {
  LT_CARRIED_INLINE,
  LT_CARRIED_STAGED,   // they were too many for one message, and came ahead
  LT_CARRIED_STREAMED, // an lt_wire_stream stands in their place, or in that of the result
} lt_carriage;

// Its bytes follow, padded to a multiple of 8.
typedef struct {
  uint16_t kind;
  uint16_t carriage;
  uint32_t size;
  uint64_t subject, amount;
} lt_command;

// Rows of device memory, which travel with no gaps between them.
typedef struct {
  uint64_t width, count, pitch;
  int32_t rank; // at the other end: the host's is 0
  uint32_t channel;
} lt_wire_stream;

typedef struct {
  uint64_t source; // a device of the same worker and kind
  uint64_t from;
  lt_rows rows;
} lt_wire_copy;

enum { LT_WIRE_IMAGE_HAS_CONTAINER = 1, LT_WIRE_IMAGE_IS_TWIN = 2 };

typedef struct {
  uint64_t image;
  uint64_t bias, begin, end; // where it was loaded
} lt_wire_image;

typedef struct {
  uint64_t kernel; // 0 if there is none
  uint64_t entry;  // the address of its code
} lt_wire_kernel;

typedef enum { LT_WIRE_CONSTRUCTORS, LT_WIRE_DESTRUCTORS, LT_WIRE_COUNTERPARTS } lt_wire_list;

// As in lt_launch.
typedef struct {
  uint64_t trip_count;
  int32_t teams, threads;
  int32_t thread_limit; // from a clause that only the host's libomp was told of; 0 if it has none
  uint32_t team_memory, stack_kib;
  uint8_t environment, groupprivate_fallback, is_deferred;
  uint8_t has_grid; // then six numbers of 32 bits come before the parameters
} lt_wire_launch;

enum { LT_WIRE_GRID_NUMBERS = 6 };

enum { LT_MOST_FRAMES = 16 };

typedef struct {
  uintptr_t value; // 0 if there is no such register
  unsigned number; // as instructions encode it
} lt_fault_register;

typedef struct {
  int32_t signal;
  bool has_address; // not after a general protection fault, such as a wild pointer's
  bool reads, writes, executes, is_atomic, is_traced;
  bool returns;                  // from a function, to an address that holds no code
  bool is_cut_short;             // the trace, by a damaged stack
  uintptr_t address;             // the first byte that was refused
  lt_range access;               // all that the instruction touches there, as far as that is known
  bool is_indexed;               // the address has an index register
  lt_fault_register pointers[2]; // its base, and its index unless that is scaled
  uintptr_t arguments[3];        // of the function, if the instruction calls one
  size_t frame_count;
  uintptr_t frames[LT_MOST_FRAMES]; // within instructions; only the first, unless asked for
} lt_fault;

typedef enum {
  LT_VERDICT_STOP,  // the worker ends
  LT_VERDICT_TRACE, // report it again, with the callers
  LT_VERDICT_OPEN,  // the pages
  LT_VERDICT_STEP,  // open the pages for this one instruction
  LT_VERDICT_LEND,  // make the page, closed, with these contents
} lt_verdict_action;

typedef struct {
  lt_verdict_action action;
  bool allows_writes;
  lt_range pages;
  lt_range close_first;
  unsigned char contents[LT_WORKER_PAGE];
} lt_verdict;

#endif
