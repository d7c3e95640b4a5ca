/* The encodings are LLVM's. T32's first halfword is the lower one, as it lies in memory. */
#include "etm/switch_code.h"

#include "harness.h"

static bool exchanges(bool is_a64, const uint32_t *words, size_t size)
{
    return at_code_exchanges_stacks((struct at_span){(const uint8_t *)words, size}, is_a64);
}

#define EXCHANGES(is_a64, ...)                                                                     \
    exchanges(is_a64, (const uint32_t[]){__VA_ARGS__}, sizeof((const uint32_t[]){__VA_ARGS__}))

TEST(a64_switches_are_known_by_their_code)
{
    /* mov x9, sp; str x9, [x0]; ldr x9, [x1]; mov sp, x9 */
    ck_assert(EXCHANGES(true, 0x910003e9, 0xf9000009, 0xf9400029, 0x9100013f));
    /* mov x9, sp; ldp x9, x30, [x1]; mov sp, x9 */
    ck_assert(EXCHANGES(true, 0x910003e9, 0xa9407829, 0x9100013f));
    /* mov x4, sp; mov sp, x0 */
    ck_assert(EXCHANGES(true, 0x910003e4, 0x9100001f));
}

TEST(a64_code_that_comes_back_to_its_stack_is_no_switch)
{
    /* As around an array of variable length: mov x9, sp; str x9, [x29, 16]; ldr x9, [x29, 16]; mov
     * sp, x9 */
    ck_assert(!EXCHANGES(true, 0x910003e9, 0xf9000ba9, 0xf9400ba9, 0x9100013f));
    /* A call on another stack: mov x19, sp; mov sp, x0; blr x1; mov sp, x19 */
    ck_assert(!EXCHANGES(true, 0x910003f3, 0x9100001f, 0xd63f0020, 0x9100027f));
    /* As in longjmp: ldr x9, [x1]; mov sp, x9 */
    ck_assert(!EXCHANGES(true, 0xf9400029, 0x9100013f));
}

TEST(aarch32_switches_store_and_load_the_stack_pointer)
{
    /* str sp, [r0]; ldr sp, [r1] */
    ck_assert(EXCHANGES(false, 0xe580d000, 0xe591d000));
    ck_assert(EXCHANGES(false, 0xd000f8c0, 0xd000f8d1));
    /* stm r0, {r4, sp, lr}; ldm r1, {r4, sp, pc} */
    ck_assert(EXCHANGES(false, 0xe8806010, 0xe891a010));
    /* An APCS frame: push {fp, ip, lr, pc}; ldmdb fp, {fp, sp, pc} */
    ck_assert(!EXCHANGES(false, 0xe92dd800, 0xe91ba800));
    /* As in setjmp: str sp, [r0] */
    ck_assert(!EXCHANGES(false, 0xd000f8c0));
}
