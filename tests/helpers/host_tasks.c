// A library with tasks and no device code.
void double_later(int *cell) {
#pragma omp task depend(inout : cell[0])
  *cell *= 2;
}
