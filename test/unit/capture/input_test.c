/* Inputs that the caller opens before it makes a capture of them. */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/capture.h"
#include "harness.h"

static const char content[] = "any bytes";

/* Opens the input as a capture, and checks that the capture has exactly the opened bytes. */
static struct at_error *hand_over(const char *path, enum at_input_type type, struct at_file *opened)
{
    AT_AUTO(at_config_destroyp) struct at_config *config = NULL;
    EXPECT_OK(at_config_create(&config));
    struct at_span bytes = opened->bytes;
    struct at_capture_options options = {.type = type, .config = config, .opened = opened};
    AT_AUTO(at_capture_destroyp) struct at_capture *capture = NULL;
    struct at_error *error = at_capture_create(path, &options, &capture);
    EXPECT(!opened->bytes.data && !opened->bytes.size);
    if (error)
        return error;
    ck_assert_str_eq(capture->name, at_input_name(path));
    EXPECT(capture->bytes == bytes.size);
    EXPECT(capture->payloads.items[0].bytes.data == bytes.data);
    return NULL;
}

/* Opens a named pipe to which a child process writes the first `size` bytes of the content. */
static const char *open_fifo(size_t size, struct at_file *ret)
{
    const char *path = test_path("fifo");
    EXPECT(mkfifo(path, 0600) == 0);
    pid_t writer = fork();
    EXPECT(writer >= 0);
    if (writer == 0) {
        int fd = open(path, O_WRONLY | O_CLOEXEC);
        ssize_t written = write(fd, content, size);
        _exit(written != (ssize_t)size);
    }
    EXPECT_OK(at_input_open(path, ret));
    EXPECT(waitpid(writer, NULL, 0) == writer);
    EXPECT(ret->bytes.size == size);
    return path;
}

TEST(an_opened_file_is_not_read_again)
{
    const char *path = test_write("file", content, sizeof(content));
    struct at_file opened;
    EXPECT_OK(at_input_open(path, &opened));
    ck_assert_mem_eq(opened.bytes.data, content, sizeof(content));
    EXPECT(unlink(path) == 0);
    EXPECT_OK(hand_over(path, AT_INPUT_SPE, &opened));
}

TEST(an_opened_pipe_is_not_read_again)
{
    struct at_file opened;
    const char *path = open_fifo(sizeof(content), &opened);
    ck_assert_mem_eq(opened.bytes.data, content, sizeof(content));
    EXPECT_OK(hand_over(path, AT_INPUT_SPE, &opened));
}

TEST(an_empty_pipe_is_not_read_again)
{
    struct at_file opened;
    const char *path = open_fifo(0, &opened);
    EXPECT_ERROR(hand_over(path, AT_INPUT_AUTO, &opened), "is empty");
}

TEST(opened_standard_input_keeps_its_name)
{
    int ends[2];
    EXPECT(pipe(ends) == 0);
    EXPECT(write(ends[1], content, sizeof(content)) == sizeof(content));
    close(ends[1]);
    EXPECT(dup2(ends[0], STDIN_FILENO) == STDIN_FILENO);
    close(ends[0]);
    struct at_file opened;
    EXPECT_OK(at_input_open("-", &opened));
    EXPECT(opened.bytes.size == sizeof(content));
    EXPECT_ERROR(hand_over("-", AT_INPUT_PERF, &opened), "standard input: offset 0");
}

TEST(other_paths_are_left_to_the_capture)
{
    test_write_text("folder/file", "");
    const struct {
        const char *path, *complaint;
    } cases[] = {
        {test_path("folder"), "it is a directory"},
        {test_path("missing"), "No such file"},
        {"/dev/null", "not a regular file"},
    };
    for (size_t i = 0; i < AT_COUNT(cases); i++) {
        struct at_file opened;
        EXPECT_OK(at_input_open(cases[i].path, &opened));
        EXPECT(!opened.bytes.data);
        EXPECT_ERROR(hand_over(cases[i].path, AT_INPUT_AUTO, &opened), cases[i].complaint);
    }
}
