// What has been compiled, in a folder that only the user can reach. Nothing here fails: whatever is
// damaged, or cannot be read or written, is just not there.
#ifndef LIGHTER_JIT_CACHE_H
#define LIGHTER_JIT_CACHE_H

#include "image/bytes.h"

typedef struct {
  uint64_t low, high;
} lt_cache_key;

// The key that stands for an earlier one and for these bytes.
lt_cache_key lt_cache_key_with(lt_cache_key key, const void *bytes, size_t size);

// From malloc; null if there is to be no cache. The others take that too.
char *lt_cache_folder(void);

// From malloc; null at `at` if it is not there.
lt_bytes lt_cache_read(const char *folder, lt_cache_key key);

// Makes room by removing what has gone unused for longest. SIGXFSZ must be blocked.
void lt_cache_write(const char *folder, lt_cache_key key, lt_bytes contents);

// Waits while another thread or process makes the entry. The caller reads it again, makes it if it
// is still missing, and then passes the result of this on.
int lt_cache_claim(const char *folder, lt_cache_key key);
void lt_cache_release(const char *folder, lt_cache_key key, int claim);

// All of a file from `start` on, from malloc; null at `at` on failure.
lt_bytes lt_file_read(int file, size_t start);
LT_MUST_USE bool lt_file_write(int file, lt_bytes bytes);

#endif
