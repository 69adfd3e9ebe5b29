// A program and its library call each other on two devices.
#include "expect.h"

#pragma omp begin declare target
void add_step(int *sums, int count);
int team_number(void), scaled_by_program(int value), program_scale(void), get_step(void);
extern int step, offsets[4];
#pragma omp end declare target
void set_step(int device, int value);
int ask_program(int device);

#ifdef LIBRARY
#pragma omp begin declare target
int step = 1;
int get_step(void) { return step; }
int team_number(void) { return omp_get_team_num(); }
int scaled_by_program(int value) { return value * program_scale() + offsets[2]; }

void add_step(int *sums, int count) {
#pragma omp distribute parallel for
  for (int i = 0; i < count; i++) {
#pragma omp atomic
    sums[i] += step;
  }
}
#pragma omp end declare target

void set_step(int device, int value) {
#pragma omp target device(device)
  step = value;
}

int ask_program(int device) {
  int answer = 0;
#pragma omp target map(from : answer) device(device)
  answer = scaled_by_program(2);
  return answer;
}
#else
#pragma omp begin declare target
int scale = 1, offsets[4];
int program_scale(void) { return scale; }
int (*volatile getters[])(void) = {get_step};
#pragma omp end declare target

static void use(int device) {
  enum { COUNT = 64, TEAMS = 4 };
  int sums[COUNT] = {0}, teams[TEAMS] = {0}, seen = 0, called = 0, wanted = 10 + device;
#pragma omp target teams num_teams(TEAMS) map(sums, teams) device(device)
  {
    add_step(sums, COUNT);
    teams[omp_get_team_num()] = team_number();
  }
  for (int i = 0; i < COUNT; i++) EXPECT(sums[i], wanted);
  EXPECT(teams[TEAMS - 1], TEAMS - 1);
#pragma omp target map(from : seen, called) device(device)
  {
    seen = step++;
    called = getters[0]();
    scale = wanted;
    offsets[2] = 100;
  }
  EXPECT(seen, wanted);
  EXPECT(called, wanted + 1);
  EXPECT(ask_program(device), 2 * wanted + 100);
}

int main(void) {
  for (int round = 0; round < 2; round++) {
    for (int device = 0; device < 2; device++) set_step(device, 10 + device);
    for (int device = 0; device < 2; device++) use(device);
    EXPECT(omp_pause_resource(omp_pause_hard, 0), 0);
  }
  EXPECT(get_step() + scale, 2);
}
#endif
