// Device memory, kept for reuse so that mapping does not call the driver or the kernel.
//
// Sizes are rounded up to classes. Small blocks are cut from spans that grow with demand; a large
// block is a span of its own. Empty spans wait for reuse up to a limit, and the oldest go first.
// All bookkeeping is on the host, which may not be able to read the memory itself.
#ifndef LIGHTER_RUNTIME_POOL_H
#define LIGHTER_RUNTIME_POOL_H

#include "backend/backend.h"
#include "map/plan.h"

enum { LT_POOL_CLASSES = 112 + 16 * 36 };

typedef struct lt_span lt_span;

typedef struct {
  const lt_backend *backend;
  lt_backend_device *device;
  size_t idle_limit;
  bool is_exact; // each block is allocated by itself, with no rounding, and released at once
  lt_mutex lock;
  size_t held_bytes, idle_bytes; // from the back end; and of those, in empty spans
  lt_span *newest_idle, *oldest_idle;
  unsigned colour;
  struct {
    lt_span *with_room;
    size_t bytes;
  } classes[LT_POOL_CLASSES];
} lt_pool;

// `pool` is zeroed.
void lt_pool_init(lt_pool *pool, const lt_backend *backend, lt_backend_device *device,
                  size_t idle_limit);

// The caller holds the pool's lock, which this may let go of for a while. False if there is no
// room.
LT_MUST_USE bool lt_pool_take(lt_pool *pool, lt_need need, lt_block *block);

// All the memory of a block that was cut from a span, with what rounding added. Else it is empty.
lt_range lt_pool_extent(lt_block block);

void lt_pool_free(lt_pool *pool, const lt_block *blocks, size_t count);

// Gives every empty span back to the back end.
void lt_pool_trim(lt_pool *pool);

size_t lt_pool_held_bytes(lt_pool *pool);

#endif
