#include "runtime/workspace.h"

LT_THREAD_LOCAL lt_workspace *lt_spare_workspaces;

static pthread_key_t thread_end;
static bool has_key;

static void free_workspaces(void *unused) {
  (void)unused;
  for (lt_workspace *workspace; (workspace = lt_spare_workspaces);) {
    lt_spare_workspaces = workspace->next_spare;
    lt_plan_destroy(&workspace->construct.plan);
    free(workspace);
  }
}

__attribute__((constructor)) static void create_key(void) {
  has_key = pthread_key_create(&thread_end, free_workspaces) == 0;
}

lt_workspace *lt_workspace_create(void) {
  lt_workspace *workspace = calloc(1, sizeof *workspace);
  if (workspace && has_key) pthread_setspecific(thread_end, workspace);
  return workspace;
}
