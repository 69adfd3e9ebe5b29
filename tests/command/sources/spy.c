// Stands in for the runtime, and prints each call among the program's constructors and destructors.
#include <stdint.h>
#include <stdio.h>

typedef struct {
  uint64_t zero;
  uint16_t version, producer;
  uint32_t flags;
  const void *host;
  const char *name;
  uint64_t size, data, auxiliary;
} entry;

typedef struct {
  int image_count;
  const void *images;
  const entry *begin, *end;
} descriptor;

void __tgt_register_lib(const descriptor *given) {
  printf("register %d:", given->image_count);
  for (const entry *at = given->begin; at < given->end; at++)
    if (at->data) printf(" requires=%d", (int)at->data);
    else printf(" %s", at->size ? at->name : "kernel");
  putchar('\n');
}

void __tgt_unregister_lib(const descriptor *given) {
  printf("unregister %d\n", given->image_count);
}
void __tgt_register_requires(void) { puts("requires"); }
int __tgt_target_kernel(void) { return 1; }
int __tgt_target_mapper(void) { return 1; }
void __tgt_target_data_update_mapper(void) {}

__attribute__((constructor(101))) static void start(void) { puts("constructor"); }
__attribute__((destructor(101))) static void end(void) { puts("destructor"); }
