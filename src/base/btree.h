// An ordered map from addresses to pointers: a B+tree in which each key of an inner node is the
// largest key below it, so one descent finds the next key and leaves need no links.
// The caller does the locking.
#ifndef LIGHTER_BASE_BTREE_H
#define LIGHTER_BASE_BTREE_H

#include "base/slab.h"

#include <assert.h>

enum { LT_BTREE_CAPACITY = 31 };

typedef struct {
  uintptr_t keys[LT_BTREE_CAPACITY + 1]; // all ones past `count`, so a search needs no bound
  size_t count;
  void *values[LT_BTREE_CAPACITY]; // children, in an inner node
} lt_btree_node;

enum { LT_BTREE_MAX_LEVELS = 16 };

// The way down to the leaf that changed last, which is level 0. Changes tend to come in runs of
// neighbouring keys, and those need no descent.
typedef struct {
  uintptr_t floor, ceiling; // keys above the one and up to the other belong in that leaf
  lt_btree_node *nodes[LT_BTREE_MAX_LEVELS];
  uint8_t indices[LT_BTREE_MAX_LEVELS];
} lt_btree_finger;

// Starts zeroed.
typedef struct {
  lt_btree_node *root;
  size_t inner_levels;
  lt_slab nodes;
  lt_btree_finger finger;
} lt_btree;

// Keys are neither 0 nor all ones. A key of 0 means that nothing was found.
typedef struct {
  uintptr_t key;
  void *value;
} lt_btree_pair;

// The index of the first key above `bound`. It has no branch to mispredict.
LT_INLINE size_t lt_btree_rank(const lt_btree_node *node, uintptr_t bound) {
  const uintptr_t *keys = node->keys;
  size_t at = 8 * (size_t)((keys[7] <= bound) + (keys[15] <= bound) + (keys[23] <= bound));
  at += 2 * (size_t)((keys[at + 1] <= bound) + (keys[at + 3] <= bound) + (keys[at + 5] <= bound));
  return at + (keys[at] <= bound);
}

// The leaf that has the smallest key above `bound`, with that key at `*at`; null if there is none.
LT_INLINE const lt_btree_node *lt_btree_leaf_above(const lt_btree *tree, uintptr_t bound,
                                                   size_t *at) {
  const lt_btree_node *node = tree->root;
  if (!node) return NULL;
  *at = lt_btree_rank(node, bound);
  assert(node->count <= LT_BTREE_CAPACITY);
  if (*at >= node->count) return NULL;
  for (size_t level = tree->inner_levels; level > 0; level--) {
    node = node->values[*at];
    // Fetched beside the keys, the values add no second cache miss.
    for (size_t i = 0; i < LT_BTREE_CAPACITY; i += 8) __builtin_prefetch((void *)&node->values[i]);
    *at = lt_btree_rank(node, bound);
    assert(*at < LT_BTREE_CAPACITY);
  }
  return node;
}

// The pair with the smallest key above `bound`.
LT_INLINE lt_btree_pair lt_btree_above(const lt_btree *tree, uintptr_t bound) {
  size_t at;
  const lt_btree_node *leaf = lt_btree_leaf_above(tree, bound, &at);
  return leaf ? (lt_btree_pair){leaf->keys[at], leaf->values[at]} : (lt_btree_pair){0};
}

// The same, looking first in the leaf that changed last.
LT_INLINE lt_btree_pair lt_btree_above_near_change(const lt_btree *tree, uintptr_t bound) {
  const lt_btree_finger *finger = &tree->finger;
  if (tree->inner_levels && bound >= finger->floor && bound < finger->ceiling) {
    const lt_btree_node *leaf = finger->nodes[0];
    size_t at = lt_btree_rank(leaf, bound);
    if (at < leaf->count) return (lt_btree_pair){leaf->keys[at], leaf->values[at]};
    if (finger->ceiling == UINTPTR_MAX) return (lt_btree_pair){0};
  }
  return lt_btree_above(tree, bound);
}

static inline lt_btree_pair lt_btree_find(const lt_btree *tree, uintptr_t key) {
  lt_btree_pair pair = lt_btree_above(tree, key - 1);
  return pair.key == key ? pair : (lt_btree_pair){0};
}

// Adds the pair, or replaces the key's value, which cannot fail.
// False when out of memory, and then the tree is unchanged.
LT_MUST_USE bool lt_btree_put(lt_btree *tree, uintptr_t key, void *value);

// `key` is in the tree.
void lt_btree_remove(lt_btree *tree, uintptr_t key);

// Removes every key from `first` to `last`, inclusive.
void lt_btree_remove_range(lt_btree *tree, uintptr_t first, uintptr_t last);

void lt_btree_clear(lt_btree *tree);

#endif
