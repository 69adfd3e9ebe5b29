// Kernels that give mapped data to system calls, which under the checker lies on closed pages.
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>
#include <vector>

#pragma omp begin declare target
char global_name[8192] = "global.bin";
#pragma omp end declare target

int main() {
  enum { SIZE = 300000 };
  std::vector<char> given(SIZE), taken(SIZE);
  for (int i = 0; i < SIZE; i++) given[i] = static_cast<char>('a' + i % 23);
  char *out = given.data(), *in = taken.data(), name[] = "data.bin";
  struct stat facts = {};
  int wrong = 0;
  for (int way = 0; way < 3; way++) {
    std::memset(in, 0, SIZE);
#pragma omp target map(to : name, out[ : SIZE]) map(wrong)
    {
      FILE *file = std::fopen(name, "w");
      iovec parts[] = {{out, 100}, {out + 100, SIZE - 100}};
      wrong += SIZE != (way == 0   ? static_cast<ssize_t>(std::fwrite(out, 1, SIZE, file))
                        : way == 1 ? pwrite(fileno(file), out, SIZE, 0)
                                   : writev(fileno(file), parts, 2));
      std::fclose(file);
    }
#pragma omp target map(to : name) map(from : in[ : SIZE], facts) map(wrong)
    {
      FILE *file = std::fopen(name, "r");
      iovec parts[] = {{in, 100}, {in + 100, SIZE - 100}};
      wrong += SIZE != (way == 0   ? static_cast<ssize_t>(std::fread(in, 1, SIZE, file))
                        : way == 1 ? read(fileno(file), in, SIZE)
                                   : readv(fileno(file), parts, 2));
      wrong += stat(name, &facts) != 0;
      std::fclose(file);
    }
    wrong += given != taken || facts.st_size != SIZE;
  }
  global_name[100] = 1; // so that the checker watches its page
#pragma omp target map(wrong)
  wrong += close(open(global_name, O_WRONLY | O_CREAT, 0600)) != 0;
#pragma omp target map(to : out[ : SIZE])
  std::fwrite(out, 1, 20000, stdout);
  return wrong;
}
