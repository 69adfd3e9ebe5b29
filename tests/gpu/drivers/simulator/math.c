// The arithmetic intrinsics under libdevice and ocml. Approximate ones are exact here, and
// retarget.py has moved the rounding from each name into a call of gpu.round.
#include "lane.h"

#include <math.h>

static void set_rounding(uint32_t mode) {
#ifdef __x86_64__
  enum { EXCEPTIONS_MASKED = 0x1f80 };
  __builtin_ia32_ldmxcsr(EXCEPTIONS_MASKED | mode);
#else
  (void)mode;
#endif
}

// The bits of the mask are signalling and quiet NaN, and then the kinds from -infinity upwards.
// Every NaN counts as quiet.
static bool is_in_class(int kind, bool is_negative, uint32_t mask) {
  int size = kind == FP_ZERO ? 0 : kind == FP_SUBNORMAL ? 1 : kind == FP_NORMAL ? 2 : 3;
  return mask >> (kind == FP_NAN ? 1 : is_negative ? 5 - size : 6 + size) & 1;
}

#define REAL(type, f)                                                                              \
  static type add##f(type a, type b) { return a + b; }                                             \
  static type subtract##f(type a, type b) { return a - b; }                                        \
  static type multiply##f(type a, type b) { return a * b; }                                        \
  static type divide##f(type a, type b) { return a / b; }                                          \
  static type reciprocal##f(type a) { return 1 / a; }                                              \
  static type reciprocal_root##f(type a) { return 1 / sqrt##f(a); }                                \
  static type saturate##f(type a) { return a > 1 ? 1 : a > 0 ? a : 0; }                            \
  static type fraction##f(type a) {                                                                \
    return isfinite(a) ? fmin##f(a - floor##f(a), nextafter##f(1, 0)) : a - a;                     \
  }                                                                                                \
  static type mantissa##f(type a) { return frexp##f(a, &(int){0}); }                               \
  static int exponent##f(type a) { return isfinite(a) && a != 0 ? ilogb##f(a) + 1 : 0; }           \
  static type median##f(type a, type b, type c) {                                                  \
    return fmax##f(fmin##f(a, b), fmin##f(fmax##f(a, b), c));                                      \
  }                                                                                                \
  static bool classify##f(type a, uint32_t mask) {                                                 \
    return is_in_class(fpclassify(a), signbit(a), mask);                                           \
  }
REAL(float, f)
REAL(double, )

// Conversions to integers saturate, and give 0 for NaN.
#define INTEGER(name, type, least, most)                                                           \
  static type d2##name(double a) {                                                                 \
    a = nearbyint(a);                                                                              \
    return isnan(a) ? 0 : a <= (double)(least) ? (least) : a >= (double)(most) ? (most) : (type)a; \
  }                                                                                                \
  static type f2##name(float a) { return d2##name(a); }                                            \
  static double name##2d(type a) { return (double)a; }                                             \
  static float name##2f(type a) { return (float)a; }
INTEGER(i, int32_t, INT32_MIN, INT32_MAX)
INTEGER(ui, uint32_t, 0, UINT32_MAX)
INTEGER(ll, int64_t, INT64_MIN, INT64_MAX)
INTEGER(ull, uint64_t, 0, UINT64_MAX)

typedef union {
  double real;
  uint32_t halves[2];
} double_bits;

static float narrow(double a) { return (float)a; }
static uint32_t low_half(double a) { return (double_bits){a}.halves[0]; }
static uint32_t high_half(double a) { return (double_bits){a}.halves[1]; }
static double join(uint32_t low, uint32_t high) {
  return (double_bits){.halves = {low, high}}.real;
}
static float sine_of_turns(float a) { return (float)sin(2 * M_PI * a); }
static float cosine_of_turns(float a) { return (float)cos(2 * M_PI * a); }

// 53 bits of 2/pi, from the first that matters for the remainder of a large angle.
static double piece_of_two_over_pi(double angle, uint32_t piece) {
  static const uint64_t bits[] = {
      0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
      0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
      0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
      0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
      0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};
  enum { PIECE = 53, FIRST_SHIFTED = 1077, FIRST_SCALED = 1968, SCALE = 128 };
  int exponent = (int)(high_half(angle) >> 20 & 0x7ff);
  int first = (int)(piece & 31) * PIECE + (exponent > FIRST_SHIFTED ? exponent - FIRST_SHIFTED : 0);
  uint64_t found = 0;
  for (int i = first; i < first + PIECE; i++)
    found = found << 1 | (i < (int)sizeof bits * 8 && bits[i / 64] >> (63 - i % 64) & 1);
  return ldexp((double)found, (exponent >= FIRST_SCALED ? SCALE : 0) - PIECE - first);
}

// Two results come back in two registers, as this type does.
typedef unsigned __int128 pair;
static pair pair_of(uint64_t first, uint64_t second) { return (pair)second << 64 | first; }

static int64_t high_product(int32_t a, int32_t b) { return (int64_t)a * b >> 32; }
static uint64_t high_product_u(uint32_t a, uint32_t b) { return (uint64_t)a * b >> 32; }
static int64_t high_product_ll(int64_t a, int64_t b) { return (int64_t)((__int128)a * b >> 64); }
static uint64_t high_product_ull(uint64_t a, uint64_t b) { return (uint64_t)((pair)a * b >> 64); }
static pair multiply_128(uint64_t a, uint64_t b) { return (pair)a * b; }
static pair multiply_add_128(uint64_t a, uint64_t b, uint64_t c) { return (pair)a * b + c; }
static pair add_128(pair a, pair b) { return a + b; }
static pair subtract_128(pair a, pair b) { return a - b; }
static pair multiply_add_wide(uint32_t a, uint32_t b, uint32_t c) {
  uint64_t sum = (uint64_t)a * b + c;
  return pair_of((uint32_t)sum, sum >> 32);
}

#define NVVM(name, symbol) IMPORT("gpu.nvvm." name, symbol)
#define NVVM_REAL(name, symbol) NVVM(name ".f", symbol##f), NVVM(name ".d", symbol)
#define NVVM_INTEGER(name)                                                                         \
  NVVM("d2" #name, d2##name), NVVM("f2" #name, f2##name), NVVM(#name "2d", name##2d),              \
      NVVM(#name "2f", name##2f)
#define AMDGCN(name, symbol) IMPORT("gpu.amdgcn." name, symbol)
#define AMDGCN_REAL(name, symbol) AMDGCN(name ".f32", symbol##f), AMDGCN(name ".f64", symbol)

const import math_imports[] = {IMPORT("gpu.round", set_rounding),
                               NVVM_REAL("add", add),
                               NVVM_REAL("sub", subtract),
                               NVVM_REAL("mul", multiply),
                               NVVM_REAL("div", divide),
                               NVVM_REAL("fma", fma),
                               NVVM_REAL("rcp", reciprocal),
                               NVVM_REAL("sqrt", sqrt),
                               NVVM_REAL("rsqrt", reciprocal_root),
                               NVVM_REAL("fabs", fabs),
                               NVVM_REAL("fmin", fmin),
                               NVVM_REAL("fmax", fmax),
                               NVVM_REAL("floor", floor),
                               NVVM_REAL("ceil", ceil),
                               NVVM_REAL("trunc", trunc),
                               NVVM_REAL("round", nearbyint),
                               NVVM_REAL("saturate", saturate),
                               NVVM_REAL("ex2", exp2),
                               NVVM_REAL("lg2", log2),
                               NVVM_REAL("sin", sin),
                               NVVM_REAL("cos", cos),
                               NVVM("fabs.f32", fabsf),
                               NVVM("fabs.f64", fabs),
                               NVVM("ex2.f32", exp2f),
                               NVVM("tanh.f32", tanhf),
                               NVVM_INTEGER(i),
                               NVVM_INTEGER(ui),
                               NVVM_INTEGER(ll),
                               NVVM_INTEGER(ull),
                               NVVM("d2f", narrow),
                               NVVM("d2i.lo", low_half),
                               NVVM("d2i.hi", high_half),
                               NVVM("lohi.i2d", join),
                               NVVM("mulhi.i", high_product),
                               NVVM("mulhi.ui", high_product_u),
                               NVVM("mulhi.ll", high_product_ll),
                               NVVM("mulhi.ull", high_product_ull),
                               NVVM("mad.wide", multiply_add_wide),
                               NVVM("mul.128", multiply_128),
                               NVVM("mad.128", multiply_add_128),
                               NVVM("add.128", add_128),
                               NVVM("sub.128", subtract_128),
                               AMDGCN_REAL("rcp", reciprocal),
                               AMDGCN_REAL("rsq", reciprocal_root),
                               AMDGCN_REAL("sqrt", sqrt),
                               AMDGCN_REAL("fract", fraction),
                               AMDGCN_REAL("frexp.mant", mantissa),
                               AMDGCN_REAL("frexp.exp.i32", exponent),
                               AMDGCN_REAL("ldexp", ldexp),
                               AMDGCN_REAL("fmed3", median),
                               AMDGCN_REAL("class", classify),
                               AMDGCN("trig.preop.f64", piece_of_two_over_pi),
                               AMDGCN("exp2.f32", exp2f),
                               AMDGCN("log.f32", log2f),
                               AMDGCN("sin.f32", sine_of_turns),
                               AMDGCN("cos.f32", cosine_of_turns),
                               {0}};
