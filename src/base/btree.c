#include "base/btree.h"

#include <assert.h>
#include <string.h>

enum {
  CAPACITY = LT_BTREE_CAPACITY,
  SPARSE = CAPACITY / 4, // a node this empty joins a sibling if they fit together
  EDGE = 4,              // the smaller part of an uneven split
  MAX_LEVELS = LT_BTREE_MAX_LEVELS,
};

typedef lt_btree_node node;

typedef lt_btree_finger path;

static uintptr_t largest_key(const node *n) { return n->keys[n->count - 1]; }

static void truncate_node(node *n, size_t count) {
  n->count = count;
  memset(&n->keys[count], 0xff, (CAPACITY + 1 - count) * sizeof *n->keys);
}

LT_INLINE void insert_at(node *n, size_t at, lt_btree_pair pair) {
  for (size_t i = n->count++; i > at; i--) {
    n->keys[i] = n->keys[i - 1];
    n->values[i] = n->values[i - 1];
  }
  n->keys[at] = pair.key;
  n->values[at] = pair.value;
}

static inline void remove_at(node *n, size_t at) {
  size_t count = --n->count;
  for (size_t i = at; i < count; i++) {
    n->keys[i] = n->keys[i + 1];
    n->values[i] = n->values[i + 1];
  }
  n->keys[count] = UINTPTR_MAX;
}

static void move_tail(node *to, node *from, size_t first) {
  size_t moved = from->count - first;
  memcpy(&to->keys[to->count], &from->keys[first], moved * sizeof *to->keys);
  memcpy((void *)&to->values[to->count], (void *)&from->values[first], moved * sizeof *to->values);
  to->count += moved;
  truncate_node(from, first);
}

// A key above all others leads to the last leaf.
static LT_NOINLINE void descend(lt_btree *tree, uintptr_t key) {
  path *way = &tree->finger;
  node *n = tree->root;
  way->floor = 0;
  way->ceiling = UINTPTR_MAX;
  for (size_t level = tree->inner_levels; level > 0; level--) {
    size_t at = lt_btree_rank(n, key - 1);
    at = LT_MIN(at, n->count - 1);
    if (at > 0) way->floor = n->keys[at - 1];
    if (at + 1 < n->count) way->ceiling = n->keys[at];
    way->nodes[level] = n;
    way->indices[level] = (uint8_t)at;
    n = n->values[at];
  }
  way->nodes[0] = n;
}

// Moves the finger to the key's leaf, and returns the key's place in it.
LT_INLINE size_t point_at(lt_btree *tree, uintptr_t key) {
  if (key <= tree->finger.floor || key > tree->finger.ceiling) descend(tree, key);
  return lt_btree_rank(tree->finger.nodes[0], key - 1);
}

static void drop_finger(lt_btree *tree) { tree->finger.ceiling = 0; }

static bool take_nodes(lt_btree *tree, node **nodes, size_t count) {
  for (size_t i = 0; i < count; i++) {
    nodes[i] = lt_slab_take(&tree->nodes, sizeof(node));
    if (!nodes[i]) {
      while (i-- > 0) lt_slab_give(&tree->nodes, nodes[i], sizeof(node));
      return false;
    }
    truncate_node(nodes[i], 0);
  }
  return true;
}

// Programs map arrays in address order, up or down, so a split near an edge leaves a full node.
static void split_and_insert(node *left, node *right, size_t at, lt_btree_pair pair) {
  size_t kept = at < EDGE ? EDGE : at > CAPACITY - EDGE ? CAPACITY - EDGE : CAPACITY / 2;
  move_tail(right, left, kept);
  if (at <= kept) insert_at(left, at, pair);
  else insert_at(right, at - kept, pair);
}

static void refresh_keys(const lt_btree *tree, const path *way, size_t from_level) {
  for (size_t level = from_level + 1; level <= tree->inner_levels; level++)
    way->nodes[level]->keys[way->indices[level]] = largest_key(way->nodes[level - 1]);
}

static LT_NOINLINE bool put_with_splits(lt_btree *tree, size_t at, lt_btree_pair pair) {
  path *way = &tree->finger;
  size_t full = 0, levels = tree->inner_levels + 1;
  while (full < levels && way->nodes[full]->count == CAPACITY) full++;
  node *spare[MAX_LEVELS + 1];
  bool grows = full == levels;
  if ((grows && levels == MAX_LEVELS) || !take_nodes(tree, spare, full + grows)) return false;
  if (grows) {
    insert_at(spare[full], 0, (lt_btree_pair){largest_key(tree->root), tree->root});
    tree->root = way->nodes[full] = spare[full];
    way->indices[full] = 0;
    tree->inner_levels++;
  }
  for (size_t level = 0; level < full; level++) {
    split_and_insert(way->nodes[level], spare[level], at, pair);
    at = way->indices[level + 1];
    way->nodes[level + 1]->keys[at++] = largest_key(way->nodes[level]);
    pair = (lt_btree_pair){largest_key(spare[level]), spare[level]};
  }
  insert_at(way->nodes[full], at, pair);
  refresh_keys(tree, way, full);
  drop_finger(tree);
  return true;
}

static LT_NOINLINE bool put_anywhere(lt_btree *tree, uintptr_t key, void *value) {
  if (!tree->root && !take_nodes(tree, &tree->root, 1)) return false;
  size_t at = point_at(tree, key);
  node *leaf = tree->finger.nodes[0];
  if (leaf->keys[at] == key) {
    leaf->values[at] = value;
    return true;
  }
  if (leaf->count == CAPACITY) return put_with_splits(tree, at, (lt_btree_pair){key, value});
  insert_at(leaf, at, (lt_btree_pair){key, value});
  if (at + 1 == leaf->count) refresh_keys(tree, &tree->finger, 0);
  return true;
}

// The table of most programs is a single leaf, and stays one.
static bool is_one_leaf(const lt_btree *tree) { return tree->inner_levels == 0 && tree->root; }

bool lt_btree_put(lt_btree *tree, uintptr_t key, void *value) {
  assert(key != 0 && key != UINTPTR_MAX);
  node *leaf = tree->root;
  if (!is_one_leaf(tree) || leaf->count == CAPACITY) return put_anywhere(tree, key, value);
  size_t at = leaf->count;
  while (at > 0 && leaf->keys[at - 1] >= key) at--;
  if (leaf->keys[at] == key) leaf->values[at] = value;
  else insert_at(leaf, at, (lt_btree_pair){key, value});
  return true;
}

static bool join_children(lt_btree *tree, node *parent, size_t left_at) {
  node *left = parent->values[left_at], *right = parent->values[left_at + 1];
  if (left->count + right->count > CAPACITY - EDGE) return false;
  move_tail(left, right, 0);
  parent->keys[left_at] = largest_key(left);
  remove_at(parent, left_at + 1);
  lt_slab_give(&tree->nodes, right, sizeof(node));
  return true;
}

static void mend_child(lt_btree *tree, node *parent, size_t at) {
  node *child = parent->values[at];
  if (child->count == 0) {
    remove_at(parent, at);
    lt_slab_give(&tree->nodes, child, sizeof(node));
    return;
  }
  parent->keys[at] = largest_key(child);
  if (child->count > SPARSE || (at > 0 && join_children(tree, parent, at - 1))) return;
  if (at + 1 < parent->count) join_children(tree, parent, at);
}

static LT_NOINLINE void mend_after_removal(lt_btree *tree) {
  const path *way = &tree->finger;
  drop_finger(tree);
  if (tree->root->count == 0) {
    lt_slab_give(&tree->nodes, tree->root, sizeof(node));
    tree->root = NULL;
  }
  for (size_t level = 1; level <= tree->inner_levels; level++)
    mend_child(tree, way->nodes[level], way->indices[level]);
  while (tree->inner_levels > 0 && tree->root->count == 1) {
    node *old_root = tree->root;
    tree->root = old_root->values[0];
    tree->inner_levels--;
    lt_slab_give(&tree->nodes, old_root, sizeof(node));
  }
}

static LT_NOINLINE void remove_anywhere(lt_btree *tree, uintptr_t key) {
  size_t at = point_at(tree, key);
  node *leaf = tree->finger.nodes[0];
  assert(leaf->keys[at] == key);
  remove_at(leaf, at);
  if (leaf->count == SPARSE || leaf->count <= 1) mend_after_removal(tree);
  else if (at == leaf->count) refresh_keys(tree, &tree->finger, 0);
}

void lt_btree_remove(lt_btree *tree, uintptr_t key) {
  assert(tree->root);
  // An empty root stays for the next key, unless that would hold on to a large slab.
  if (!is_one_leaf(tree) || lt_slab_is_large(&tree->nodes)) {
    remove_anywhere(tree, key);
    return;
  }
  size_t at = tree->root->count;
  do assert(at > 0);
  while (tree->root->keys[--at] != key);
  remove_at(tree->root, at);
}

void lt_btree_remove_range(lt_btree *tree, uintptr_t first, uintptr_t last) {
  for (uintptr_t key; (key = lt_btree_above(tree, first - 1).key) && key <= last;) {
    size_t at = point_at(tree, key);
    node *leaf = tree->finger.nodes[0];
    size_t end = lt_btree_rank(leaf, last), kept = leaf->count - end;
    memmove(&leaf->keys[at], &leaf->keys[end], kept * sizeof *leaf->keys);
    memmove((void *)&leaf->values[at], (void *)&leaf->values[end], kept * sizeof *leaf->values);
    truncate_node(leaf, at + kept);
    mend_after_removal(tree);
  }
}

void lt_btree_clear(lt_btree *tree) {
  lt_slab_clear(&tree->nodes);
  *tree = (lt_btree){0};
}
