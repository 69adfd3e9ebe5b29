// A wrapped object's constructor and destructor. Neither uses the stack, and each ends by jumping
// to the runtime, so they need no unwind tables. The layouts are in binary/wrap_format.h and
// image/entries.h.

// From the descriptor.
#define FIXED_COUNT -20
#define LOOKUP_COUNT -16
#define ORDERED_COUNT -12
#define LOOKUPS -8
#define IMAGE_COUNT 0
#define IMAGES 8
#define ENTRIES_BEGIN 16
#define ENTRIES_END 24 // also in an image's record

#define RECORD_SIZE 32
#define LOOKUP_SIZE 40
#define EXPECTED_SIZE 32 // in a look-up
#define ENTRY_SIZE 56
#define VERSION_AND_PRODUCER 0x00010001
#define VTABLE_FLAG 0x20

#define SYSTEM_WRITE 1
#define SYSTEM_EXIT_GROUP 231

// Spelled out, so that the assembler can neither shorten nor relocate it.
.macro jump_to_runtime
  .byte 0xe9
  .long 0
.endm

// Writes the text at %rsi to stderr.
.macro print_text
  mov $-1, %rdx
1:
  inc %rdx
  cmpb $0, (%rsi,%rdx)
  jne 1b
  mov $2, %edi
  mov $SYSTEM_WRITE, %eax
  syscall
.endm

  .section .rodata
  .balign 4
  .globl lt_startup
  .hidden lt_startup
  .type lt_startup, @object
lt_startup:
  .long .Lconstructor - .Lcode, .Lconstructor_has_descriptor - 4 - .Lcode, .Ldestructor - 4 - .Lcode
  .long .Ldestructor - .Lcode, .Ldestructor_has_descriptor - 4 - .Lcode, .Lend - 4 - .Lcode
  .long .Lend - .Lcode

.Lcode:
.Lconstructor:
  endbr64
  lea 0(%rip), %r8
.Lconstructor_has_descriptor:
  mov LOOKUPS(%r8), %r9
  mov LOOKUP_COUNT(%r8), %r10d
  imul $LOOKUP_SIZE, %r10
  add %r9, %r10
  mov ORDERED_COUNT(%r8), %r11d
  imul $LOOKUP_SIZE, %r11
  add %r9, %r11

  // Leaves each look-up's answer in its first word, and sorts the ordered ones by address.
  mov %r9, %rsi
.Lanswer:
  cmp %r10, %rsi
  jae .Lanswered
  mov (%rsi), %rax
.irp candidate, 8, 16, 24
  test %rax, %rax
  cmovz \candidate(%rsi), %rax
.endr
  mov %rsi, %rdi
  cmp %r11, %rsi
  jae .Lstore
.Lsink:
  cmp %r9, %rdi
  je .Lstore
  mov -LOOKUP_SIZE(%rdi), %rdx
  cmp %rax, %rdx
  jbe .Lstore
  mov %rdx, (%rdi)
  sub $LOOKUP_SIZE, %rdi
  jmp .Lsink
.Lstore:
  mov %rax, (%rdi)
  add $LOOKUP_SIZE, %rsi
  jmp .Lanswer

  // Appends the entries that the host has. LLVM's runtime allows no gaps in a table.
.Lanswered:
  mov FIXED_COUNT(%r8), %edi
  imul $ENTRY_SIZE, %rdi
  add ENTRIES_BEGIN(%r8), %rdi
.Lcopy:
  cmp %r10, %r9
  jae .Lcopied
  mov (%r9), %rsi
  add $LOOKUP_SIZE, %r9
  test %rsi, %rsi
  jz .Lcopy
  cmpq $0, (%rsi)
  jne .Lconvert
  cmpl $VERSION_AND_PRODUCER, 8(%rsi)
  jne .Lconvert
  mov $ENTRY_SIZE, %ecx
  rep movsb
  jmp .Lcheck

  // Up to clang 19 an entry is: host address, name, size, 32 bits of flags, 32 bits of data.
.Lconvert:
  movq $0, (%rdi)
  movl $VERSION_AND_PRODUCER, 8(%rdi)
  mov 24(%rsi), %eax
  mov %eax, 12(%rdi)
.irp field, 0, 8, 16
  mov \field(%rsi), %rax
  mov %rax, 16+\field(%rdi)
.endr
  mov 28(%rsi), %eax
  mov %rax, 40(%rdi)
  movq $0, 48(%rdi)
  add $ENTRY_SIZE, %rdi

  // A runtime would copy the host's size to the device, over whatever lies beyond.
.Lcheck:
  mov EXPECTED_SIZE-LOOKUP_SIZE(%r9), %rax
  test %rax, %rax
  jz .Lcopy
  cmp 32-ENTRY_SIZE(%rdi), %rax
  je .Lcopy
  testb $VTABLE_FLAG, 12-ENTRY_SIZE(%rdi)
  jnz .Lcopy
  mov 24-ENTRY_SIZE(%rdi), %r8
  lea .Lbefore_name(%rip), %rsi
  print_text
  mov %r8, %rsi
  print_text
  lea .Lafter_name(%rip), %rsi
  print_text
  mov $1, %edi
  mov $SYSTEM_EXIT_GROUP, %eax
  syscall
.Lbefore_name:
  .asciz "lighter: error: the host's "
.Lafter_name:
  .ascii " does not match the wrapped images; they were built from another version of the source,"
  .asciz " or with other requirements\n"

.Lcopied:
  mov %rdi, ENTRIES_END(%r8)
  mov IMAGE_COUNT(%r8), %ecx
  mov IMAGES(%r8), %rsi
.Lend_range:
  mov %rdi, ENTRIES_END(%rsi)
  add $RECORD_SIZE, %rsi
  dec %ecx
  jnz .Lend_range
  mov %r8, %rdi
  jump_to_runtime

.Ldestructor:
  endbr64
  lea 0(%rip), %rdi
.Ldestructor_has_descriptor:
  jump_to_runtime
.Lend:
  .size lt_startup, . - lt_startup

  .section .note.GNU-stack, "", @progbits
