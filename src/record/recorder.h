// The recorder behind `lighter record`, as the runtime sees it. It is a module of its own, loaded
// on first need, and wraps every back end.
#ifndef LIGHTER_RECORD_RECORDER_H
#define LIGHTER_RECORD_RECORDER_H

#include "base/compiler.h"

#define LT_RECORDER_FILE "lighter-record.so"
#define LT_RECORDER_SYMBOL "lighter_recorder"

typedef struct {
  const char *folder;  // of `lighter record`; if null, the process makes its own
  const char *parent;  // of that; null for the current one
  const char *pattern; // null for every kernel
  uint64_t launch;     // from 1
  int64_t device;      // -1 for all
  bool saves_results, saves_all_data;
} lt_record_request;

typedef struct {
  const char *version;
  void (*start)(const lt_record_request *request); // once; it adds the watcher
} lt_recorder;

#endif
