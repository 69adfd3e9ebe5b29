// Tours all devices from several threads while a library comes and goes and children are forked.
// After each round it prints what each process holds. Usage: soak LIBRARY SECONDS LEAST_ROUNDS
#include "tour.h"

#include <dirent.h>
#include <malloc.h>
#include <omp.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

enum { TOURISTS = 3, THREADS = TOURISTS + 2, REST_PER_WORK = 4 };

typedef struct {
  long process, heap, resident, mappings, descriptors, busy_us;
} holdings;

static const char *library;
static int devices; // the last of the machine's is not counted: it is for children
static long round_number;
static pthread_barrier_t turn;
// A child must not inherit the dynamic loader in the middle of the program's own call.
static pthread_mutex_t loader = PTHREAD_MUTEX_INITIALIZER;

#pragma omp declare target
static long count_lines(const char *path) {
  long lines = 0;
  FILE *file = fopen(path, "r");
  if (!file) abort();
  for (int byte; (byte = getc(file)) != EOF;) lines += byte == '\n';
  fclose(file);
  return lines;
}

static long count_descriptors(void) {
  long count = -3; // the two dots and its own
  DIR *folder = opendir("/proc/self/fd");
  if (!folder) abort();
  while (readdir(folder)) count++;
  closedir(folder);
  return count;
}

static long resident_bytes(void) {
  char text[128], *second;
  FILE *file = fopen("/proc/self/statm", "r");
  if (!file || !fgets(text, sizeof text, file) || !strtol(text, &second, 10)) abort();
  fclose(file);
  return strtol(second, NULL, 10) * getpagesize();
}

static long busy_us(int whose) {
  struct rusage usage;
  getrusage(whose, &usage);
  return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 + usage.ru_utime.tv_usec +
         usage.ru_stime.tv_usec;
}

static holdings measure(void) {
  struct mallinfo2 heap = mallinfo2();
  return (holdings){getpid(),
                    (long)(heap.uordblks + heap.hblkhd),
                    resident_bytes(),
                    count_lines("/proc/self/maps"),
                    count_descriptors(),
                    busy_us(RUSAGE_SELF) + busy_us(RUSAGE_CHILDREN)};
}
#pragma omp end declare target

static long report(const char *name, holdings held) {
  printf("%s %ld %ld %ld %ld %ld\n", name, held.heap, held.resident, held.mappings,
         held.descriptors, held.busy_us);
  return held.busy_us;
}

// Returns the processor time of all so far. A kernel on an isolated device measures its worker.
static long report_all(void) {
  holdings held;
#pragma omp target device(devices - 1) map(from : held)
  held = measure();
  long busy = held.process == getpid() ? 0 : report("worker", held);
  busy += report("program", measure());
  fflush(stdout);
  return busy;
}

static void fork_a_child(void) {
  pthread_mutex_lock(&loader);
  pid_t child = fork();
  pthread_mutex_unlock(&loader);
  if (child == 0) {
    tour_routines(devices, devices);
    tour_maps(devices);
    tour_teams(devices);
    tour_library(library, devices);
    exit(0);
  }
  int outcome = -1;
  EXPECT(child > 0 && waitpid(child, &outcome, 0) == child && outcome == 0);
}

static void play(int part) {
  if (part > TOURISTS) fork_a_child();
  for (int i = 0; part <= TOURISTS && i < devices; i++) {
    // In some rounds the threads crowd on one device, and in others they spread out.
    int device = (int)((i + part * round_number) % devices);
    if (part == TOURISTS) {
      pthread_mutex_lock(&loader);
      tour_library(library, device);
      pthread_mutex_unlock(&loader);
    } else {
      tour_maps(device);
      tour_nowait(device);
      tour_teams(device);
      tour_routines(device, (device + 1 + part) % devices);
    }
  }
}

// These never end: when an initial thread does, libomp stops running `nowait` regions.
static void *keep_playing(void *part) {
  for (;;) {
    pthread_barrier_wait(&turn);
    play((int)(long)part);
    pthread_barrier_wait(&turn);
  }
}

int main(int argc, char **argv) {
  EXPECT(argc == 4);
  library = argv[1];
  double start = omp_get_wtime(), seconds = strtod(argv[2], NULL);
  long least_rounds = strtol(argv[3], NULL, 10), busy_before = 0;
  devices = omp_get_num_devices() - 1;
  printf("%d devices\n", devices);
  fflush(stdout);
  pthread_barrier_init(&turn, NULL, THREADS + 1);
  for (long part = 0; part < THREADS; part++)
    EXPECT(pthread_create(&(pthread_t){0}, NULL, keep_playing, (void *)part) == 0);
  for (; round_number < least_rounds || omp_get_wtime() - start < seconds; round_number++) {
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    for (int device = 0; device < devices; device++) EXPECT(tour_count(device) == round_number + 1);
    long busy = report_all();
    usleep((useconds_t)(busy - busy_before) * REST_PER_WORK);
    busy_before = busy;
  }
}
