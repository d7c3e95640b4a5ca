#include "harness.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/strings.h"

enum {
    TIMEOUT_SECONDS = 300,
    EXIT_SKIPPED = 77,
};

static Suite *suite;
static struct at_arena paths;
static const char *scratch;
static const char *skip_reason;
/* Each test runs in a process of its own, so this count is in memory that they all share. */
static int *skipped;

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info, (void)type, (void)walk;
    return remove(path);
}

/* Check calls this only after a test that did not fail. */
static void clean_up(void)
{
    if (skip_reason) {
        fprintf(stderr, "skipped %s: %s\n", tcase_name(), skip_reason);
        ++*skipped;
    }
    skip_reason = NULL;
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

void test_skip(const char *reason)
{
    skip_reason = reason;
}

const char *test_shared(const char *name)
{
    const char *path = at_arena_printf(&paths, "%s/%s", SHARED_DIR, name);
    if (access(path, R_OK) == 0)
        return path;
    const char *missing = access(SHARED_DIR, R_OK) == 0 ? path : SHARED_DIR;
    if (getenv("ARMTRACE_REQUIRE_SHARED"))
        ck_abort_msg("%s is required and missing", missing);
    test_skip(at_arena_printf(&paths, "%s is missing", missing));
    return NULL;
}

static void print_failures(SRunner *runner)
{
    TestResult **failures = srunner_failures(runner);
    for (int i = 0; i < srunner_ntests_failed(runner); i++)
        printf("%s:%d: %s: %s\n", tr_lfile(failures[i]), tr_lno(failures[i]),
               tr_tcname(failures[i]), tr_msg(failures[i]));
    free(failures);
}

int main(void)
{
    /* A developer's servers must not answer for the tests' missing binaries. */
    unsetenv("DEBUGINFOD_URLS");
    skipped =
        mmap(NULL, sizeof(*skipped), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (skipped == MAP_FAILED) {
        perror("mmap");
        return EXIT_FAILURE;
    }
    SRunner *runner = srunner_create(suite);
    /* Check knows of no skips, so its own totals would count them as passes. */
    srunner_run_all(runner, CK_SILENT);
    print_failures(runner);
    int total = srunner_ntests_run(runner);
    int failed = srunner_ntests_failed(runner);
    int passed = total - failed - *skipped;
    srunner_free(runner);
    printf("%d passed, %d failed, %d skipped\n", passed, failed, *skipped);
    if (failed || !total)
        return EXIT_FAILURE;
    return passed ? EXIT_SUCCESS : EXIT_SKIPPED;
}
