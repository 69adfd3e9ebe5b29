// Opens hot.c as a library, runs it and closes it, until its input ends.
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int input = dup(0), nothing = open("/dev/null", O_RDONLY);
  if (nothing < 0 || dup2(nothing, 0) < 0) return 1;
  do {
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    int (*run)(const char *, const char *, int) =
        library ? (int (*)(const char *, const char *, int))dlsym(library, "run") : NULL;
    if (!run || run("divide", "", 400) || dlclose(library)) return 1;
  } while (poll(&(struct pollfd){input, POLLIN, 0}, 1, 0) == 0);
  return 0;
}
