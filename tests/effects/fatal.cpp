// Writes in every way that buffers, and then makes a fatal mistake. argv[1] says what else goes on.
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <string>
#include <thread>
#include <unistd.h>

static std::ofstream static_file; // NOLINT(bugprone-throwing-static-initialization)

static void hold_stream(FILE *stream) {
  flockfile(stream);
  for (;;) pause();
}

int main(int, char **argv) {
  std::string how = argv[1];
  std::ios::sync_with_stdio(false);
  std::atexit([] { std::puts("an exit handler ran"); });
  FILE *file = std::fopen("c.txt", "w");
  if (!file) std::abort();
  std::fputs("from C", file);
  static_file.open("cpp.txt");
  static_file << "from C++";
  std::cout << "printed\n";
#pragma omp target
  // NOLINTNEXTLINE(clang-analyzer-unix.Stream): it stays open on purpose
  std::fputs("from a kernel", std::fopen("kernel.txt", "w"));
  if (how == "held") {
    std::thread(hold_stream, file).detach();
    while (ftrylockfile(file) == 0) funlockfile(file), usleep(100);
    std::thread(std::fflush, nullptr).detach();
    usleep(20000);
  } else if (how == "stuck") {
    int ends[2];
    static char large[1 << 20];
    FILE *unread = pipe(ends) == 0 ? fdopen(ends[1], "w") : nullptr;
    std::setvbuf(unread, large, _IOFBF, sizeof large);
    for (int i = 0; i < 500000; i++) std::fputc('x', unread);
  }
  int absent[4];
#pragma omp target update from(present : absent)
}
