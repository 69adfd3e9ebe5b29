// Global objects, which the device constructs and destroys by itself.
#include "body.h"

#pragma omp begin declare target
volatile int constructed = 0; // so that the compiler cannot run the constructors itself

struct numbered {
  int number;
  bool says_goodbye = false;
  numbered() noexcept : number(constructed + 1) { constructed = number; }
  ~numbered() {
    if (says_goodbye) say(number);
  }
};

numbered first_object, second_object;
#pragma omp end declare target

TEST(constructors_run_once_and_in_order) {
  first_object.number = second_object.number = 0;
  for (int round = 0; round < 2; round++) {
    int digits = 0;
#pragma omp target map(from : digits)
    digits = 100 * constructed + 10 * first_object.number + second_object.number;
    CHECK_EQUAL(digits, 212);
  }
}

TEST(destructors_run_at_exit, .output = "number 2\n") {
  int will_print = 0;
#pragma omp target map(from : will_print)
  second_object.says_goodbye = true, will_print = has_libc;
  second_object.says_goodbye = !will_print;
}
