// Descriptors that no compiler would write, made from this program's own.
#include "harness.h"

#include <dlfcn.h>
#include <elf.h>
#include <omp.h>
#include <string.h>
#include <sys/mman.h>

typedef struct {
  char *begin, *end;
  void *entries[2];
} image;

typedef struct {
  int count;
  image *images;
  void *entries[2];
} descriptor;

static descriptor real, altered;
static image images[2];

// These take the compiler's calls, so that the runtime sees only what a case gives it.
void __tgt_register_lib(const descriptor *given) { real = *given; }
void __tgt_unregister_lib(const descriptor *given) { (void)given; }

static void call_runtime(const char *name) {
  ((void (*)(descriptor *))dlsym(RTLD_NEXT, name))(&altered);
}

static size_t real_size(void) { return (size_t)(real.images->end - real.images->begin); }

// The first `size` bytes of the real image, with unreadable memory after them.
static Elf64_Ehdr *copy_image(int index, size_t size) {
  size_t room = (size / 4096 + 1) * 4096;
  char *area = mmap(NULL, room + 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(area != MAP_FAILED && !mprotect(area, room, PROT_READ | PROT_WRITE));
  images[index] = *real.images;
  images[index].begin = memcpy(area + room - (size + 7) / 8 * 8, real.images->begin, size);
  images[index].end = images[index].begin + size;
  return (Elf64_Ehdr *)images[index].begin;
}

static void register_images(int count) {
  altered = real;
  altered.count = count;
  altered.images = images;
  call_runtime("__tgt_register_lib");
}

int launches;
#pragma omp declare target enter(launches)

static int launch(void) {
  int count = 0;
#pragma omp target map(from : count)
  count = omp_is_initial_device() ? -1 : ++launches;
  return count;
}

static void damage_dynamic_section(Elf64_Ehdr *header, long tag) {
  const Elf64_Phdr *segment = (Elf64_Phdr *)((char *)header + header->e_phoff);
  while (segment->p_type != PT_DYNAMIC) segment++;
  Elf64_Dyn *entry = (Elf64_Dyn *)((char *)header + segment->p_offset);
  while (entry->d_tag != tag) entry++;
  entry->d_un.d_val += 0x1000000;
}

TEST(registering_again_starts_afresh) {
  copy_image(0, real_size());
  copy_image(1, real_size());
  for (int round = 0; round < 2; round++) {
    register_images(2);
    CHECK_EQUAL(launch(), 1);
    CHECK_EQUAL(launch(), 2);
    call_runtime("__tgt_unregister_lib");
  }
}

TEST(an_image_that_fails_to_load_gives_way_to_the_next) {
  damage_dynamic_section(copy_image(0, real_size()), DT_SYMTAB);
  copy_image(1, real_size());
  register_images(2);
  CHECK_EQUAL(launch(), 1);
}

TEST(a_foreign_image_means_the_host,
     .warning = "target regions run on the host: no image of *registration* fits: it was built for nvptx64, *") {
  copy_image(0, real_size())->e_machine = EM_CUDA;
  register_images(1);
  CHECK(launch() == -1 && launch() == -1 && omp_get_num_devices() == 0);
}

TEST(
    a_truncated_image, .environment = "OMP_TARGET_OFFLOAD=mandatory",
    .error = "*registration.c:*mandatory*a device image of * cannot be used: it ends after * bytes*") {
  copy_image(0, real_size() / 2);
  register_images(1);
  launch();
}

TEST(damaged_relocations,
     .error = "*registration.c:*: cannot launch on device 0: *its relocation table is damaged") {
  damage_dynamic_section(copy_image(0, real_size()), DT_RELA);
  register_images(1);
  launch();
}

TEST(damaged_constructors, .error = "*its list of constructors and destructors is damaged") {
  damage_dynamic_section(copy_image(0, real_size()), DT_INIT_ARRAY);
  register_images(1);
  launch();
}

TEST(a_region_that_was_never_registered, .error = "*no registered device code has the region*") {
  launch();
}
