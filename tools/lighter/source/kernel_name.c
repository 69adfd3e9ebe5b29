#include "kernel_name.h"

#include "binary/names.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *demangle_cxx(const char *name) {
  static char *(*demangle)(const char *name, char *buffer, size_t *size, int *status);
  if (!demangle) {
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);
    if (library) *(void **)&demangle = dlsym(library, "__cxa_demangle");
  }
  return demangle ? demangle(name, NULL, NULL, NULL) : NULL;
}

// Names are in lower case, and a capital starts each: Module, Submodule, host Function, Procedure.
static char *demangle_fortran(const char *name) {
  if (strcmp(name, "_QQmain") == 0) return strdup("the main program");
  char *plain = malloc(2 * strlen(name) + 1), *end = plain;
  if (!plain) return NULL;
  for (const char *at = name + strlen("_Q"); *at; at++) {
    if (!strchr("MSFP", *at)) *end++ = *at;
    else if (end > plain && end[-1] != ':') end = stpcpy(end, "::");
  }
  *end = '\0';
  return plain;
}

static const char *after_number(const char *text) {
  size_t length = text ? strspn(text, "0123456789abcdef") : 0;
  return length && text[length] == '_' ? text + length + 1 : NULL;
}

// The last "_lNUMBER", since the function's own name may have one too.
static const char *find_line(const char *function) {
  const char *found = NULL;
  for (const char *at = function; (at = strstr(at, "_l")); at++) {
    size_t digits = strspn(at + 2, "0123456789");
    if (digits && strchr("_.", at[2 + digits])) found = at;
  }
  return found;
}

// GCC's is FUNCTION._omp_fn.N, and the checker adds the line. gfortran's procedures are NAME_ or
// __MODULE_MOD_NAME.
static char *describe_gcc(const char *symbol) {
  char *name = strndup(symbol, strcspn(symbol, ".")), *plain = NULL, *described;
  if (!name) return NULL;
  const char *module_end = strncmp(name, "__", 2) == 0 ? strstr(name, "_MOD_") : NULL;
  const char *line = find_line(strstr(symbol, "._omp_fn."));
  if (strncmp(name, "_Z", 2) == 0) plain = demangle_cxx(name);
  else if (strcmp(name, "MAIN__") == 0) plain = demangle_fortran("_QQmain");
  else if (module_end && asprintf(&plain, "%.*s::%s", (int)LT_MAX(module_end - name - 2, 0),
                                  name + 2, module_end + strlen("_MOD_")) < 0)
    plain = NULL;
  else if (!module_end && *name && name[strlen(name) - 1] == '_') name[strlen(name) - 1] = '\0';
  if (asprintf(&described, "%s%s%s", plain ? plain : name, line ? ", line " : "",
               line ? line + 2 : "") < 0)
    described = NULL;
  free(plain);
  free(name);
  return described;
}

char *lt_kernel_describe(const char *symbol) {
  if (strstr(symbol, "._omp_fn.")) return describe_gcc(symbol);
  size_t prefix = strlen(LT_KERNEL_PREFIX);
  if (strncmp(symbol, LT_KERNEL_PREFIX, prefix) != 0) return strdup(symbol);
  const char *function = after_number(after_number(symbol + prefix));
  const char *line = function ? find_line(function) : NULL;
  if (!line) return strdup(symbol);
  char *name = strndup(function, (size_t)(line - function)), *described;
  if (!name) return NULL;
  char *plain = strncmp(name, "_Z", 2) == 0   ? demangle_cxx(name)
                : strncmp(name, "_Q", 2) == 0 ? demangle_fortran(name)
                                              : NULL;
  if (asprintf(&described, "%s, line %lu", plain ? plain : name, strtoul(line + 2, NULL, 10)) < 0)
    described = NULL;
  free(plain);
  free(name);
  return described;
}
