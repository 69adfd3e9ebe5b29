// What an image was built for, or what a device is, and how well the one suits the other.
#ifndef LIGHTER_IMAGE_TARGET_H
#define LIGHTER_IMAGE_TARGET_H

#include "image/elf.h"

// Numbered as in an AMD image's flags. Of a device, only OFF and ON say anything.
typedef enum { LT_FEATURE_ABSENT, LT_FEATURE_ANY, LT_FEATURE_OFF, LT_FEATURE_ON } lt_feature;

enum { LT_ARM_BASE = 1, LT_ARM_LSE, LT_ARM_SVE, LT_ARM_SVE2 };

typedef struct {
  uint16_t machine; // an EM_ number
  uint16_t level;   // x86-64: 1 to 4. AArch64: as above. NVIDIA: 86 for sm_86
  char suffix;      // NVIDIA: 'a', 'f' or none
  bool is_ptx;
  uint8_t xnack, sramecc; // AMD: lt_feature
  char processor[24];     // AMD: "gfx942"
} lt_target;

// Returned by value, so that it can be used inside the argument list of a message.
typedef struct {
  char text[96];
} lt_target_text;

typedef struct {
  unsigned rank;      // higher is better; 0 if the device cannot run the image
  const char *reason; // a phrase about the image, such as "it needs xnack+"
} lt_fit;

static inline bool lt_machine_is_gpu(uint16_t machine) {
  return machine == EM_CUDA || machine == EM_AMDGPU;
}

// Whether Lighter has a CPU device for it, on this machine or another.
static inline bool lt_machine_is_cpu(uint16_t machine) {
  return machine == EM_X86_64 || machine == EM_AARCH64;
}

lt_target lt_target_of_elf(const lt_elf *elf);

// Reads what lt_target_name writes, in any letter case, and also a processor that -march knows or
// an ISA name from HSA.
LT_MUST_USE lt_status lt_target_parse(const char *text, lt_target *target);

// The least target of a triple's machine. Its machine is EM_NONE if that is unknown.
lt_target lt_target_of_triple(const char *triple);

// "x86-64-v3", "aarch64+sve2", "sm_90a", "compute_80" for PTX, or "gfx942:sramecc+:xnack-".
lt_target_text lt_target_name(lt_target target);
const char *lt_target_triple(lt_target target);

// The kind of device that it belongs to: "cuda", "hsa" or "cpu".
const char *lt_target_kind(lt_target target);

lt_fit lt_target_fit(lt_target image, lt_target device);

// For bitcode, which is compiled for the device. Its ranks compare only with each other.
lt_fit lt_target_fit_bitcode(lt_target image, lt_target device);

// The compiler flag that adds an image for `device`. `rival` is an image of the same machine that
// the program has already, or is zeroed.
lt_target_text lt_target_flag(lt_target device, lt_target rival);

#endif
