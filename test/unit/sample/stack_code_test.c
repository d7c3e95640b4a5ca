/* The encodings are LLVM's. T32's first halfword is the lower one, as it lies in memory. */
#include "etm/stack_code.h"

#include "harness.h"

#define CODE(...)                                                                                  \
    ((struct at_span){(const uint8_t *)(const uint32_t[]){__VA_ARGS__},                            \
                      sizeof((const uint32_t[]){__VA_ARGS__})})
#define ROLE(is_a64, ...) at_role_of_code(CODE(__VA_ARGS__), is_a64)

TEST(a64_switches_are_known_by_their_code)
{
    /* mov x9, sp; str x9, [x0]; ldr x9, [x1]; mov sp, x9 */
    ck_assert_int_eq(ROLE(true, 0x910003e9, 0xf9000009, 0xf9400029, 0x9100013f),
                     AT_FUNCTION_SWITCHES_TASK);
    /* mov x9, sp; ldp x9, x30, [x1]; mov sp, x9 */
    ck_assert_int_eq(ROLE(true, 0x910003e9, 0xa9407829, 0x9100013f), AT_FUNCTION_SWITCHES_TASK);
    /* mov x4, sp; mov sp, x0 */
    ck_assert_int_eq(ROLE(true, 0x910003e4, 0x9100001f), AT_FUNCTION_SWITCHES_TASK);
}

TEST(a64_code_that_comes_back_to_its_stack_is_no_switch)
{
    /* As around an array of variable length: mov x9, sp; str x9, [x29, 16]; ldr x9, [x29, 16]; mov
     * sp, x9 */
    ck_assert_int_eq(ROLE(true, 0x910003e9, 0xf9000ba9, 0xf9400ba9, 0x9100013f), AT_FUNCTION_PLAIN);
    /* A call on another stack: mov x19, sp; mov sp, x0; blr x1; mov sp, x19 */
    ck_assert_int_eq(ROLE(true, 0x910003f3, 0x9100001f, 0xd63f0020, 0x9100027f), AT_FUNCTION_PLAIN);
}

TEST(aarch32_switches_store_and_load_the_stack_pointer)
{
    /* str sp, [r0]; ldr sp, [r1] */
    ck_assert_int_eq(ROLE(false, 0xe580d000, 0xe591d000), AT_FUNCTION_SWITCHES_TASK);
    ck_assert_int_eq(ROLE(false, 0xd000f8c0, 0xd000f8d1), AT_FUNCTION_SWITCHES_TASK);
    /* stm r0, {r4, sp, lr}; ldm r1, {r4, sp, pc} */
    ck_assert_int_eq(ROLE(false, 0xe8806010, 0xe891a010), AT_FUNCTION_SWITCHES_TASK);
    /* An APCS frame: push {fp, ip, lr, pc}; ldmdb fp, {fp, sp, pc} */
    ck_assert_int_eq(ROLE(false, 0xe92dd800, 0xe91ba800), AT_FUNCTION_PLAIN);
    /* As in setjmp: str sp, [r0] */
    ck_assert_int_eq(ROLE(false, 0xd000f8c0), AT_FUNCTION_PLAIN);
}

TEST(a64_jumps_and_throws_are_known_by_their_code)
{
    /* ldr x9, [x1]; mov sp, x9 */
    ck_assert_int_eq(ROLE(true, 0xf9400029, 0x9100013f), AT_FUNCTION_JUMPS);
    /* ldr x9, [x1]; eor x10, x9, x3; mov sp, x10 */
    ck_assert_int_eq(ROLE(true, 0xf9400029, 0xca03012a, 0x9100015f), AT_FUNCTION_JUMPS);
    /* add sp, sp, x4; ret */
    ck_assert_int_eq(ROLE(true, 0x8b2463ff, 0xd65f03c0), AT_FUNCTION_THROWS);
}

TEST(code_without_bounds_is_read_up_to_its_first_branch)
{
    /* mov x4, sp; mov sp, x0; ret */
    ck_assert_int_eq(at_role_of_first_block(CODE(0x910003e4, 0x9100001f, 0xd65f03c0)),
                     AT_FUNCTION_SWITCHES_TASK);
    ck_assert_int_eq(at_role_of_first_block(CODE(0xd65f03c0, 0x910003e4, 0x9100001f, 0xd65f03c0)),
                     AT_FUNCTION_PLAIN);
    /* mov x4, sp; mov sp, x0; blr x1; ret */
    ck_assert_int_eq(at_role_of_first_block(CODE(0x910003e4, 0x9100001f, 0xd63f0020, 0xd65f03c0)),
                     AT_FUNCTION_PLAIN);
}
