// An indirect function that starts as it does when a debugger has a breakpoint there.
int calls;
#pragma omp declare target(calls)

#pragma omp begin declare target indirect
void count(void) {
  __builtin_debugtrap();
  calls++;
}
#pragma omp end declare target

int main(void) {
#pragma omp target
  calls = 0;
}
