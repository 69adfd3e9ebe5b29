// The part of LLVM's C API that the compiler uses. It is bound at run time, so that Lighter builds
// and runs without LLVM. `llvm.Name` is LLVM's `LLVMName`.
#ifndef LIGHTER_JIT_LLVM_H
#define LIGHTER_JIT_LLVM_H

#include "base/status.h"

#include <string.h>

// The handles, by LLVM's names less the prefix and "Ref".
typedef struct ir_context *ir_context;
typedef struct ir_module *ir_module;
typedef struct ir_value *ir_value;
typedef struct ir_type *ir_type;
typedef struct ir_block *ir_block;
typedef struct ir_use *ir_use;
typedef struct ir_builder *ir_builder;
typedef struct ir_metadata *ir_metadata;
typedef struct ir_attribute *ir_attribute;
typedef struct ir_buffer *ir_buffer;
typedef struct ir_error *ir_error;
typedef struct ir_target *ir_target;
typedef struct ir_machine *ir_machine;
typedef struct ir_layout *ir_layout;
typedef struct ir_pass_options *ir_pass_options;

enum { IR_FUNCTION_INDEX = -1, IR_RETURN_INDEX = 0 }; // of attributes; parameters count from 1

typedef enum {
  IR_RET = 1,
  IR_BR = 2,
  IR_SWITCH = 3,
  IR_INVOKE = 5,
  IR_UNREACHABLE = 7,
  IR_ADD = 8,
  IR_FADD = 9,
  IR_SUB = 10,
  IR_FSUB = 11,
  IR_MUL = 12,
  IR_FMUL = 13,
  IR_UDIV = 14,
  IR_SDIV = 15,
  IR_FDIV = 16,
  IR_UREM = 17,
  IR_SREM = 18,
  IR_FREM = 19,
  IR_SHL = 20,
  IR_LSHR = 21,
  IR_ASHR = 22,
  IR_AND = 23,
  IR_OR = 24,
  IR_XOR = 25,
  IR_ALLOCA = 26,
  IR_LOAD = 27,
  IR_STORE = 28,
  IR_GEP = 29,
  IR_TRUNC = 30,
  IR_ZEXT = 31,
  IR_SEXT = 32,
  IR_FPTOUI = 33,
  IR_FPTOSI = 34,
  IR_UITOFP = 35,
  IR_SITOFP = 36,
  IR_FPTRUNC = 37,
  IR_FPEXT = 38,
  IR_PTRTOINT = 39,
  IR_INTTOPTR = 40,
  IR_BITCAST = 41,
  IR_ICMP = 42,
  IR_FCMP = 43,
  IR_PHI = 44,
  IR_CALL = 45,
  IR_SELECT = 46,
  IR_EXTRACT_ELEMENT = 50,
  IR_INSERT_ELEMENT = 51,
  IR_SHUFFLE = 52,
  IR_FNEG = 66,
  IR_FREEZE = 68,
} ir_opcode;

typedef enum {
  IR_EQ = 32,
  IR_NE,
  IR_UGT,
  IR_UGE,
  IR_ULT,
  IR_ULE,
  IR_SGT,
  IR_SGE,
  IR_SLT,
  IR_SLE,
} ir_predicate;

typedef enum {
  IR_VOID_TYPE = 0,
  IR_HALF_TYPE = 1,
  IR_FLOAT_TYPE = 2,
  IR_DOUBLE_TYPE = 3,
  IR_X87_TYPE = 4,
  IR_QUAD_TYPE = 5,
  IR_INTEGER_TYPE = 8,
  IR_FUNCTION_TYPE = 9,
  IR_STRUCT_TYPE = 10,
  IR_ARRAY_TYPE = 11,
  IR_POINTER_TYPE = 12,
  IR_VECTOR_TYPE = 13,
  IR_SCALABLE_VECTOR_TYPE = 17,
} ir_type_kind;

typedef enum {
  IR_EXTERNAL = 0,
  IR_AVAILABLE_EXTERNALLY = 1,
  IR_LINK_ONCE_ANY = 2,
  IR_LINK_ONCE_ODR = 3,
  IR_WEAK_ANY = 5,
  IR_WEAK_ODR = 6,
  IR_APPENDING = 7,
  IR_INTERNAL = 8,
  IR_PRIVATE = 9,
} ir_linkage;

typedef enum { IR_DEFAULT_VISIBILITY, IR_HIDDEN, IR_PROTECTED } ir_visibility;

// X(result, name, parameters). Every supported LLVM has these.
// clang-format off
#define LT_LLVM_FUNCTIONS(X) \
  X(ir_value, BuildAlloca, (ir_builder, ir_type, const char *)) \
  X(ir_value, BuildExtractValue, (ir_builder, ir_value, unsigned, const char *)) \
  X(ir_value, BuildNUWAdd, (ir_builder, ir_value, ir_value, const char *)) \
  X(ir_value, BuildRetVoid, (ir_builder)) \
  X(ir_type, ArrayType, (ir_type, unsigned)) \
  X(ir_type, StructTypeInContext, (ir_context, ir_type *, unsigned, int)) \
  X(unsigned, GetNamedMetadataNumOperands, (ir_module, const char *)) \
  X(void, GetNamedMetadataOperands, (ir_module, const char *, ir_value *)) \
  X(ir_metadata, GetModuleFlag, (ir_module, const char *, size_t)) \
  X(void, ContextSetDiagnosticHandler, (ir_context, void (*)(void *, void *), void *)) \
  X(int, GetDiagInfoSeverity, (void *)) \
  X(char *, GetDiagInfoDescription, (void *)) \
  X(unsigned, GetFunctionCallConv, (ir_value)) \
  X(void, SetFunctionCallConv, (ir_value, unsigned)) \
  X(void, GetVersion, (unsigned *, unsigned *, unsigned *)) \
  X(int, LinkModules2, (ir_module, ir_module)) \
  X(int, WriteBitcodeToFile, (ir_module, const char *)) \
  \
  X(ir_context, ContextCreate, (void)) \
  X(int, CreateMemoryBufferWithContentsOfFile, (const char *, ir_buffer *, char **)) \
  X(ir_buffer, CreateMemoryBufferWithMemoryRangeCopy, (const char *, size_t, const char *)) \
  X(int, ParseIRInContext, (ir_context, ir_buffer, ir_module *, char **)) \
  X(int, VerifyModule, (ir_module, int, char **)) \
  X(int, PrintModuleToFile, (ir_module, const char *, char **)) \
  X(char *, PrintModuleToString, (ir_module)) \
  X(char *, PrintValueToString, (ir_value)) \
  X(void, DisposeMessage, (char *)) \
  X(void, ParseCommandLineOptions, (int, const char *const *, const char *)) \
  X(const char *, GetTarget, (ir_module)) \
  X(ir_layout, GetModuleDataLayout, (ir_module)) \
  X(int, GetTargetFromTriple, (const char *, ir_target *, char **)) \
  X(ir_machine, CreateTargetMachine, (ir_target, const char *, const char *, const char *, int, int, int)) \
  X(int, TargetMachineEmitToFile, (ir_machine, ir_module, const char *, int, char **)) \
  X(char *, GetHostCPUName, (void)) \
  X(char *, GetHostCPUFeatures, (void)) \
  X(ir_pass_options, CreatePassBuilderOptions, (void)) \
  X(void, PassBuilderOptionsSetLoopVectorization, (ir_pass_options, int)) \
  X(void, PassBuilderOptionsSetLoopInterleaving, (ir_pass_options, int)) \
  X(void, PassBuilderOptionsSetSLPVectorization, (ir_pass_options, int)) \
  X(void, PassBuilderOptionsSetLoopUnrolling, (ir_pass_options, int)) \
  X(ir_error, RunPasses, (ir_module, const char *, ir_machine, ir_pass_options)) \
  X(char *, GetErrorMessage, (ir_error)) \
  \
  X(ir_value, GetFirstFunction, (ir_module)) \
  X(ir_value, GetNextFunction, (ir_value)) \
  X(ir_value, GetNamedFunction, (ir_module, const char *)) \
  X(ir_value, AddFunction, (ir_module, const char *, ir_type)) \
  X(ir_value, GetFirstGlobal, (ir_module)) \
  X(ir_value, GetNextGlobal, (ir_value)) \
  X(ir_value, GetNamedGlobal, (ir_module, const char *)) \
  X(ir_value, AddGlobal, (ir_module, ir_type, const char *)) \
  X(void, DeleteGlobal, (ir_value)) \
  X(ir_value, GetInitializer, (ir_value)) \
  X(void, SetInitializer, (ir_value, ir_value)) \
  X(int, IsGlobalConstant, (ir_value)) \
  X(void, SetGlobalConstant, (ir_value, int)) \
  X(int, IsDeclaration, (ir_value)) \
  X(ir_linkage, GetLinkage, (ir_value)) \
  X(void, SetLinkage, (ir_value, ir_linkage)) \
  X(ir_visibility, GetVisibility, (ir_value)) \
  X(void, SetVisibility, (ir_value, ir_visibility)) \
  X(ir_type, GlobalGetValueType, (ir_value)) \
  X(int, IsThreadLocal, (ir_value)) \
  X(void, SetComdat, (ir_value, void *)) \
  X(void, SetSection, (ir_value, const char *)) \
  X(unsigned, GetAlignment, (ir_value)) \
  X(void, SetAlignment, (ir_value, unsigned)) \
  X(ir_value, GetFirstGlobalAlias, (ir_module)) \
  X(ir_value, GetNextGlobalAlias, (ir_value)) \
  X(ir_value, IsAGlobalValue, (ir_value)) \
  X(ir_value, IsAInlineAsm, (ir_value)) \
  X(ir_value, ConstArray, (ir_type, ir_value *, unsigned)) \
  X(ir_type, GetAllocatedType, (ir_value)) \
  X(unsigned, LookupIntrinsicID, (const char *, size_t)) \
  X(ir_value, GetIntrinsicDeclaration, (ir_module, unsigned, ir_type *, size_t)) \
  X(ir_value, BasicBlockAsValue, (ir_block)) \
  X(ir_value, GetCondition, (ir_value)) \
  X(void, SetCondition, (ir_value, ir_value)) \
  X(ir_value, IsABlockAddress, (ir_value)) \
  X(void, SetTarget, (ir_module, const char *)) \
  X(void, AddCallSiteAttribute, (ir_value, int, ir_attribute)) \
  X(ir_module, CloneModule, (ir_module)) \
  X(unsigned long long, SizeOfTypeInBits, (ir_layout, ir_type)) \
  X(unsigned, CountParams, (ir_value)) \
  X(ir_value, GetParam, (ir_value, unsigned)) \
  \
  X(unsigned, GetEnumAttributeKindForName, (const char *, size_t)) \
  X(ir_attribute, CreateEnumAttribute, (ir_context, unsigned, uint64_t)) \
  X(ir_attribute, CreateStringAttribute, (ir_context, const char *, unsigned, const char *, unsigned)) \
  X(void, AddAttributeAtIndex, (ir_value, int, ir_attribute)) \
  X(ir_attribute, GetEnumAttributeAtIndex, (ir_value, int, unsigned)) \
  X(ir_attribute, GetStringAttributeAtIndex, (ir_value, int, const char *, unsigned)) \
  X(const char *, GetStringAttributeValue, (ir_attribute, unsigned *)) \
  X(void, RemoveEnumAttributeAtIndex, (ir_value, int, unsigned)) \
  X(void, RemoveStringAttributeAtIndex, (ir_value, int, const char *, unsigned)) \
  \
  X(ir_block, GetFirstBasicBlock, (ir_value)) \
  X(ir_block, GetNextBasicBlock, (ir_block)) \
  X(ir_value, GetBasicBlockParent, (ir_block)) \
  X(ir_value, GetBasicBlockTerminator, (ir_block)) \
  X(ir_block, AppendBasicBlockInContext, (ir_context, ir_value, const char *)) \
  X(ir_value, GetFirstInstruction, (ir_block)) \
  X(ir_value, GetNextInstruction, (ir_value)) \
  X(ir_block, GetInstructionParent, (ir_value)) \
  X(ir_opcode, GetInstructionOpcode, (ir_value)) \
  X(void, InstructionEraseFromParent, (ir_value)) \
  X(ir_value, InstructionClone, (ir_value)) \
  X(ir_predicate, GetICmpPredicate, (ir_value)) \
  X(ir_value, GetCalledValue, (ir_value)) \
  X(unsigned, GetNumArgOperands, (ir_value)) \
  X(unsigned, GetNumSuccessors, (ir_value)) \
  X(ir_block, GetSuccessor, (ir_value, unsigned)) \
  X(void, SetSuccessor, (ir_value, unsigned, ir_block)) \
  X(unsigned, CountIncoming, (ir_value)) \
  X(ir_value, GetIncomingValue, (ir_value, unsigned)) \
  X(ir_block, GetIncomingBlock, (ir_value, unsigned)) \
  X(void, AddIncoming, (ir_value, ir_value *, ir_block *, unsigned)) \
  \
  X(ir_type, TypeOf, (ir_value)) \
  X(const char *, GetValueName2, (ir_value, size_t *)) \
  X(void, SetValueName2, (ir_value, const char *, size_t)) \
  X(int, GetNumOperands, (ir_value)) \
  X(ir_value, GetOperand, (ir_value, unsigned)) \
  X(void, SetOperand, (ir_value, unsigned, ir_value)) \
  X(ir_use, GetFirstUse, (ir_value)) \
  X(ir_use, GetNextUse, (ir_use)) \
  X(ir_value, GetUser, (ir_use)) \
  X(void, ReplaceAllUsesWith, (ir_value, ir_value)) \
  X(ir_value, IsAInstruction, (ir_value)) \
  X(ir_value, IsAArgument, (ir_value)) \
  X(ir_value, IsAFunction, (ir_value)) \
  X(ir_value, IsAGlobalVariable, (ir_value)) \
  X(ir_value, IsAConstant, (ir_value)) \
  X(ir_value, IsAConstantInt, (ir_value)) \
  X(ir_value, ConstInt, (ir_type, unsigned long long, int)) \
  X(ir_value, ConstNull, (ir_type)) \
  X(long long, ConstIntGetSExtValue, (ir_value)) \
  X(unsigned long long, ConstIntGetZExtValue, (ir_value)) \
  \
  X(ir_type_kind, GetTypeKind, (ir_type)) \
  X(ir_type, IntTypeInContext, (ir_context, unsigned)) \
  X(unsigned, GetIntTypeWidth, (ir_type)) \
  X(ir_type, VoidTypeInContext, (ir_context)) \
  X(ir_type, PointerTypeInContext, (ir_context, unsigned)) \
  X(ir_type, FunctionType, (ir_type, ir_type *, unsigned, int)) \
  X(ir_type, GetElementType, (ir_type)) \
  \
  X(unsigned, GetMDKindIDInContext, (ir_context, const char *, unsigned)) \
  X(ir_value, GetMetadata, (ir_value, unsigned)) \
  X(void, SetMetadata, (ir_value, unsigned, ir_value)) \
  X(unsigned, GetMDNodeNumOperands, (ir_value)) \
  X(void, GetMDNodeOperands, (ir_value, ir_value *)) \
  X(const char *, GetMDString, (ir_value, unsigned *)) \
  X(ir_value, IsAMDNode, (ir_value)) \
  X(ir_metadata, MDStringInContext2, (ir_context, const char *, size_t)) \
  X(ir_metadata, MDNodeInContext2, (ir_context, ir_metadata *, size_t)) \
  X(ir_metadata, TemporaryMDNode, (ir_context, ir_metadata *, size_t)) \
  X(void, MetadataReplaceAllUsesWith, (ir_metadata, ir_metadata)) \
  X(ir_value, MetadataAsValue, (ir_context, ir_metadata)) \
  X(ir_metadata, ValueAsMetadata, (ir_value)) \
  \
  X(ir_builder, CreateBuilderInContext, (ir_context)) \
  X(void, PositionBuilderBefore, (ir_builder, ir_value)) \
  X(void, PositionBuilderAtEnd, (ir_builder, ir_block)) \
  X(void, InsertIntoBuilder, (ir_builder, ir_value)) \
  X(ir_value, BuildBinOp, (ir_builder, ir_opcode, ir_value, ir_value, const char *)) \
  X(ir_value, BuildCast, (ir_builder, ir_opcode, ir_value, ir_type, const char *)) \
  X(ir_value, BuildICmp, (ir_builder, ir_predicate, ir_value, ir_value, const char *)) \
  X(ir_value, BuildSelect, (ir_builder, ir_value, ir_value, ir_value, const char *)) \
  X(ir_value, BuildPhi, (ir_builder, ir_type, const char *)) \
  X(ir_value, BuildBr, (ir_builder, ir_block)) \
  X(ir_value, BuildCondBr, (ir_builder, ir_value, ir_block, ir_block)) \
  X(ir_value, BuildLoad2, (ir_builder, ir_type, ir_value, const char *)) \
  X(ir_value, BuildStore, (ir_builder, ir_value, ir_value)) \
  X(ir_value, BuildFreeze, (ir_builder, ir_value, const char *)) \
  X(ir_metadata, GetSubprogram, (ir_value)) \
  X(ir_metadata, InstructionGetDebugLoc, (ir_value)) \
  X(void, InstructionSetDebugLoc, (ir_value, ir_metadata)) \
  X(ir_metadata, DIBuilderCreateDebugLocation, (ir_context, unsigned, unsigned, ir_metadata, ir_metadata)) \
  X(void, SetCurrentDebugLocation2, (ir_builder, ir_metadata)) \
  X(ir_block, ValueAsBasicBlock, (ir_value)) \
  X(unsigned, GetVectorSize, (ir_type)) \
  X(int, VerifyFunction, (ir_value, int)) \
  X(ir_context, GetTypeContext, (ir_type)) \
  X(ir_block, GetLastBasicBlock, (ir_value)) \
  X(ir_value, BuildCall2, (ir_builder, ir_type, ir_value, ir_value *, unsigned, const char *))

// Only newer versions have these, so each may be null.
#define LT_LLVM_NEWER_FUNCTIONS(X) \
  X(ir_error, RunPassesOnFunction, (ir_value, const char *, ir_machine, ir_pass_options)) \
  X(int, GetIsDisjoint, (ir_value)) \
  X(int, CanValueUseFastMathFlags, (ir_value)) \
  X(unsigned, GetFastMathFlags, (ir_value)) \
  X(void, SetFastMathFlags, (ir_value, unsigned))
// clang-format on

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define LT_LLVM_MEMBER(result, name, parameters) result(*name) parameters;
typedef struct {
  LT_LLVM_FUNCTIONS(LT_LLVM_MEMBER)
  LT_LLVM_NEWER_FUNCTIONS(LT_LLVM_MEMBER)
} lt_llvm;

extern lt_llvm llvm;

// Loads the library, fills `llvm`, and starts those of its back ends that Lighter has devices for.
LT_MUST_USE lt_status lt_llvm_load(const char *path);

#define IR_FOR_EACH_FUNCTION(function, module)                                                     \
  for (ir_value function = llvm.GetFirstFunction(module); function;                                \
       (function) = llvm.GetNextFunction(function))
#define IR_FOR_EACH_BLOCK(block, function)                                                         \
  for (ir_block block = llvm.GetFirstBasicBlock(function); block;                                  \
       (block) = llvm.GetNextBasicBlock(block))
#define IR_FOR_EACH_INSTRUCTION(instruction, block)                                                \
  for (ir_value instruction = llvm.GetFirstInstruction(block); instruction;                        \
       (instruction) = llvm.GetNextInstruction(instruction))
#define IR_FOR_EACH_USE(use, value)                                                                \
  for (ir_use use = llvm.GetFirstUse(value); use; (use) = llvm.GetNextUse(use))

static inline const char *ir_name(ir_value value) {
  size_t length = 0;
  const char *name = llvm.GetValueName2(value, &length);
  return length ? name : "";
}

// The function that an instruction calls directly; null for any other value.
static inline ir_value ir_callee(ir_value value) {
  if (!llvm.IsAInstruction(value)) return NULL;
  ir_opcode opcode = llvm.GetInstructionOpcode(value);
  return opcode == IR_CALL || opcode == IR_INVOKE ? llvm.IsAFunction(llvm.GetCalledValue(value))
                                                  : NULL;
}

static inline bool ir_name_starts(ir_value value, const char *prefix) {
  return value && strncmp(ir_name(value), prefix, strlen(prefix)) == 0;
}

// Whether the value is an instruction of that kind.
static inline bool ir_has_opcode(ir_value value, ir_opcode opcode) {
  return llvm.IsAInstruction(value) && llvm.GetInstructionOpcode(value) == opcode;
}

#endif
