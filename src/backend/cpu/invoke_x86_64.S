// void lt_cpu_invoke(void *function, const uintptr_t *arguments, size_t count)
// The System V convention passes six arguments in registers, and the rest on the stack.
#include <cet.h>

        .text
        .globl  lt_cpu_invoke
        .hidden lt_cpu_invoke
        .type   lt_cpu_invoke, @function
        .p2align 4
lt_cpu_invoke:
        .cfi_startproc
        _CET_ENDBR
        push    %rbp
        .cfi_def_cfa_offset 16
        .cfi_offset %rbp, -16
        mov     %rsp, %rbp
        .cfi_def_cfa_register %rbp
        mov     %rdi, %r11

        // Push at least six words, and an even number, which keeps the stack aligned.
        mov     %rdx, %rax
.Lpad:  cmp     $6, %rax
        jb      .Lpad_one
        test    $1, %al
        jz      .Lpadded
.Lpad_one:
        push    $0
        inc     %rax
        jmp     .Lpad
.Lpadded:
        test    %rdx, %rdx
        jz      .Lcall
.Lpush: push    -8(%rsi,%rdx,8)
        dec     %rdx
        jnz     .Lpush

.Lcall: pop     %rdi
        pop     %rsi
        pop     %rdx
        pop     %rcx
        pop     %r8
        pop     %r9
        xor     %eax, %eax
        call    *%r11
        leave
        .cfi_def_cfa %rsp, 8
        ret
        .cfi_endproc
        .size   lt_cpu_invoke, . - lt_cpu_invoke

        .section .note.GNU-stack, "", @progbits
