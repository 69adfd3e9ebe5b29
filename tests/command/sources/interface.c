// Wastes a little of everything, so that a profile of it has every field.
int main(void) {
  static int in[4096], out[4096];
  for (int round = 0; round < 4; round++) {
#pragma omp target map(tofrom : in, out)
    out[round] = in[round] + 1;
  }
  return out[3] != 1;
}
