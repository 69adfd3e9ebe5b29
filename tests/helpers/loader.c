// Has no device code of its own, and does what its arguments say with libraries like fat.c:
//   open PATH, close, launch DEVICE   the last two act on the library that was opened last
//   use INDEX                         makes an earlier one the last
//   reverse                           turns round the images of the next library that is opened
//   devices                           prints the uid of each
//   storage DEVICE                    prints whether a map and the library's variable copy
//   map DEVICE                        keeps the launches' data on a device
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int omp_get_num_devices(void);
const char *omp_get_uid_from_device(int device);
void *omp_get_mapped_ptr(const void *host, int device);
void __tgt_target_data_begin(int64_t device, int32_t count, void **bases, void **begins,
                             const int64_t *sizes, const int64_t *types);

static void *libraries[8], *current;
static int library_count, value;

typedef struct {
  void *words[4];
} image;

typedef struct {
  int count;
  const image *images;
  void *entries[2];
} descriptor;

static int reverses;

// clang sorts the images, whatever the order of its flags.
__attribute__((visibility("default"))) void __tgt_register_lib(const descriptor *given);
void __tgt_register_lib(const descriptor *given) {
  static image images[8];
  static descriptor reversed;
  if (reverses && given->count <= 8) {
    for (int i = 0; i < given->count; i++) images[i] = given->images[given->count - 1 - i];
    reversed = *given;
    reversed.images = images;
    given = &reversed;
    reverses = 0;
  }
  ((void (*)(const descriptor *))dlsym(RTLD_NEXT, __func__))(given);
}

static void *symbol(const char *name) {
  void *found = dlsym(current, name);
  if (!found) abort();
  return found;
}

static void map_value(int device) {
  void *address = &value;
  __tgt_target_data_begin(device, 1, &address, &address, &(int64_t){sizeof value}, &(int64_t){1});
}

static const char *storage_of(void *host, int device) {
  void *mapped = omp_get_mapped_ptr(host, device);
  return !mapped ? "absent" : mapped == host ? "shared" : "copied";
}

static void list_devices(void) {
  int count = omp_get_num_devices();
  fputs("devices:", stdout);
  for (int device = 0; device < count; device++) printf(" %s", omp_get_uid_from_device(device));
  putchar('\n');
}

static void act(const char *action, const char *argument) {
  int number = (int)strtol(argument, NULL, 10);
  if (strcmp(action, "open") == 0) {
    current = libraries[library_count++ % 8] = dlopen(argument, RTLD_NOW);
    if (!current) abort();
  } else if (strcmp(action, "use") == 0) {
    current = libraries[number];
  } else if (strcmp(action, "launch") == 0) {
    value = 0;
    if (((int (*)(int, int *))symbol("launch"))(number, &value)) printf("ran for %d\n", number);
  } else {
    map_value(number);
    if (strcmp(action, "storage") == 0)
      printf("map %s, variable %s\n", storage_of(&value, number),
             storage_of(symbol("counter"), number));
  }
}

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) {
    if (strcmp(argv[i], "devices") == 0) list_devices();
    else if (strcmp(argv[i], "reverse") == 0) reverses = 1;
    else if (strcmp(argv[i], "close") == 0 && current) dlclose(current);
    else if (++i < argc) act(argv[i - 1], argv[i]);
  }
  return 0;
}
