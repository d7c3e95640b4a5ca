/* A suite with one test of each outcome, for summary_test.py. */
#include "harness.h"

TEST(passes)
{
    EXPECT(test_path("file"));
}

TEST(fails)
{
    test_skip("a failure outweighs a skip");
    ck_abort_msg("as planned");
}

TEST(skips)
{
    EXPECT(!test_shared("no-such-capture"));
}
