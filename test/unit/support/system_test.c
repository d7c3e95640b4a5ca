#include <sys/stat.h>
#include <unistd.h>

#include "harness.h"
#include "support/file.h"
#include "support/parallel.h"

enum {
    THREADS = 5,
    ITEMS = 2000,
};

TEST(only_regular_files_are_mapped)
{
    AT_AUTO(at_file_deinit) struct at_file file = {0};
    ck_assert_int_eq(mkfifo(test_path("fifo"), 0600), 0);
    EXPECT_ERROR(at_file_init(&file, test_path("fifo")), "not a regular file");
    EXPECT_ERROR(at_file_init(&file, test_path("absent")), "No such file");
    EXPECT_OK(at_file_init(&file, test_write_text("empty", "")));
    ck_assert_uint_eq(file.bytes.size, 0);
    EXPECT_OK(at_file_init(&file, test_write_text("text", "abc")));
    ck_assert_mem_eq(file.bytes.data, "abc", 3);
}

TEST(a_pipe_is_spooled)
{
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    EXPECT_OK(at_write_all(ends[1], "trace", 5, "pipe"));
    close(ends[1]);
    AT_AUTO(at_file_deinit) struct at_file file = {0};
    EXPECT_OK(at_file_init_pipe(&file, ends[0], "pipe"));
    ck_assert_uint_eq(file.bytes.size, 5);
    ck_assert_mem_eq(file.bytes.data, "trace", 5);
}

static struct at_error *mark(void *context, unsigned worker, size_t index)
{
    ((unsigned *)context)[index] += 1 + (worker >= THREADS);
    return index >= ITEMS ? at_error_create("task %zu", index) : NULL;
}

TEST(every_task_runs_once_and_the_first_error_wins)
{
    unsigned marks[2 * ITEMS] = {0};
    EXPECT_ERROR(at_parallel_for(THREADS, AT_COUNT(marks), mark, marks), "task 2000");
    for (size_t i = 0; i < ITEMS; i++)
        EXPECT(marks[i] == 1);
}

struct line {
    size_t taken, emitted, failing, held[THREADS];
};

static struct at_error *take(void *context, unsigned worker, bool *ret_done)
{
    struct line *line = context;
    *ret_done = line->taken == ITEMS;
    line->held[worker] = line->taken++;
    return NULL;
}

static struct at_error *work(void *context, unsigned worker)
{
    struct line *line = context;
    if (line->held[worker] % 7 == 0)
        usleep(20);
    return line->held[worker] >= line->failing ? at_error_create("item %zu", line->held[worker])
                                               : NULL;
}

static struct at_error *emit(void *context, unsigned worker)
{
    struct line *line = context;
    return line->held[worker] == line->emitted++ ? NULL : at_error_create("out of order");
}

TEST(a_pipeline_emits_in_order_up_to_a_failure)
{
    struct line whole = {.failing = ITEMS}, cut = {.failing = 700};
    EXPECT_OK(at_pipeline_run(THREADS, &(struct at_pipeline){take, work, emit, &whole}));
    ck_assert_uint_eq(whole.emitted, ITEMS);
    EXPECT_ERROR(at_pipeline_run(THREADS, &(struct at_pipeline){take, work, emit, &cut}),
                 "item 700");
    ck_assert_uint_eq(cut.emitted, 700);
}
