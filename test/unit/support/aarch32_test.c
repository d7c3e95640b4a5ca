/* The encodings and targets are LLVM's, for an instruction at address 0. */
#include "harness.h"
#include "support/aarch32.h"

struct specimen {
    uint32_t bytes; /* as they lie in memory, so T32's first halfword is the lower one */
    enum at_aarch32_class type;
    bool conditional;
    uint32_t target;
};

static const struct specimen a32[] = {
    {0xe12fff1e, AT_AARCH32_RETURN, false, 0},           /* bx lr */
    {0x012fff1e, AT_AARCH32_RETURN, true, 0},            /* bxeq lr */
    {0xe1a0f00e, AT_AARCH32_RETURN, false, 0},           /* mov pc, lr */
    {0xe8bd8010, AT_AARCH32_RETURN, false, 0},           /* pop {r4, pc} */
    {0xe49df004, AT_AARCH32_RETURN, false, 0},           /* pop {pc} */
    {0xe59df000, AT_AARCH32_RETURN, false, 0},           /* ldr pc, [sp] */
    {0xe49df008, AT_AARCH32_RETURN, false, 0},           /* ldr pc, [sp], #8 */
    {0xe89da810, AT_AARCH32_RETURN, false, 0},           /* ldm sp, {r4, fp, sp, pc} */
    {0xe91ba800, AT_AARCH32_RETURN, false, 0},           /* ldmdb fp, {fp, sp, pc} */
    {0xe1b0f00e, AT_AARCH32_EXCEPTION_RETURN, false, 0}, /* movs pc, lr */
    {0xe25ef004, AT_AARCH32_EXCEPTION_RETURN, false, 0}, /* subs pc, lr, #4 */
    {0xe8ddffff, AT_AARCH32_EXCEPTION_RETURN, false, 0}, /* ldm sp, {r0-pc}^ */
    {0xf8bd0a00, AT_AARCH32_EXCEPTION_RETURN, false, 0}, /* rfeia sp! */
    {0xe160006e, AT_AARCH32_EXCEPTION_RETURN, false, 0}, /* eret */
    {0xe12fff13, AT_AARCH32_INDIRECT_JUMP, false, 0},    /* bx r3 */
    {0xe894a010, AT_AARCH32_INDIRECT_JUMP, false, 0},    /* ldm r4, {r4, sp, pc} */
    {0xe5bcf008, AT_AARCH32_INDIRECT_JUMP, false, 0},    /* ldr pc, [ip, #8]! */
    {0x908ff100, AT_AARCH32_INDIRECT_JUMP, true, 0},     /* addls pc, pc, r0, lsl #2 */
    {0xe12fff33, AT_AARCH32_INDIRECT_CALL, false, 0},    /* blx r3 */
    {0x1afffff6, AT_AARCH32_JUMP, true, 0xffffffe0},     /* bne */
    {0xeb048d16, AT_AARCH32_CALL, false, 0x123460},      /* bl */
    {0xfb000040, AT_AARCH32_CALL, false, 0x10a},         /* blx */
    {0xf57ff06f, AT_AARCH32_ISB, false, 0},              /* isb */
    {0x0f000000, AT_AARCH32_SVC, true, 0},               /* svceq #0 */
    {0xef123456, AT_AARCH32_SEMIHOSTING, false, 0},      /* svc #0x123456 */
    {0xe1412374, AT_AARCH32_HVC, false, 0},              /* hvc #0x1234 */
    {0xe1600071, AT_AARCH32_SMC, false, 0},              /* smc #1 */
    {0xe320f000, AT_AARCH32_OTHER, false, 0},            /* nop */
    {0xe121f000, AT_AARCH32_OTHER, false, 0},            /* msr cpsr_c, r0 */
    {0xe710f211, AT_AARCH32_OTHER, false, 0},            /* sdiv r0, r1, r2 */
    {0xf5d0f000, AT_AARCH32_OTHER, false, 0},            /* pld [r0] */
    {0xe8bd4010, AT_AARCH32_OTHER, false, 0},            /* pop {r4, lr} */
};

static const struct specimen t32[] = {
    {0x4770, AT_AARCH32_RETURN, false, 0},               /* bx lr */
    {0x46f7, AT_AARCH32_RETURN, false, 0},               /* mov pc, lr */
    {0xbd10, AT_AARCH32_RETURN, false, 0},               /* pop {r4, pc} */
    {0x8100e8bd, AT_AARCH32_RETURN, false, 0},           /* pop {r8, pc} */
    {0xfb04f85d, AT_AARCH32_RETURN, false, 0},           /* ldr pc, [sp], #4 */
    {0x8010e89d, AT_AARCH32_RETURN, false, 0},           /* ldm sp, {r4, pc} */
    {0x8f04f3de, AT_AARCH32_EXCEPTION_RETURN, false, 0}, /* subs pc, lr, #4 */
    {0xc000e9bd, AT_AARCH32_EXCEPTION_RETURN, false, 0}, /* rfeia sp! */
    {0x4718, AT_AARCH32_INDIRECT_JUMP, false, 0},        /* bx r3 */
    {0x4487, AT_AARCH32_INDIRECT_JUMP, false, 0},        /* add pc, r0 */
    {0xf010e8df, AT_AARCH32_INDIRECT_JUMP, false, 0},    /* tbh [pc, r0, lsl #1] */
    {0xf021f850, AT_AARCH32_INDIRECT_JUMP, false, 0},    /* ldr pc, [r0, r1, lsl #2] */
    {0x4798, AT_AARCH32_INDIRECT_CALL, false, 0},        /* blx r3 */
    {0xd0ec, AT_AARCH32_JUMP, true, 0xffffffdc},         /* beq */
    {0xe418, AT_AARCH32_JUMP, false, 0xfffff834},        /* b */
    {0xb390, AT_AARCH32_JUMP, true, 0x68},               /* cbz r0, */
    {0x8cc4f47a, AT_AARCH32_JUMP, true, 0xfffba98c},     /* bne.w */
    {0xb3c4f056, AT_AARCH32_JUMP, false, 0x45678c},      /* b.w */
    {0xdc3cf7a9, AT_AARCH32_CALL, false, 0xff7a987c},    /* bl */
    {0xe880f000, AT_AARCH32_CALL, false, 0x104},         /* blx */
    {0x8f6ff3bf, AT_AARCH32_ISB, false, 0},              /* isb */
    {0xdf00, AT_AARCH32_SVC, false, 0},                  /* svc #0 */
    {0xdfab, AT_AARCH32_SEMIHOSTING, false, 0},          /* svc #0xab */
    {0x8234f7e1, AT_AARCH32_HVC, false, 0},              /* hvc #0x1234 */
    {0x8000f7f1, AT_AARCH32_SMC, false, 0},              /* smc #1 */
    {0xa000f7f0, AT_AARCH32_OTHER, false, 0},            /* udf.w #0 */
    {0x8f4ff3bf, AT_AARCH32_OTHER, false, 0},            /* dsb sy */
    {0x8000f3ef, AT_AARCH32_OTHER, false, 0},            /* mrs r0, apsr */
    {0xf000f890, AT_AARCH32_OTHER, false, 0},            /* pld [r0] */
};

static void expect_as(struct at_aarch32_instruction found, const struct specimen *specimen)
{
    ck_assert_msg(found.type == specimen->type && found.conditional == specimen->conditional &&
                      found.target == specimen->target,
                  "%08x is of class %d, with target %x", specimen->bytes, found.type, found.target);
}

TEST(a32_instructions_are_classified)
{
    for (size_t i = 0; i < AT_COUNT(a32); i++)
        expect_as(at_a32_classify(a32[i].bytes, 0), &a32[i]);
}

TEST(t32_instructions_are_classified)
{
    for (size_t i = 0; i < AT_COUNT(t32); i++)
        expect_as(at_t32_classify((const uint8_t *)&t32[i].bytes, 0), &t32[i]);
}
