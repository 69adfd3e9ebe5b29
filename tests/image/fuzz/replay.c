// Stands in for libFuzzer: runs a fuzzer once on each file below the folders that it is given.
#include "fuzz.h"

#include <ftw.h>

static size_t file_count;

// The copy has the file's exact size, so that AddressSanitizer sees a read past its end.
static int replay(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)place;
  if (kind != FTW_F || !status->st_size) return 0;
  size_t size = (size_t)status->st_size;
  uint8_t *data = malloc(size);
  FILE *file = fopen(path, "rb");
  expect(data && file && fread(data, 1, size, file) == size, path);
  fclose(file);
  puts(path);
  fflush(stdout);
  LLVMFuzzerTestOneInput(data, size);
  free(data);
  file_count++;
  return 0;
}

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) expect(nftw(argv[i], replay, 8, 0) == 0, argv[i]);
  expect(file_count > 0, "there are inputs");
}
