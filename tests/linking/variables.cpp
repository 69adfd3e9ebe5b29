// Variables that a program and its library both define. With CALLS, one kernel runs code of both.
#include "expect.h"

#include <cstring>

enum { COUNT = 300 };

#pragma omp begin declare target
inline int setting = 1, constructions;
inline double samples[COUNT];
inline char letter = 'a';
template <class T> struct Tally {
  static inline T total = 5;
};

struct Registered {
  int number;
  Registered() noexcept : number(++constructions) {}
};
inline Registered registered;

inline int next_ticket() {
  static int ticket = 40;
  return ++ticket;
}
int library_setting();
#pragma omp end declare target

inline int linked = 3;
#pragma omp declare target link(linked)

struct Seen {
  int setting, linked, constructions, number, ticket, letter;
  long total;
  double sum;
  const void *address;
};

static Seen look_and_change() {
  Seen seen{};
  double sum = 0;
#pragma omp target map(from : seen) map(linked)
  {
    seen = {setting++,     linked++, constructions,           registered.number,
            next_ticket(), letter++, Tally<long>::total *= 2, 0,
            &setting};
    std::memmove(samples, samples + 1, sizeof samples - sizeof *samples);
  }
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < COUNT; i++) sum += samples[i] += 1;
  seen.sum = sum;
  return seen;
}

Seen library_looks();

#ifdef LIBRARY
Seen library_looks() { return look_and_change(); }
int library_setting() { return setting; }
#else
int main() {
  setting = 8;
  for (double &sample : samples) sample = 2;
#pragma omp target update to(setting, samples)
  Seen seen[4];
  for (int i = 0; i < 4; i++) {
    seen[i] = i % 2 ? library_looks() : look_and_change();
    EXPECT(seen[i].setting, 8 + i);
    EXPECT(seen[i].linked, 3 + i);
    EXPECT(seen[i].constructions * 10 + seen[i].number, 11);
    EXPECT(seen[i].ticket, 41 + i);
    EXPECT(seen[i].letter, 'a' + i);
    EXPECT(seen[i].total, 10 << i);
    EXPECT(seen[i].sum, COUNT * (3 + i));
  }
#pragma omp target update from(setting)
  EXPECT(setting, 12);
  setting = 20;
#pragma omp target map(always, tofrom : setting)
  setting++;
  EXPECT(setting, 21);
#ifdef CALLS
  int answer = 0;
#pragma omp target map(from : answer)
  {
    setting = 30;
    answer = library_setting();
  }
  EXPECT(answer, 30);
  EXPECT(seen[0].address == seen[1].address, true);
#endif
}
#endif
