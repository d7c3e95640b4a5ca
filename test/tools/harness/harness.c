#include "harness.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/strings.h"

enum {
    TIMEOUT_SECONDS = 300
};

static Suite *suite;
static struct at_arena paths;
static const char *scratch;

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info, (void)type, (void)walk;
    return remove(path);
}

static void clean_up(void)
{
    if (scratch)
        nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    scratch = NULL;
    at_arena_deinit(&paths);
}

void test_register(const TTest *test)
{
    if (!suite)
        suite = suite_create(program_invocation_short_name);
    TCase *tcase = tcase_create(test->name);
    tcase_add_checked_fixture(tcase, NULL, clean_up);
    tcase_set_timeout(tcase, TIMEOUT_SECONDS);
    tcase_add_test(tcase, test);
    suite_add_tcase(suite, tcase);
}

const char *test_path(const char *name)
{
    if (!scratch) {
        const char *base = getenv("TMPDIR");
        scratch = mkdtemp(at_arena_printf(&paths, "%s/armtrace-XXXXXX", base ? base : "/tmp"));
        EXPECT(scratch);
    }
    return at_arena_printf(&paths, "%s/%s", scratch, name);
}

const char *test_write(const char *name, const void *data, size_t size)
{
    const char *path = test_path(name);
    for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/'))
        mkdir(at_arena_printf(&paths, "%s/%.*s", scratch, (int)(slash - name), name), 0700);
    FILE *file = fopen(path, "wb");
    EXPECT(file);
    EXPECT(size == 0 || fwrite(data, 1, size, file) == size);
    EXPECT(fclose(file) == 0);
    return path;
}

const char *test_write_text(const char *name, const char *text)
{
    return test_write(name, text, strlen(text));
}

const char *test_shared(const char *name)
{
    if (access(SHARED_DIR "/captures", R_OK) == 0)
        return at_arena_printf(&paths, "%s/%s", SHARED_DIR, name);
    if (getenv("ARMTRACE_REQUIRE_SHARED"))
        ck_abort_msg("%s is required and missing", SHARED_DIR);
    fprintf(stderr, "skipped: %s needs the public captures in %s\n", tcase_name(), SHARED_DIR);
    return NULL;
}

int main(void)
{
    /* A developer's servers must not answer for the tests' missing binaries. */
    unsetenv("DEBUGINFOD_URLS");
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
