// void lt_stack_switch(void *argument, void (*run)(void *), void *top)
// The frame pointer leads debuggers and the unwinder back to the caller's stack.

        .text
        .globl  lt_stack_switch
        .hidden lt_stack_switch
        .type   lt_stack_switch, %function
        .p2align 4
lt_stack_switch:
        .cfi_startproc
        hint    #25                     // paciasp, which is also a landing pad for calls
        .cfi_negate_ra_state
        stp     x29, x30, [sp, #-16]!
        .cfi_def_cfa_offset 16
        .cfi_offset x29, -16
        .cfi_offset x30, -8
        mov     x29, sp
        .cfi_def_cfa_register x29
        mov     sp, x2
        blr     x1
        mov     sp, x29
        .cfi_def_cfa_register sp
        ldp     x29, x30, [sp], #16
        .cfi_def_cfa_offset 0
        .cfi_restore x29
        .cfi_restore x30
        hint    #29                     // autiasp
        .cfi_negate_ra_state
        ret
        .cfi_endproc
        .size   lt_stack_switch, . - lt_stack_switch

        // The linker keeps these protections on only if every object says that it has them.
        .section .note.gnu.property, "a"
        .p2align 3
        .word   4, 16, 5                // the sizes of name and contents; NT_GNU_PROPERTY_TYPE_0
        .asciz  "GNU"
        .word   0xc0000000, 4, 3, 0     // GNU_PROPERTY_AARCH64_FEATURE_1_AND: BTI and PAC

        .section .note.GNU-stack, "", %progbits
