// The few things of the processor that inline code needs. Whatever else differs between processors
// is in files named *_x86_64 and *_aarch64, of which the build takes one.
#ifndef LIGHTER_BASE_MACHINE_H
#define LIGHTER_BASE_MACHINE_H

#include <elf.h>
#include <stdint.h>

#ifdef __x86_64__

#define LT_MACHINE EM_X86_64

static inline void lt_machine_pause(void) { __builtin_ia32_pause(); }

// A clock of about 2.5 GHz.
static inline uint64_t lt_machine_cycles(void) { return __builtin_ia32_rdtsc(); }

#elif defined(__aarch64__)

#define LT_MACHINE EM_AARCH64

// `yield` takes no time on a core with one thread.
static inline void lt_machine_pause(void) { __asm__ volatile("isb"); }

// The counter runs at anything from 24 MHz to 1 GHz, so it is scaled, in sixteenths.
static inline uint64_t lt_machine_cycles(void) {
  uint64_t ticks, hertz;
  __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  __asm__("mrs %0, cntfrq_el0" : "=r"(hertz));
  return ticks * (16 * UINT64_C(2500000000) / (hertz ? hertz : 1000000000)) / 16;
}

#endif

#endif
