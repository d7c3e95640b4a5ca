/* Code for traces that are put together by hand. Each label that ends in _back follows a call. */
        .macro function name
        .globl \name
        .type \name, %function
\name:
        .endm

        function _start
        bl task_a
start_back:
        nop
        .size _start, . - _start

        function task_a
        bl wait
a_back:
        blr x1
a_far_back:
        ret
        .size task_a, . - task_a

        function task_b
        bl wait
b_back:
        ret
        .size task_b, . - task_b

        function wait
        nop
waiting:
        nop
        nop
        ret
        .size wait, . - wait

        function vector
        bl serve
vector_back:
        eret
        .size vector, . - vector

        function serve
        nop
        ret
        .size serve, . - serve

        function __switch_to
        isb
        bl cpu_switch_to
switch_back:
        ret
        .size __switch_to, . - __switch_to

        function cpu_switch_to
        ret
        .size cpu_switch_to, . - cpu_switch_to
