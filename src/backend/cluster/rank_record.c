#include "backend/cluster/rank_record.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

lt_status lt_rank_record_find(lt_rank_record **record) {
  const char *path = secure_getenv(LT_RANK_RECORD_VARIABLE);
  if (!path)
    return lt_fail("LIGHTER_CLUSTER is on, which needs the command: start the program as "
                   "'mpirun -n N lighter run --cluster -- PROGRAM'");
  struct stat file;
  int descriptor = open(path, O_RDWR | O_CLOEXEC);
  if (descriptor < 0) return lt_fail("cannot reach 'lighter run --cluster': %s", strerror(errno));
  bool is_whole = fstat(descriptor, &file) == 0 && file.st_size == sizeof **record;
  lt_rank_record *found =
      is_whole ? mmap(NULL, sizeof *found, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
               : MAP_FAILED;
  close(descriptor);
  if (is_whole && found == MAP_FAILED) return lt_out_of_memory();
  if (!is_whole || strncmp(found->version, LIGHTER_VERSION, sizeof found->version) != 0)
    return lt_fail("the command that started this rank is not of Lighter " LIGHTER_VERSION);
  *record = found;
  return LT_OK;
}

lt_status lt_rank_record_take(lt_rank_record **record) {
  LT_TRY(lt_rank_record_find(record));
  if (!atomic_exchange(&(*record)->is_taken, true)) return LT_OK;
  return lt_fail("another process has used this job's workers, and MPI lets only one do that; "
                 "start each program with an mpirun of its own");
}
