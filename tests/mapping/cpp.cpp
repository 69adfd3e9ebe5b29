// Lambdas, classes, and objects with constructors and destructors.
#include "harness.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <omp.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

// Earlier compilers leave this kernel out of the image.
#if __clang_major__ >= 16
template <typename Body> static void for_each_on_device(int count, Body body) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < count; i++) body(i);
}

TEST(a_lambda_captures_device_addresses) {
  std::vector<int> storage(16, 1);
  int *values = storage.data(), factor = 3;
#pragma omp target data map(values[0 : 16]) map(to : factor)
  {
    factor = 100;
    for_each_on_device(16, [values, &factor](int i) { values[i] += i * factor; });
    CHECK_EQUAL(storage[5], 1);
  }
  CHECK_EQUAL(storage[5], 16);
}

namespace {

struct Counter {
  long unmapped = 0;
  int cells[4] = {};

  void add_through_whole_object(int *more) {
#pragma omp target data map(this[0 : 1]) map(more[0 : 4])
    {
      for_each_on_device(4, [this](int i) { cells[i] += 1; });
      for_each_on_device(4, [this, more](int i) { [&] { more[i] += cells[i] += 1; }(); });
      CHECK(cells[3] == 0 && more[3] == 0);
    }
  }

  void add_through_members() {
#pragma omp target data map(cells)
    {
      for_each_on_device(4, [this](int i) { cells[i] += 1; });
      CHECK_EQUAL(cells[3], 2);
    }
  }

  void add_through_mapped_closure() {
    auto add = [this] { cells[0] += 10; };
#pragma omp target data map(this[0 : 1]) map(add)
    {
#pragma omp target map(add)
      add();
      CHECK_EQUAL(cells[0], 3);
    }
    add();
  }
};

// clang describes a copy of the object as it does the pointer to it.
template <typename Value> struct Copied {
  Value value;
  Value count_twice() {
    Value result = 0;
    auto next = [*this]() mutable { return ++value; };
#pragma omp target map(next, result)
    result = next();
    return result + next();
  }
};

} // namespace

TEST(a_lambda_that_captured_this_reaches_the_mapped_object) {
  Counter counter;
  int more[4] = {};
  counter.add_through_whole_object(more);
  CHECK(counter.cells[3] == 2 && more[3] == 2);
  counter.add_through_members();
  CHECK_EQUAL(counter.cells[3], 3);
  counter.add_through_mapped_closure();
  CHECK_EQUAL(counter.cells[0], 23);
}

TEST(a_copy_of_this_is_not_taken_for_a_pointer) {
  CHECK_EQUAL(Copied<long>{1}.count_twice(), 5);
  CHECK_EQUAL(Copied<short>{1}.count_twice(), 5);
}
#endif

TEST(a_mapped_lambda_keeps_its_host_addresses) {
  int total = 1;
  auto add = [&total](int amount) { total += amount; };
#pragma omp target data map(total) map(add)
  {
#pragma omp target map(add)
    add(10);
    CHECK_EQUAL(total, 1);
  }
  add(100);
  CHECK_EQUAL(total, 111);
}

namespace {

class Field {
public:
  explicit Field(int length) : length(length), values(new double[length]()) {
#pragma omp target enter data map(to : this[0 : 1])
#pragma omp target enter data map(to : values[0 : length])
  }
  ~Field() {
#pragma omp target exit data map(delete : values[0 : length])
#pragma omp target exit data map(delete : this[0 : 1])
    delete[] values;
  }
  double add_and_sum(double amount) {
    double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int i = 0; i < length; i++) sum += values[i] += amount;
    return sum;
  }
  double first_on_host() const { return values[0]; }

private:
  int length;
  double *values;
};

bool is_case(const char *name) { return std::strcmp(harness_case(), name) == 0; }

} // namespace

TEST(a_class_keeps_its_data_on_the_device) {
  Field field(100);
  CHECK_EQUAL(field.add_and_sum(1), 100);
  CHECK_EQUAL(field.add_and_sum(2), 300);
  CHECK_EQUAL(field.first_on_host(), 0);
}

#pragma omp begin declare target
int bonus = 1;
static char trail[8];

struct Footstep {
  char letter;
  explicit Footstep(char letter) noexcept : letter(letter) { trail[std::strlen(trail)] = letter; }
  ~Footstep() {
    if (bonus == 2 && !omp_is_initial_device()) std::putchar(letter);
  }
};
Footstep left('a'), right('b');
#pragma omp end declare target

TEST(device_objects_are_built_in_order_and_destroyed_in_reverse, .output = "ba") {
  bool is_in_order = false;
#pragma omp target map(from : is_in_order)
  is_in_order = std::strcmp(trail, "ab") == 0 && ++bonus == 2;
  CHECK(is_in_order);
}

// Earlier compilers do not list the table.
#if __clang_major__ >= 22
struct Shape {
  virtual int corners() const { return 0; }
  virtual int score() const { return 0; }
};

struct Square : Shape {
  int score() const override { return 4 + bonus; }
};

TEST(a_virtual_call_reaches_the_device_function) {
  Square square;
  const Shape *shape = &square;
  int score = 0;
  bonus = 100;
#pragma omp target map(to : square) map(from : score)
  score = shape->score();
  CHECK_EQUAL(score, 5);
  const Shape *volatile on_host = shape;
  CHECK_EQUAL(on_host->score(), 104);
}
#endif

#pragma omp begin declare target
struct Witness {
  int built_on, steps = 0;
  Witness() noexcept : built_on(omp_is_initial_device() ? -1 : omp_get_device_num()) {}
  ~Witness() {
    if (steps && !omp_is_initial_device()) std::printf("destroyed after %d steps\n", steps);
  }
};
static Witness witness;
#pragma omp end declare target

static void step(int wanted) {
  int got = 0;
#pragma omp target teams num_teams(1) map(from : got) device(2)
#pragma omp parallel num_threads(2)
#pragma omp single
  got = witness.built_on == 2 ? ++witness.steps : -1;
  CHECK_EQUAL(got, wanted);
}

static struct Bracket {
  Bracket() noexcept {
    if (is_case("device_objects_outlive_every_host_destructor")) step(1);
  }
  ~Bracket() {
    if (is_case("device_objects_outlive_every_host_destructor")) step(4);
  }
} bracket;

__attribute__((destructor)) static void last_words() {
  if (is_case("device_objects_outlive_every_host_destructor")) step(5);
  if (is_case("the_first_offload_may_be_in_a_destructor_function")) step(1);
}

TEST(device_objects_outlive_every_host_destructor, .output = "destroyed after 5 steps\n") {
  step(2);
  std::atexit([] { step(3); });
}

TEST(the_first_offload_may_be_in_a_destructor_function, .output = "destroyed after 1 steps\n") {}

#pragma omp begin declare target
enum Stage { LOADED, UNLOADING, UNLOADED };

static struct Lingerer {
  volatile Stage *stage = nullptr;
  ~Lingerer() {
    if (!stage) return;
    *stage = UNLOADING;
    usleep(100000);
    *stage = UNLOADED;
  }
} lingerer;
#pragma omp end declare target

// Else the child could inherit a lock of the dynamic loader, and hang in its first dlopen.
TEST(a_fork_waits_for_an_image_that_is_being_unloaded, .skips_isolated = true) {
  static volatile Stage stage = LOADED;
  volatile Stage *on_host = &stage;
#pragma omp target is_device_ptr(on_host)
  lingerer.stage = on_host;
  pthread_t thread;
  auto unload = [](void *) -> void * {
    CHECK_EQUAL(omp_pause_resource(omp_pause_hard, 0), 0);
    return nullptr;
  };
  CHECK(!pthread_create(&thread, nullptr, unload, nullptr));
  while (stage == LOADED) usleep(100);
  if (fork() == 0) _exit(stage != UNLOADED);
  int outcome = -1;
  harness_remove_libomp_file(wait(&outcome));
  CHECK_EQUAL(outcome, 0);
  pthread_join(thread, nullptr);
}
