// The parts of the tour that have no kernels. A routine may report a failure: then it must have
// changed nothing, and must work once the cause is gone.
#include "tour.h"

#include <dlfcn.h>
#include <omp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

void *llvm_omp_target_alloc_host(size_t size, int device);
void llvm_omp_target_free_host(void *memory, int device);
__attribute__((weak)) void injector_relent(void);

// More blocks than a node of a tree holds.
enum { BLOCKS = 34, SMALL = 64, LARGE = 256 << 10, SIDE = 8 };

#define INSIST_AFTER(succeeds, is_unchanged)                                                       \
  do {                                                                                             \
    if (succeeds) break;                                                                           \
    EXPECT(injector_relent);                                                                       \
    injector_relent();                                                                             \
    EXPECT(is_unchanged);                                                                          \
    if (!(succeeds)) _exit(TOUR_GAVE_UP);                                                          \
  } while (0)
#define INSIST(succeeds) INSIST_AFTER(succeeds, true)

static bool are_associated(char (*hosts)[SMALL], char *block, int count, int device) {
  for (int i = 0; i < BLOCKS; i++)
    if (omp_get_mapped_ptr(hosts[i], device) != (i < count ? block + (size_t)i * SMALL : NULL))
      return false;
  return true;
}

static void associate(int device) {
  char hosts[BLOCKS][SMALL], *block;
  INSIST((block = omp_target_alloc(sizeof hosts, device)));
  for (int i = 0; i < BLOCKS; i++)
    INSIST_AFTER(omp_target_associate_ptr(hosts[i], block, SMALL, (size_t)i * SMALL, device) == 0,
                 are_associated(hosts, block, i, device));
  EXPECT(are_associated(hosts, block, BLOCKS, device));
  for (int i = BLOCKS; i-- > 0;)
    INSIST_AFTER(omp_target_disassociate_ptr(hosts[i], device) == 0,
                 are_associated(hosts, block, i + 1, device));
  EXPECT(are_associated(hosts, block, 0, device));
  omp_target_free(block, device);
}

static void copy_a_rectangle(char *memory, int device) {
  const size_t volume[] = {2, 2}, corner[] = {1, 1}, origin[] = {0, 0}, sides[] = {SIDE, SIDE};
  char square[SIDE][SIDE] = {{1, 2}, {3, 4}};
  int host = omp_get_initial_device();
  INSIST(omp_target_memcpy_rect(memory, square, 1, 2, volume, corner, origin, sides, sides, device,
                                host) == 0);
  INSIST(omp_target_memcpy(square, memory, sizeof square, 0, 0, host, device) == 0);
  EXPECT(square[1][1] == 1 && square[2][2] == 4 && square[2][3] == 7);
}

static void copy_round(int device, int other) {
  int host = omp_get_initial_device();
  char *plain = malloc(LARGE), *here, *there, *pinned;
  memset(plain, 7, LARGE);
  INSIST((here = omp_target_alloc(LARGE, device)));
  INSIST((there = omp_target_alloc(LARGE, other)));
  INSIST((pinned = llvm_omp_target_alloc_host(LARGE, device)));
  INSIST(omp_target_memcpy(here, plain, LARGE, 0, 0, device, host) == 0);
  INSIST(omp_target_memset(here + LARGE - SMALL, 9, SMALL, device));
  INSIST(omp_target_memcpy(there, here, LARGE, 0, 0, other, device) == 0);
  INSIST(omp_target_memcpy(pinned, there, LARGE, 0, 0, host, other) == 0);
  memset(plain + LARGE - SMALL, 9, SMALL);
  EXPECT(memcmp(plain, pinned, LARGE) == 0);
  copy_a_rectangle(here, device);
  llvm_omp_target_free_host(pinned, device);
  omp_target_free(there, other);
  omp_target_free(here, device);
  free(plain);
}

void tour_routines(int device, int other) {
  copy_round(device, other);
  associate(device);
}

// Threads share a copy of this size, and a GPU's goes through staging buffers.
void tour_detour(int device) {
  enum { HUGE = 3 << 20 };
  int host = omp_get_initial_device();
  char *plain = calloc(1, HUGE), *there;
  plain[HUGE - 1] = 5;
  INSIST((there = omp_target_alloc(HUGE, device)));
  INSIST(omp_target_memcpy(there, plain, HUGE, 0, 0, device, host) == 0);
  INSIST(omp_target_memcpy_async(plain, there, 1, 0, HUGE - 1, host, device, 0, NULL) == 0);
#pragma omp taskwait
  EXPECT(plain[0] == 5);
  omp_target_free(there, device);
  free(plain);
  omp_interop_t interop = omp_interop_none;
#pragma omp interop init(targetsync : interop) device(device)
#pragma omp interop destroy(interop) device(device)
}

void tour_library(const char *path, int device) {
  void *library = dlopen(path, RTLD_NOW);
  EXPECT(library);
  int (*count)(int) = (int (*)(int))dlsym(library, "tour_count");
  for (int wanted = 1; wanted <= 2; wanted++) EXPECT(count(device) == wanted);
  EXPECT(dlclose(library) == 0);
}
