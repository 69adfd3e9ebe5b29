// A library whose one kernel builds for GPUs with no device runtime.

#ifdef SHARED_MEMORY
#pragma omp requires unified_shared_memory
#else
int counter = 1;
#pragma omp declare target(counter)
#endif

// Returns 2 if the kernel really ran, which on a synthetic GPU it does not.
int launch(int device, int *value) {
#ifdef BARE
#pragma omp target teams ompx_bare num_teams(1) thread_limit(1) map(value[0 : 1]) device(device)
#else
#pragma omp target map(value[0 : 1]) device(device)
#endif
  *value = 2;
  return *value;
}
