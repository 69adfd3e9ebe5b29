// The process behind an isolated device, or a rank of a cluster job. It is no command for users.
#include "channels.h"
#include "cluster/rank.h"
#include "fault.h"
#include "layout.h"
#include "monitor.h"

#include <stdio.h>
#include <string.h>

static void serve(void) {
  lt_channels_prepare();
  lt_faults_catch(NULL);
  lt_channels_serve();
}

int main(int argc, char **argv) {
  if (argc == 3 && strcmp(argv[1], "start") == 0) return lt_monitor_start(argv[0], argv[2]);
  if (argc == 3 && strcmp(argv[1], "serve") == 0) lt_layout_settle(argv[2], serve);
  if (argc == 2 && strcmp(argv[1], "cluster") == 0) return lt_rank_serve();
  fputs("lighter-worker: only Lighter's runtime starts this; try 'lighter run --isolated'\n",
        stderr);
  return 2;
}
