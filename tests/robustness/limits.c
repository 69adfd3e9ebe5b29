// Past a limit the refusal is one message, under a cap on memory. No compiler writes some of these
// constructs, so they are made by hand.
#include "harness.h"

#include <omp.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum { TO = 0x1, POINTER_AND_OBJECT = 0x10, PARAMETER = 0x20, LITERAL = 0x100 };

typedef void mapper(void *handle, void *base, void *begin, int64_t size, int64_t type, void *name);
mapper __tgt_push_mapper_component;
void __tgt_target_data_begin_mapper(void *ident, int64_t device, int32_t count, void **bases,
                                    void **begins, int64_t *sizes, int64_t *types, void *names,
                                    mapper **mappers);

// Beyond what the process has, once its device has started.
static void cap_memory(rlim_t megabytes) {
  char text[64] = "";
#pragma omp target
  {
  }
  FILE *statm = fopen("/proc/self/statm", "r");
  CHECK(statm && fgets(text, sizeof text, statm));
  fclose(statm);
  rlim_t cap = strtoul(text, NULL, 10) * (rlim_t)getpagesize() + (megabytes << 20);
  CHECK(!setrlimit(RLIMIT_AS, &(struct rlimit){cap, cap}));
}

typedef struct node {
  struct node *next;
} node;

static volatile int depth_reached;

// NOLINTNEXTLINE(misc-no-recursion)
static void map_list(void *handle, void *base, void *begin, int64_t size, int64_t type,
                     void *name) {
  node *own = begin;
  __tgt_push_mapper_component(handle, base, begin, size, type, name);
  if (own->next) map_list(handle, &own->next, own->next, size, TO | POINTER_AND_OBJECT, name);
  depth_reached++; // so that the call above keeps its frame
}

static void *enter_list(void *first) {
  __tgt_target_data_begin_mapper(NULL, 0, 1, &first, &first, &(int64_t){sizeof(node)},
                                 &(int64_t){TO}, NULL, (mapper *[]){map_list});
  return NULL;
}

TEST(mappers_may_nest_as_deep_as_the_stack_allows) {
  enum { DEPTH = 20000 };
  static node nodes[2 * DEPTH];
  for (size_t i = 0; i + 1 < DEPTH; i++) nodes[2 * i].next = &nodes[2 * i + 2];
  enter_list(nodes);
  CHECK(depth_reached == DEPTH && omp_target_is_present(&nodes[2 * DEPTH - 2], 0));
}

#define TOO_DEEP "*the mappers of * are nested deeper than the stack allows*"
static node ring = {&ring};

TEST(a_ring_is_refused, .error = TOO_DEEP) {
  cap_memory(600);
  enter_list(&ring);
}

TEST(a_ring_is_refused_on_a_small_stack, .error = TOO_DEEP) {
  pthread_t thread;
  pthread_attr_t attributes;
  CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, 128 << 10));
  CHECK(omp_get_num_devices() && !pthread_create(&thread, &attributes, enter_list, &ring));
  pthread_join(thread, NULL);
}

static void map_for_ever(void *handle, void *base, void *begin, int64_t size, int64_t type,
                         void *name) {
  for (char *next = begin;; next += 2 * size)
    __tgt_push_mapper_component(handle, base, next, size, type, name);
}

TEST(a_mapper_is_stopped_when_memory_ends, .error = "*the host is out of memory*") {
  void *first = &ring;
  cap_memory(64);
  __tgt_target_data_begin_mapper(NULL, 0, 1, &first, &first, &(int64_t){sizeof(node)},
                                 &(int64_t){TO}, NULL, (mapper *[]){map_for_ever});
}

TEST(mappings_end_with_the_memory, .error = "*memory*") {
  char *bytes = malloc((size_t)1 << 28);
  cap_memory(64);
  for (size_t i = 0; bytes && i < (size_t)1 << 27; i++) {
#pragma omp target enter data map(alloc : bytes[2 * i : 1])
  }
  free(bytes);
}

TEST(too_many_arguments, .error = "*the kernel has 65537 arguments, and the limit is 65536*") {
  enum { COUNT = 65537 };
  static void *values[COUNT];
  static int64_t sizes[COUNT], types[COUNT];
  for (size_t i = 0; i < COUNT; i++) types[i] = PARAMETER | LITERAL;
  cap_memory(64);
  __tgt_target_data_begin_mapper(NULL, 0, COUNT, values, values, sizes, types, NULL, NULL);
}

TEST(the_most_cpu_devices_work_under_a_cap, .environment = "LIGHTER_CPU_DEVICES=256") {
  cap_memory(256);
  int sum = 0;
  for (int device = 0; device < omp_get_num_devices(); device++) {
#pragma omp target device(device) map(tofrom : sum)
    sum += omp_get_device_num();
  }
  CHECK_EQUAL(sum, 255 * 256 / 2);
}
