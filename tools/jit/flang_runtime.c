// flang's runtime is an archive, of which every image gets its own copy.
#include "flang.h"

#include "image/bytes.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#define ARCHIVE "libflang_rt.runtime.a"

bool lt_flang_is_runtime(ir_value function) {
  return llvm.IsDeclaration(function) &&
         (ir_name_starts(function, "_Fortran") || ir_name_starts(function, "CFI_"));
}

static bool calls_runtime(const lt_unit *unit) {
  IR_FOR_EACH_FUNCTION(function, unit->module) {
    if (llvm.GetFirstUse(function) && lt_flang_is_runtime(function)) return true;
  }
  return false;
}

// 0 if no flang has signed the unit.
static unsigned flang_version(const lt_unit *unit) {
  static const char signature[] = "flang version ";
  unsigned count = llvm.GetNamedMetadataNumOperands(unit->module, "llvm.ident"), version = 0;
  ir_value *nodes = (ir_value *)calloc(count + 1, sizeof *nodes);
  if (nodes) llvm.GetNamedMetadataOperands(unit->module, "llvm.ident", nodes);
  for (unsigned i = 0; nodes && i < count && !version; i++) {
    char digits[4];
    unsigned length = 0;
    const char *text = llvm.GetMDString(llvm.GetOperand(nodes[i], 0), &length);
    lt_bytes_copy_word(lt_bytes_after((lt_bytes){(const unsigned char *)text, length}, signature),
                       "0123456789", digits, sizeof digits);
    version = (unsigned)strtoul(digits, NULL, 10);
  }
  free((void *)nodes);
  return version;
}

// `folder` is an installation's lib.
static const char *find_below(const char *folder, int length, unsigned version, lt_target target) {
  const char *triple = lt_target_triple(target);
  char *pattern, *path = NULL;
  glob_t found = {0};
  if (asprintf(&pattern, "%.*s/clang/%u/lib/%.*s-*/" ARCHIVE, length, folder, version,
               (int)strcspn(triple, "-"), triple) < 0)
    return NULL;
  if (glob(pattern, 0, NULL, &found) == 0) path = strdup(found.gl_pathv[0]);
  globfree(&found);
  free(pattern);
  return path;
}

lt_status lt_flang_find_runtime(const lt_unit *unit, const char **archive) {
  *archive = NULL;
  unsigned version = calls_runtime(unit) ? flang_version(unit) : 0;
  if (!version) return LT_OK;
  char debian[32];
  int length = snprintf(debian, sizeof debian, "/usr/lib/llvm-%u/lib", version);
  const char *slash = strrchr(unit->library, '/');
  if (slash)
    *archive = find_below(unit->library, (int)(slash - unit->library), version, unit->target);
  if (!*archive) *archive = find_below(debian, length, version, unit->target);
  if (!*archive) *archive = find_below("/usr/lib", strlen("/usr/lib"), version, unit->target);
  if (*archive) return LT_OK;
  return lt_fail("it calls the runtime of flang %u, and " ARCHIVE
                 " was not found; install libflang-%u-dev",
                 version, version);
}
