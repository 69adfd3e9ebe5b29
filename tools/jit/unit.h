// One module on its way from bitcode to an image. The process ends with it, so nothing of LLVM's
// is ever disposed of.
#ifndef LIGHTER_JIT_UNIT_H
#define LIGHTER_JIT_UNIT_H

#include "image/target.h"
#include "llvm.h"

typedef struct {
  const char *library; // the path of libLLVM
  lt_target target;
  const char *processor, *features; // by LLVM's names
  const char *tuning;               // the processor that a CPU's code is scheduled for
  unsigned level;                   // of optimization, 0 to 3
  ir_context context;
  ir_module module;
  ir_machine machine;
  ir_builder builder; // for any step to position and use
} lt_unit;

// Runs a pipeline, written as for `opt -passes=`.
LT_MUST_USE lt_status lt_unit_run_passes(const lt_unit *unit, const char *passes);

// Whether the module is valid. `when` starts the message.
LT_MUST_USE lt_status ir_verify(ir_module module, const char *when);

// Attributes of a function. One that is absent reads as empty.
const char *lt_unit_attribute(ir_value function, const char *name);
void lt_unit_set_attribute(const lt_unit *unit, ir_value function, const char *name,
                           const char *value);

// Reads bitcode, or IR as text, and makes every function one for the unit's processor.
LT_MUST_USE lt_status lt_unit_read(lt_unit *unit, const char *path);

// Two steps of that, for a caller that makes the module from several.
LT_MUST_USE lt_status lt_unit_parse(const lt_unit *unit, const char *path, ir_module *module);
LT_MUST_USE lt_status lt_unit_make_machine(lt_unit *unit);

// Writes an object file, or assembly language.
LT_MUST_USE lt_status lt_unit_emit(const lt_unit *unit, bool as_text, const char *path);

#endif
