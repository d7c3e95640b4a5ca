// The line table of optimised code, for the coverage tests. Its lines are not this file's own.
        .file 1 "statements.c"
        .globl _start
        .type _start, %function
_start:
        .loc 1 10 0 is_stmt 1
        cmp x0, 1
        .loc 1 11 0 is_stmt 0   // hoisted ahead of its guard
        add x1, x1, 1
        .loc 1 12 0 is_stmt 1   // the start of a statement can be hoisted too
        .loc 1 10 0 is_stmt 0
        b.eq 1f
        .loc 1 11 0 is_stmt 1
        str x1, [x2]
        .loc 1 12 0 is_stmt 0
        str x1, [x3]
        .loc 1 13 0 is_stmt 1
        str x1, [x4]
1:
        .loc 1 14 0 is_stmt 1
        ldr x1, [x2]
        .loc 1 15 0 is_stmt 1   // has no instruction
        .loc 1 16 0 is_stmt 1
        mov x0, 0
        .loc 1 17 0 is_stmt 0   // a call is never hoisted
        bl _start
        .size _start, . - _start
