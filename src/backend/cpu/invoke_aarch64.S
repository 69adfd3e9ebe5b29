// void lt_cpu_invoke_after(uintptr_t first, uintptr_t second, const uintptr_t *rest, size_t count,
//                          void *function)
// AAPCS64 passes eight arguments in registers, and the rest on the stack.
//
// The hints protect branches and the return address, and do nothing on a core that lacks that.

        .text
        .globl  lt_cpu_invoke_after
        .hidden lt_cpu_invoke_after
        .type   lt_cpu_invoke_after, %function
        .p2align 4
lt_cpu_invoke_after:
        .cfi_startproc
        hint    #25                     // paciasp, which is also a landing pad for calls
        .cfi_negate_ra_state
        stp     x29, x30, [sp, #-16]!
        .cfi_def_cfa_offset 16
        .cfi_offset x29, -16
        .cfi_offset x30, -8
        mov     x29, sp
        .cfi_def_cfa_register x29
        mov     x16, x4

        // Push at least six words. They go in pairs, since the stack must stay aligned.
        add     x9, x3, #1
        and     x9, x9, #-2
.Lpad:  cmp     x9, #6
        b.hs    .Lpadded
        stp     xzr, xzr, [sp, #-16]!
        add     x9, x9, #2
        b       .Lpad
.Lpadded:
        add     x9, x2, x3, lsl #3
        tbz     x3, #0, .Leven
        ldr     x10, [x9, #-8]!
        stp     x10, xzr, [sp, #-16]!
.Leven: cmp     x9, x2
        b.eq    .Lcall
        ldp     x10, x11, [x9, #-16]!
        stp     x10, x11, [sp, #-16]!
        b       .Leven

.Lcall: ldp     x4, x5, [sp, #16]
        ldp     x6, x7, [sp, #32]
        ldp     x2, x3, [sp], #48
        blr     x16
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
        .size   lt_cpu_invoke_after, . - lt_cpu_invoke_after

        // The linker keeps these protections on only if every object says that it has them.
        .section .note.gnu.property, "a"
        .p2align 3
        .word   4, 16, 5                // the sizes of name and contents; NT_GNU_PROPERTY_TYPE_0
        .asciz  "GNU"
        .word   0xc0000000, 4, 3, 0     // GNU_PROPERTY_AARCH64_FEATURE_1_AND: BTI and PAC

        .section .note.GNU-stack, "", %progbits
