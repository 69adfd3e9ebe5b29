// Waste in C++, marked as in profile_waste.c.
#include <vector>

enum { N = 1000, TIMES = 10 };

#pragma omp declare target
int sink;
int *global;
#pragma omp end declare target

struct span {
  long size;
  int *data;
};
struct owner {
  long size;
  int *data;
};
#pragma omp declare mapper(owner o) map(o, o.data[0 : o.size])

template <class T> T v[N];

template <class T> static void read_vector() {
  std::vector<T> values(N);
  T *data = values.data();
  for (int i = 0; i < TIMES; i++) {
    // finds: duplicate-transfer data 18 108000
    // finds: repeated-allocation data 20 120000
#pragma omp target map(to : data[0 : N])
    sink += data[i] > 0;
  }
}

static void with_pointer() {
  static int storage[N];
  static span s = {N, storage};
#pragma omp target enter data map(to : s)
  for (int i = 0; i < TIMES; i++) {
    // finds: duplicate-transfer s.data 9 36000
    // finds: repeated-allocation s.data 10 40000
#pragma omp target enter data map(to : s.data[0 : N])
#pragma omp target
    sink += s.data[i];
#pragma omp target exit data map(release : s.data[0 : N])
  }
#pragma omp target exit data map(release : s)
}

static void with_mapper() {
  static int storage[N];
  static owner whole = {N, storage};
  for (int i = 0; i < TIMES; i++) {
    // finds: duplicate-transfer o.data 9 36000
    // finds: repeated-allocation o.data 10 40000
    // finds: duplicate-transfer o 9 144
    // finds: repeated-allocation o 10 160
#pragma omp target map(to : whole)
    sink += whole.data[i];
  }
}

static void hoisted() {
  static int storage[2][N];
  static owner whole = {N, storage[0]};
  global = storage[1];
#pragma omp target data map(to : whole, global[0 : N])
  for (int i = 0; i < TIMES; i++) {
#pragma omp target
    sink += whole.data[i] + global[i];
  }
}

static void with_odd_names();

int main() {
  read_vector<int>();
  read_vector<double>();
  with_pointer();
  with_mapper();
  hoisted();
  with_odd_names();
}

#line 100 "</script><b id=injected>\377\033[31m.cpp"
static void with_odd_names() {
#pragma omp target map(tofrom : v<int>["</script><!--"[0] : 10])
  sink++;
}
