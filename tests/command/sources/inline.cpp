// Its image exports more than the host registers: a vtable, a static local and a device's variable.
extern "C" int printf(const char *, ...);

#pragma omp declare target
struct shape {
  virtual int corners() { return 2; }
};
inline int tuned = 4;
inline int count() {
  static int calls;
  return ++calls;
}
#pragma omp end declare target

int device_only = 9;
#pragma omp declare target to(device_only) device_type(nohost)

int main() {
  int sum = 0;
  tuned = 40;
#pragma omp target update to(tuned)
#pragma omp target map(from : sum)
  sum = shape().corners() + tuned + count();
  printf("%d\n", sum);
}
