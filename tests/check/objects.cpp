// Mistakes in C++, where the faulting instruction is often a header's.
// clang-format off
#include "cases.h"

#include <algorithm>
#include <vector>

CASE(a_member_pointer) {
  struct field {
    int size = 10;
    double *values = nullptr;
    void clear() {
#pragma omp target map(to : size, values)
      values[size - 1] = 0; // finds: unmapped-access this
    }
  };
  std::vector<double> storage(10);
  field{10, storage.data()}.clear();
}

CASE(a_vectors_elements) {
  std::vector<int> numbers(100);
#pragma omp target map(to : numbers)
  numbers[5] = 1; // finds: unmapped-access numbers
  REQUIRE(numbers[5] == 1);
}

CASE(an_algorithm_that_overruns) {
  std::vector<double> numbers(600);
  double *data = numbers.data();
  int n = opaque(512);
#pragma omp target map(data[:n])
  std::fill(data, data + n + 1, 2.0); // finds: out-of-bounds data
}

CASE(heap_more_than_a_vector_has) {
  std::vector<double> numbers(100);
  double *data = numbers.data();
#pragma omp target map(data[:numbers.size() + 1]) // finds: map-out-of-bounds data
  data[0] = 1;
}
