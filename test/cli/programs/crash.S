// Two calls, then a load from address 0, whose handler spins. It is never run.

        .text
        .global _start

        .type   _start, %function
_start:
        bl      middle
        .size   _start, . - _start

        .type   middle, %function
middle:
        mov     x1, #0
        bl      leaf
        .size   middle, . - middle

        .type   leaf, %function
leaf:
        add     x0, x0, #1
        ldr     x0, [x1]
        ret
        .size   leaf, . - leaf

        .type   handler, %function
handler:
        b       handler
        .size   handler, . - handler

        .section .note.GNU-stack, "", %progbits
