// void lt_stack_switch(void *argument, void (*run)(void *), void *top)
// The frame pointer leads debuggers and the unwinder back to the caller's stack.
#include <cet.h>

        .text
        .globl  lt_stack_switch
        .hidden lt_stack_switch
        .type   lt_stack_switch, @function
        .p2align 4
lt_stack_switch:
        .cfi_startproc
        _CET_ENDBR
        push    %rbp
        .cfi_def_cfa_offset 16
        .cfi_offset %rbp, -16
        mov     %rsp, %rbp
        .cfi_def_cfa_register %rbp
        mov     %rdx, %rsp
        call    *%rsi
        leave
        .cfi_def_cfa %rsp, 8
        ret
        .cfi_endproc
        .size   lt_stack_switch, . - lt_stack_switch

        .section .note.GNU-stack, "", @progbits
