// A kernel that needs no device runtime, so any GPU can be its target.
#ifdef SHARED
#pragma omp requires unified_shared_memory
#endif

#pragma omp declare target
long table[3] = {7};
#pragma omp end declare target

int main(void) {
  long result = 0;
#pragma omp target teams ompx_bare num_teams(1) thread_limit(1) map(from : result)
  result = table[0];
  return result != 7;
}
