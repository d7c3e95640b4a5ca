#include "harness.h"
#include "sample/predictor.h"

enum {
    WARM_UP = 5000,
    ROUNDS = 10000,
    STACK_DEPTH = 32,
};

#define FOR_EACH_MODEL(model)                                                                      \
    for (enum at_predictor_type type_ = AT_PREDICTOR_GSHARE; type_ < AT_PREDICTOR_TYPES; type_++)  \
        for (struct at_predictor *model = create(type_); model;                                    \
             at_predictor_destroy(AT_TAKE(model)))

static struct at_predictor *create(enum at_predictor_type type)
{
    struct at_predictor *model = NULL;
    EXPECT_OK(at_predictor_create(type, &model));
    return model;
}

static bool decide(struct at_predictor *model, uint64_t address, bool taken)
{
    return at_predictor_step(model, &(struct at_outcome){address, address + 4, address + 64,
                                                         AT_KIND_CONDITIONAL, true, taken});
}

static bool go(struct at_predictor *model, enum at_kind kind, uint64_t address, uint64_t target)
{
    return at_predictor_step(model,
                             &(struct at_outcome){address, address + 4, target, kind, false, true});
}

/* Misses, once warm, of a branch that falls through once in every `period` times. */
static int loop_misses(enum at_predictor_type type, int period)
{
    AT_AUTO(at_predictor_destroyp) struct at_predictor *model = create(type);
    int misses = 0;
    for (int i = 0; i < WARM_UP + ROUNDS; i++)
        misses += decide(model, 0x1000, i % period != 0) && i >= WARM_UP;
    return misses;
}

TEST(a_branch_that_never_changes_is_learnt_at_once)
{
    FOR_EACH_MODEL(model)
    {
        int misses = 0;
        for (int i = 0; i < ROUNDS; i++)
            misses += decide(model, 0x1000, true) + decide(model, 0x2040, false);
        ck_assert_int_le(misses, 8); /* one for each state of gshare's filling history */
    }
}

TEST(short_patterns_are_learnt_by_both)
{
    for (int period = 1; period <= 12; period++) {
        ck_assert_int_eq(loop_misses(AT_PREDICTOR_GSHARE, period), 0);
        ck_assert_int_eq(loop_misses(AT_PREDICTOR_TAGE, period), 0);
    }
}

TEST(only_tage_sees_the_end_of_a_long_loop_coming)
{
    for (int period = 25; period <= 100; period *= 2) {
        ck_assert_int_eq(loop_misses(AT_PREDICTOR_GSHARE, period), ROUNDS / period);
        ck_assert_int_eq(loop_misses(AT_PREDICTOR_TAGE, period), 0);
    }
    ck_assert_int_eq(loop_misses(AT_PREDICTOR_TAGE, 500), ROUNDS / 500);
}

TEST(a_coin_is_missed_half_the_time_and_its_echo_seldom)
{
    FOR_EACH_MODEL(model)
    {
        uint64_t seed = 1;
        int coin = 0, echo = 0;
        for (int i = 0; i < WARM_UP + ROUNDS; i++) {
            bool heads = at_random(&seed) & 1;
            coin += decide(model, 0x1000, heads) && i >= WARM_UP;
            echo += decide(model, 0x1234, heads) && i >= WARM_UP;
        }
        ck_assert_int_lt(abs(coin - ROUNDS / 2), ROUNDS / 40);
        ck_assert_int_lt(echo, ROUNDS / 50);
    }
}

TEST(direct_branches_and_exceptions_never_miss)
{
    static const enum at_kind kinds[] = {AT_KIND_JUMP, AT_KIND_CALL, AT_KIND_DIRECT,
                                         AT_KIND_EXCEPTION, AT_KIND_EXCEPTION_RETURN};
    FOR_EACH_MODEL(model)
    {
        uint64_t seed = 2;
        for (size_t i = 0; i < ROUNDS; i++)
            EXPECT(!go(model, kinds[i % AT_COUNT(kinds)], at_random(&seed), at_random(&seed)));
    }
}

static int nest(struct at_predictor *model, uint64_t depth)
{
    int misses = 0;
    for (uint64_t i = 0; i < depth; i++)
        misses += go(model, AT_KIND_CALL, 0x1000 + 16 * i, 0x9000);
    while (depth--)
        misses += go(model, AT_KIND_RETURN, 0x9010, 0x1004 + 16 * depth);
    return misses;
}

TEST(returns_miss_only_beyond_the_depth_of_the_stack)
{
    FOR_EACH_MODEL(model)
    {
        ck_assert_int_eq(nest(model, STACK_DEPTH), 0);
        ck_assert_int_eq(nest(model, STACK_DEPTH + 9), 9);
        ck_assert_int_eq(nest(model, 3), 0);
    }
}

TEST(a_return_elsewhere_misses_unless_its_call_or_target_is_unknown)
{
    FOR_EACH_MODEL(model)
    {
        for (uint64_t i = 0; i < 4; i++)
            go(model, AT_KIND_INDIRECT_CALL, 0x1000 + 16 * i, 0x9000);
        EXPECT(go(model, AT_KIND_RETURN, 0x9010, 0x7000));
        EXPECT(!go(model, AT_KIND_RETURN, 0x9010, 0));
        EXPECT(!go(model, AT_KIND_RETURN, 0x9010, 0x1014));
        at_predictor_gap(model);
        EXPECT(!go(model, AT_KIND_RETURN, 0x9010, 0x7000));
    }
}

TEST(a_conditional_return_that_is_not_taken_keeps_its_address)
{
    FOR_EACH_MODEL(model)
    {
        go(model, AT_KIND_CALL, 0x1000, 0x9000);
        go(model, AT_KIND_CALL, 0x9000, 0xa000);
        at_predictor_step(model,
                          &(struct at_outcome){0xa000, 0xa002, 0, AT_KIND_RETURN, true, false});
        EXPECT(!go(model, AT_KIND_RETURN, 0xa002, 0x9004));
    }
}

TEST(indirect_targets_are_learnt_when_they_follow_history)
{
    FOR_EACH_MODEL(model)
    {
        EXPECT(go(model, AT_KIND_INDIRECT_JUMP, 0x500, 0x8000));
        EXPECT(!go(model, AT_KIND_INDIRECT_JUMP, 0x500, 0x8000));
        EXPECT(!go(model, AT_KIND_INDIRECT_JUMP, 0x500, 0));
        uint64_t seed = 3;
        int cycle = 0, chosen = 0, random = 0;
        for (uint64_t i = 0; i < WARM_UP + ROUNDS; i++)
            cycle += go(model, AT_KIND_INDIRECT_JUMP, 0x1000, 0x8000 + i % 5 * 32) && i >= WARM_UP;
        for (int i = 0; i < WARM_UP + ROUNDS; i++) {
            bool heads = at_random(&seed) & 1;
            decide(model, 0x2000, heads);
            chosen += go(model, AT_KIND_INDIRECT, 0x2010, heads ? 0x8000 : 0x8800) && i >= WARM_UP;
        }
        for (int i = 0; i < ROUNDS; i++)
            random += go(model, AT_KIND_INDIRECT_JUMP, 0x3000, 0x8000 + at_random(&seed) % 4 * 32);
        ck_assert_int_eq(cycle, 0);
        ck_assert_int_eq(chosen, 0);
        ck_assert_int_lt(abs(random - ROUNDS * 3 / 4), ROUNDS / 40);
    }
}

TEST(none_is_no_model)
{
    struct at_predictor *model = NULL;
    EXPECT_ERROR(at_predictor_create(AT_PREDICTOR_NONE, &model), "has no model");
}
