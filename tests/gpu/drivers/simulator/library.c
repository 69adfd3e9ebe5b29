// The functions that NVIDIA's driver links into a module.
#include "lane.h"

#include <stdio.h>

typedef union {
  size_t size;
  void *memory;
} heap_request;

static void allocate_on_host(void *argument) {
  heap_request *request = argument;
  request->memory = now.launch->driver->allocate(request->size);
}

static void release_on_host(void *argument) {
  heap_request *request = argument;
  if (now.launch->driver->release(request->memory)) request->memory = NULL;
}

static void *allocate(size_t size) {
  heap_request request = {.size = size};
  call_on_host(allocate_on_host, &request);
  return request.memory;
}

static void release(void *memory) {
  heap_request request = {.memory = memory};
  if (memory) call_on_host(release_on_host, &request);
  if (request.memory) stop_launch(MEMORY_FAULT, "a bad free", "", (uintptr_t)memory);
}

// A bad string then faults on the fibre, and not in the C library.
static void check_text(const volatile char *text) {
  do check_read((uintptr_t)text);
  while (*text++);
}

// Plain text, or one conversion with its value.
typedef struct {
  char format[48], kind;
  bool is_wide;
  union {
    uint64_t bits;
    double real;
    const char *text;
  };
} piece;

static void print_on_host(void *argument) {
  const piece *next = argument;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
  if (next->kind == 's') printf(next->format, next->text);
  else if (next->kind == 'f') printf(next->format, next->real);
  else if (next->is_wide) printf(next->format, next->bits);
  else printf(next->format, (int)next->bits);
#pragma GCC diagnostic pop
}

static bool is_among(char letter, const char *letters) {
  while (*letters && *letters != letter) letters++;
  return *letters;
}

// Each argument lies at its natural alignment.
static uint64_t take(uintptr_t *arguments, size_t size) {
  uintptr_t address = (*arguments + size - 1) / size * size;
  check_read(address);
  *arguments = address + size;
  return size == sizeof(uint32_t) ? *(const uint32_t *)address : *(const uint64_t *)address;
}

static const char *read_conversion(const char *format, uintptr_t *arguments, piece *next) {
  size_t length = 0;
  char letter;
  next->format[length++] = *format++;
  do {
    letter = next->format[length++] = *format++;
    next->is_wide |= is_among(letter, "lzjt");
  } while (is_among(letter, "-+ #.0123456789hlzjt") && length < sizeof next->format - 1);
  if (letter == '%') return format;
  if (!is_among(letter, "diouxXcspaAeEfFgG")) simulated_lack("this conversion of printf");
  next->kind = (char)(is_among(letter, "aAeEfFgG") ? 'f' : letter);
  next->is_wide |= is_among(next->kind, "fsp");
  next->bits = take(arguments, next->is_wide ? sizeof(uint64_t) : sizeof(uint32_t));
  if (letter == 's' && next->text) check_text(next->text);
  return format;
}

// It returns how many arguments it took.
static int print(const char *format, uintptr_t arguments) {
  if (!format) return -1;
  check_text(format);
  int count = 0;
  while (*format) {
    piece next = {0};
    if (*format == '%') format = read_conversion(format, &arguments, &next);
    else
      for (size_t i = 0; i < sizeof next.format - 1 && *format && *format != '%'; i++)
        next.format[i] = *format++;
    count += next.kind != 0;
    call_on_host(print_on_host, &next);
  }
  return count;
}

static void fail_assertion(const char *text) {
  char plain[200] = "";
  check_text(text);
  for (size_t i = 0; i < sizeof plain - 1 && text[i]; i++)
    plain[i] = (char)(text[i] < ' ' || is_among(text[i], "\"\\") ? '\'' : text[i]);
  stop_launch(STOPPED, "a failed assertion: ", plain, 0);
}

const import library_imports[] = {IMPORT("gpu.malloc", allocate),
                                  IMPORT("gpu.free", release),
                                  IMPORT("gpu.vprintf", print),
                                  IMPORT("gpu.__assertfail", fail_assertion),
                                  {0}};
