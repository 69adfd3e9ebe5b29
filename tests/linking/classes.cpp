// A class whose table of virtual functions is in a library, and one that inherits from it.
#include "expect.h"

#pragma omp begin declare target
struct Square {
  int side = 2;
  virtual int area() const;
  virtual int corners() const;
};

struct Cube : Square {
  int corners() const override { return omp_is_initial_device() ? -1 : 8; }
};
extern int scale;
#pragma omp end declare target

#ifdef LIBRARY
#pragma omp begin declare target
int scale = 1;
int Square::area() const { return side * side * scale; }
int Square::corners() const { return 4; }
#pragma omp end declare target
#else
template <class T> static int describe() {
  T shape;
  int answer = 0;
#pragma omp target map(shape, answer)
  {
    scale = 10;
    const Square *volatile pointer = &shape;
    answer = pointer->area() + pointer->corners();
  }
  const Square *volatile pointer = &shape;
  EXPECT(pointer->area(), 4);
  return answer;
}

int main() {
  EXPECT(describe<Square>(), 44);
  EXPECT(describe<Cube>(), 48);
}
#endif
