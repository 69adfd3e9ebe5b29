// void lt_cpu_invoke_after(uintptr_t first, uintptr_t second, const uintptr_t *rest, size_t count,
//                          void *function)
// The System V convention passes six arguments in registers, and the rest on the stack.
#include <cet.h>

        .text
        .globl  lt_cpu_invoke_after
        .hidden lt_cpu_invoke_after
        .type   lt_cpu_invoke_after, @function
        .p2align 4
lt_cpu_invoke_after:
        .cfi_startproc
        _CET_ENDBR
        push    %rbp
        .cfi_def_cfa_offset 16
        .cfi_offset %rbp, -16
        mov     %rsp, %rbp
        .cfi_def_cfa_register %rbp
        mov     %r8, %r11
        mov     %rdx, %r10
        mov     %rcx, %rax

        cmp     $4, %rax
        jb      .Lfew
        je      .Lfour
        // An even number of words keeps the stack aligned.
        test    $1, %al
        jz      .Lpush
        push    $0
.Lpush: push    -8(%r10,%rax,8)
        dec     %rax
        cmp     $4, %rax
        ja      .Lpush
.Lfour: mov     24(%r10), %r9
.Lthree:
        mov     16(%r10), %r8
.Ltwo:  mov     8(%r10), %rcx
.Lone:  mov     (%r10), %rdx
.Lcall: xor     %eax, %eax
        call    *%r11
        .cfi_remember_state
        leave
        .cfi_def_cfa %rsp, 8
        ret

        .cfi_restore_state
.Lfew:  cmp     $2, %rax
        ja      .Lthree
        je      .Ltwo
        test    %rax, %rax
        jnz     .Lone
        jmp     .Lcall
        .cfi_endproc
        .size   lt_cpu_invoke_after, . - lt_cpu_invoke_after

        .section .note.GNU-stack, "", @progbits
