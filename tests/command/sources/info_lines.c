// Constructs whose lines under LIBOMPTARGET_INFO are the same on Lighter and on LLVM's runtime.
int table[3];
#pragma omp declare target to(table)

int main(void) {
  int a[10] = {0}, b[4] = {0}, absent[2], scalar = 1, *nowhere = absent;
#pragma omp target data map(to : a)
  {
#pragma omp target map(tofrom : b[1 : 2]) firstprivate(scalar)
    b[1] = a[0] + scalar;
#pragma omp target update from(a[2 : 3])
#pragma omp target update to(absent)
#pragma omp target enter data map(always, to : a[0 : 5])
#pragma omp target exit data map(release : a[0 : 5])
  }
#pragma omp target enter data map(alloc : b)
#pragma omp target enter data map(alloc : b)
#pragma omp target exit data map(delete : b)
#pragma omp target exit data map(from : absent)
#pragma omp target map(always, from : table)
  table[0] = !nowhere;
#pragma omp target enter data map(to : nowhere[0 : 0])
  return 0;
}
