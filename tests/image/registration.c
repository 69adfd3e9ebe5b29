// Descriptors that no compiler would write, made from this program's own.
#include "harness.h"

#include <dlfcn.h>
#include <elf.h>
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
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
static image images[3];

// These take the compiler's calls, so that the runtime sees only what a case gives it.
void __tgt_register_lib(const descriptor *given) {
  static image bare;
  real = *given;
  bare = *real.images;
  real.images = &bare;
  bare.begin = memmem(bare.begin, (size_t)(bare.end - bare.begin), ELFMAG, SELFMAG);
}
void __tgt_unregister_lib(const descriptor *given) { (void)given; }
__attribute__((nodebug)) void __tgt_register_requires(int64_t bits) { (void)bits; }

static void call_runtime_with(const char *name, const descriptor *given) {
  ((void (*)(const descriptor *))dlsym(RTLD_NEXT, name))(given);
}

static void call_runtime(const char *name) { call_runtime_with(name, &altered); }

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

enum { UNMARKED = 0x4d61726b };
int launches, mark = UNMARKED;
#pragma omp declare target(launches, mark)

static int launch_on(int device) {
  int count = 0;
#pragma omp target map(from : count) device(device)
  count = omp_is_initial_device() ? -1 : ++launches;
  return count;
}

static int launch(void) { return launch_on(0); }

static Elf64_Phdr *find_segment(Elf64_Ehdr *header, unsigned type) {
  Elf64_Phdr *segment = (Elf64_Phdr *)((char *)header + header->e_phoff);
  while (segment->p_type != type) segment++;
  return segment;
}

// A copy whose variable `mark` starts as `level`, in a container of version 2 that names the level.
static Elf64_Ehdr *copy_image_for_level(int index, int level) {
  struct {
    uint32_t magic, version;
    uint64_t size, first_record, records;
    uint16_t payload_kind, producer;
    uint32_t flags;
    uint64_t first_string, strings, payload, payload_size, key, value, value_size;
    char name[5], arch[11];
  } header = {0xad10ff10,
              2,
              sizeof header + real_size(),
              32,
              1,
              1,
              1,
              0,
              72,
              1,
              sizeof header,
              real_size(),
              96,
              101,
              9,
              "arch",
              "x86-64-v?"};
  header.arch[8] = (char)('0' + level);
  char *container =
      mmap(NULL, header.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(container != MAP_FAILED);
  memcpy(container, &header, sizeof header);
  Elf64_Ehdr *elf = memcpy(container + sizeof header, real.images->begin, real_size());
  size_t data = find_segment(elf, PT_DYNAMIC)->p_offset;
  void *initial = memmem((char *)elf + data, real_size() - data, &(int){UNMARKED}, sizeof(int));
  CHECK(initial);
  memcpy(initial, &level, sizeof level);
  images[index] = (image){container, container + header.size, {real.entries[0], real.entries[1]}};
  return elf;
}

static int loaded_level(void) {
#pragma omp target update from(mark)
  return mark;
}

static int count_loaded_images(void) {
  char line[512];
  int count = 0;
  FILE *maps = fopen("/proc/self/maps", "r");
  CHECK(maps);
  while (fgets(line, sizeof line, maps)) count += strstr(line, "r-xp") && strstr(line, "memfd:");
  fclose(maps);
  return count;
}

static void damage_dynamic_section(Elf64_Ehdr *header, long tag) {
  Elf64_Dyn *entry = (Elf64_Dyn *)((char *)header + find_segment(header, PT_DYNAMIC)->p_offset);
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

// Any processor that can run these tests has level 2.
TEST(the_highest_level_loads_whatever_the_order) {
  int best = __builtin_cpu_supports("avx512vl") ? 4 : 2, levels[] = {1, 2, 4};
  for (int first = 0; first < 3; first++) {
    for (int i = 0; i < 3; i++) copy_image_for_level(i, levels[(first + i) % 3]);
    register_images(3);
    CHECK_EQUAL(loaded_level(), best);
    CHECK(launch() == 1 && count_loaded_images() == 1);
    call_runtime("__tgt_unregister_lib");
  }
}

TEST(an_image_that_fails_to_load_gives_way_to_the_next) {
  copy_image_for_level(0, 1);
  damage_dynamic_section(copy_image_for_level(1, 2), DT_SYMTAB);
  register_images(2);
  CHECK(loaded_level() == 1 && launch() == 1);
}

TEST(images_load_on_a_devices_first_use) {
  copy_image(0, real_size());
  register_images(1);
  CHECK(omp_get_num_devices() == 4 && count_loaded_images() == 0);
  CHECK(launch_on(2) == 1 && count_loaded_images() == 1);
}

// The damage is to fields that Lighter checks and the dynamic loader does not need.
TEST(an_image_is_checked_once_for_all_devices) {
  Elf64_Ehdr *header = copy_image(0, real_size());
  register_images(1);
  header->e_shoff += 0x1000000;
  CHECK_EQUAL(launch_on(0), 1);
  find_segment(header, PT_DYNAMIC)->p_filesz += 0x1000000;
  CHECK_EQUAL(launch_on(1), 1);
}

TEST(unregistering_releases_what_was_loaded_and_reads_nothing) {
  copy_image_for_level(0, 1);
  copy_image_for_level(1, 2);
  register_images(2);
  CHECK(launch_on(0) == 1 && launch_on(3) == 1 && count_loaded_images() == 2);
  for (int i = 0; i < 2; i++) munmap(images[i].begin, (size_t)(images[i].end - images[i].begin));
  memset(&altered, 0xff, sizeof altered);
  call_runtime("__tgt_unregister_lib");
  CHECK_EQUAL(count_loaded_images(), 0);
}

// As when two sets of images were wrapped for one source file.
TEST(a_descriptor_that_does_not_fit_suppresses_no_other) {
  static descriptor foreign;
  copy_image(0, real_size());
  copy_image(1, real_size())->e_machine = EM_CUDA;
  foreign = real;
  foreign.images = &images[1];
  call_runtime_with("__tgt_register_lib", &foreign);
  register_images(1);
  CHECK_EQUAL(launch(), 1);
  call_runtime_with("__tgt_unregister_lib", &foreign);
  CHECK_EQUAL(launch(), 2);
}

TEST(entries_of_other_languages_are_passed_over) {
  enum { CUDA = 2 };
  static int variable;
  struct {
    uint64_t zero;
    uint16_t version, producer;
    uint32_t flags;
    const void *host, *name;
    uint64_t size, rest[2];
  } foreign = {0, 1, CUDA, 0, &variable, "not_in_the_image", sizeof variable, {0}};
  static _Alignas(8) char table[4096];
  size_t size = (size_t)((char *)real.entries[1] - (char *)real.entries[0]);
  CHECK(size + sizeof foreign <= sizeof table);
  memcpy(table, &foreign, sizeof foreign);
  memcpy(table + sizeof foreign, real.entries[0], size);
  real.entries[0] = table;
  real.entries[1] = table + sizeof foreign + size;
  copy_image(0, real_size());
  register_images(1);
  CHECK(launch() == 1 && !omp_target_is_present(&variable, 0));
}

TEST(too_many_images, .error = "*it has 5000 images, and the limit is 4096") {
  register_images(5000);
}

static void require(int64_t bits) {
  ((void (*)(int64_t))dlsym(RTLD_NEXT, "__tgt_register_requires"))(bits);
}

TEST(
    a_requirement_that_no_device_meets_means_the_host,
    .warning = "target regions run on the host: *registration' requires reverse_offload, which *") {
  copy_image(0, real_size());
  require(0x2);
  register_images(1);
  CHECK(launch() == -1 && omp_get_num_devices() == 0);
}

TEST(a_mandatory_offload_names_the_requirement, .environment = "OMP_TARGET_OFFLOAD=mandatory",
     .error = "*registration.c:*mandatory*requires reverse_offload, which the machine's x86-64*") {
  copy_image(0, real_size());
  require(0x2);
  register_images(1);
  launch();
}

TEST(a_requirement_goes_with_its_library) {
  copy_image(0, real_size());
  require(0x2);
  register_images(1);
  CHECK_EQUAL(omp_get_num_devices(), 0);
  call_runtime("__tgt_unregister_lib");
  register_images(1);
  CHECK_EQUAL(launch(), 1);
}

TEST(a_foreign_image_means_the_host,
     .warning = "target regions run on the host: no image of *registration* fits: it was built for "
                "nvptx64, *") {
  copy_image(0, real_size())->e_machine = EM_CUDA;
  register_images(1);
  CHECK(launch() == -1 && launch() == -1 && omp_get_num_devices() == 0);
}

TEST(a_truncated_image, .environment = "OMP_TARGET_OFFLOAD=mandatory",
     .error =
         "*registration.c:*mandatory*a device image of * cannot be used: it ends after * bytes*") {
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

// Its images have no such list.
#if __clang_major__ != 15
TEST(damaged_constructors, .error = "*its list of constructors and destructors is damaged") {
  damage_dynamic_section(copy_image(0, real_size()), DT_INIT_ARRAY);
  register_images(1);
  launch();
}

#endif

TEST(a_region_that_was_never_registered, .error = "*no registered device code has the region*") {
  launch();
}
