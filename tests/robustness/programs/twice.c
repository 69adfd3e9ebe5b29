// Takes the tour twice, so that whatever a failure left behind meets a second use. It then gives
// back all that it can, so that what Lighter still holds can be compared between runs.
// Usage: twice LIBRARY [detour]
#include "tour.h"

#include <omp.h>

__attribute__((weak)) void injector_relent(void);

int main(int argc, char **argv) {
  EXPECT(argc >= 2);
  for (int round = 0; round < 2; round++) {
    // With no device, the routines would mean the host, and the construct stops the program.
    if (omp_get_num_devices()) tour_routines(0, omp_get_num_devices() - 1);
    EXPECT(tour_count(0) == 1);
    tour_maps(0);
    tour_teams(0);
    tour_nowait(0);
    if (argc > 2) tour_detour(0);
    tour_library(argv[1], 0);
    EXPECT(tour_count(0) == 2);
    for (int device = 0; device < omp_get_num_devices(); device++)
      EXPECT(omp_pause_resource(omp_pause_hard, device) == 0);
    if (injector_relent) injector_relent();
  }
}
