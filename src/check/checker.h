// The checker behind `lighter check`, as the runtime sees it. It is a module of its own, loaded on
// first need, and wraps the back end of isolated devices.
#ifndef LIGHTER_CHECK_CHECKER_H
#define LIGHTER_CHECK_CHECKER_H

#define LT_CHECKER_SYMBOL "lighter_checker"

typedef struct {
  const char *version;
  void (*start)(void); // once; it adds the watcher
} lt_checker;

#endif
