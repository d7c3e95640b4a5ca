/* What every Check suite shares: registration, scratch files, seeded randomness. */
#pragma once

#include <check.h>
#include <stdbool.h>
#include <stdint.h>

#include "support/error.h"
#include "support/random.h"

void test_register(const TTest *test);

/* Defines a test and adds it to the suite. CK_RUN_CASE=name runs it alone. */
#define TEST(name)                                                                                 \
    static void name(int iteration);                                                               \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        static const TTest test = {#name, name, __FILE__, __LINE__};                               \
        test_register(&test);                                                                      \
    }                                                                                              \
    static void name(__attribute__((unused)) int iteration)

/* ck_assert logs every pass to a file, which is too slow for a property test's inner loop. */
#define EXPECT(condition)                                                                          \
    do {                                                                                           \
        if (!(condition))                                                                          \
            ck_abort_msg("expected %s", #condition);                                               \
    } while (0)

#define EXPECT_OK(call)                                                                            \
    do {                                                                                           \
        struct at_error *error_ = (call);                                                          \
        if (error_)                                                                                \
            ck_abort_msg("%s: %s", #call, at_error_message(error_));                               \
    } while (0)

/* The call fails, with a message that contains the text. */
#define EXPECT_ERROR(call, text)                                                                   \
    do {                                                                                           \
        struct at_error *error_ = (call);                                                          \
        if (!error_)                                                                               \
            ck_abort_msg("%s did not fail", #call);                                                \
        if (!strstr(at_error_message(error_), text))                                               \
            ck_abort_msg("\"%s\" lacks \"%s\"", at_error_message(error_), text);                   \
        at_error_destroy(error_);                                                                  \
    } while (0)

/* A path in a folder of this test's own. The folder and the string go when the test ends. */
const char *test_path(const char *name);

/* Writes a file at test_path(name), with any folders that it needs, and returns the path. */
const char *test_write(const char *name, const void *data, size_t size);
const char *test_write_text(const char *name, const char *text);

/* Counts this test as skipped unless it fails. The caller returns, or goes on with what it can. */
void test_skip(const char *reason);

/*
 * A path under the folder of public captures. If nothing is there, it skips the test and returns
 * NULL, or fails the test when ARMTRACE_REQUIRE_SHARED is set.
 */
const char *test_shared(const char *name);
