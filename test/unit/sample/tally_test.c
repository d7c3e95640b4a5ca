#include "core/tally.h"

#include "harness.h"

#define TALLY AT_AUTO(at_tally_deinit) struct at_tally
#define PROFILE AT_AUTO(at_profile_deinit) struct at_profile

static const struct at_place place = {0x40, 0};

static void count(struct at_tally *tally, struct at_group group, struct at_place where,
                  enum at_kind kind)
{
    EXPECT(at_tally_select(tally, group));
    at_tally_counts(tally, where, kind)->branches++;
}

TEST(only_what_was_asked_for_splits_a_cell)
{
    TALLY tally;
    at_tally_init(&tally, &(struct at_profile_request){.splits = AT_DIM(PID)});
    for (int32_t i = 0; i < 6; i++)
        count(&tally,
              (struct at_group){.time = i, .who = {.cpu = i, .pid = i % 2, .tid = i, .el = i % 3}},
              place, AT_KIND_JUMP);
    PROFILE profile = {0};
    EXPECT_OK(at_tally_export(&tally, &profile));
    EXPECT(profile.cells.count == 2 && profile.groups.count == 2);
    at_vector_for_each (cell, &profile.cells) {
        const struct at_group *group = &profile.groups.items[cell->group];
        EXPECT(cell->counts.branches == 3 && cell->kind == AT_KIND_JUMP);
        EXPECT(group->who.cpu == AT_NONE && group->who.tid == AT_NONE &&
               group->time == AT_TIME_UNKNOWN);
    }
}

TEST(a_time_falls_in_the_interval_that_starts_at_or_before_it)
{
    static const uint64_t cases[][2] = {
        {0, 0}, {99, 0}, {100, 100}, {250, 200}, {199, 100}, {AT_TIME_UNKNOWN, AT_TIME_UNKNOWN},
    };
    TALLY tally;
    at_tally_init(&tally, &(struct at_profile_request){.splits = AT_DIM(TIME), .interval = 100});
    for (size_t i = 0; i < AT_COUNT(cases); i++) {
        EXPECT(at_tally_select(&tally, (struct at_group){.time = cases[i][0]}));
        ck_assert_uint_eq(tally.group.time, cases[i][1]);
    }
}

TEST(merging_matches_groups_that_were_met_in_another_order)
{
    struct at_profile_request request = {.splits = AT_DIM(CPU)};
    TALLY sum;
    TALLY part;
    at_tally_init(&sum, &request);
    at_tally_init(&part, &request);
    count(&sum, (struct at_group){.who.cpu = 1}, place, AT_KIND_CALL);
    count(&part, (struct at_group){.who.cpu = 3}, (struct at_place){8, AT_NO_BINARY},
          AT_KIND_DIRECT);
    count(&part, (struct at_group){.who.cpu = 1}, place, AT_KIND_CALL);
    part.unplaced_records = 5;
    EXPECT_OK(at_tally_merge(&sum, &part));

    PROFILE profile = {0};
    EXPECT_OK(at_tally_export(&sum, &profile));
    const struct at_cell *cells = profile.cells.items;
    EXPECT(profile.cells.count == 2 && profile.unplaced_records == 5);
    EXPECT(cells[0].counts.branches == 2 && profile.groups.items[cells[0].group].who.cpu == 1);
    EXPECT(cells[1].counts.branches == 1 && profile.groups.items[cells[1].group].who.cpu == 3);
    EXPECT(cells[1].place.binary == AT_NO_BINARY && cells[1].kind == AT_KIND_DIRECT);
}
