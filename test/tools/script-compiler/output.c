/* Where the records go: a file, a directory of parts, or a raw buffer. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "compiler.h"
#include "support/file.h"

enum {
    SIMPLEPERF_META_INFO = 129
};

/* Replaces the file and does not overwrite it, so `bytes` may be a mapping of the old one. */
static struct at_error *write_file(const char *path, struct at_span bytes, bool replace)
{
    if (replace && unlink(path) != 0)
        return at_error_from_errno(errno, "%s: cannot replace", path);
    AT_AUTO(at_closep)
    int fd = strcmp(path, "-") == 0 ? dup(STDOUT_FILENO)
                                    : open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0)
        return at_error_from_errno(errno, "%s: cannot create", path);
    return at_write_all(fd, bytes.data, bytes.size, path);
}

struct at_error *output_begin(struct compiler *compiler)
{
    if (compiler->raw)
        return at_error_create("a raw buffer holds trace bytes only");
    if (compiler->directory && mkdir(compiler->path, 0777) != 0 && errno != EEXIST)
        return at_error_from_errno(errno, "%s: cannot create", compiler->path);
    AT_AUTO(at_buffer_deinit) struct at_buffer path = {0};
    at_buffer_printf(&path, "%s%s", compiler->path, compiler->directory ? "/data" : "");
    AT_TRY(at_buffer_check(&path));
    AT_TRY(at_sim_perf_create(at_buffer_string(&path), &compiler->options, &compiler->main));
    compiler->perf = compiler->main;
    return NULL;
}

static struct at_error *name_part(const struct compiler *compiler, struct at_buffer *path)
{
    at_buffer_printf(path, "%s/data.%u", compiler->path, compiler->parts);
    return at_buffer_check(path);
}

/* A part holds bare records: it is written in pipe form, and then loses its header. */
static struct at_error *end_part(struct compiler *compiler)
{
    if (compiler->perf == compiler->main)
        return NULL;
    AT_AUTO(at_sim_perf_destroyp) struct at_sim_perf *part = compiler->perf;
    compiler->perf = compiler->main;
    AT_TRY(at_sim_perf_finish(part));

    AT_AUTO(at_buffer_deinit) struct at_buffer path = {0};
    AT_AUTO(at_file_deinit) struct at_file file = {0};
    AT_TRY(name_part(compiler, &path));
    AT_TRY(at_file_init(&file, at_buffer_string(&path)));
    compiler->parts++;
    uint64_t start = compiler->part_start;
    struct at_span records = {file.bytes.data + start, file.bytes.size - start};
    return write_file(at_buffer_string(&path), records, true);
}

static struct at_error *begin_part(struct compiler *compiler)
{
    if (!compiler->directory)
        return at_error_create("'part' needs 'capture directory'");
    AT_TRY(end_part(compiler));
    AT_AUTO(at_buffer_deinit) struct at_buffer path = {0};
    AT_TRY(name_part(compiler, &path));
    struct at_sim_options options = compiler->options;
    options.pipe = true;
    AT_TRY(at_sim_perf_create(at_buffer_string(&path), &options, &compiler->perf));
    compiler->part_start = at_sim_position(compiler->perf);
    return NULL;
}

void do_part(struct compiler *compiler, struct line *line)
{
    line_fail(line, begin_part(compiler));
}

static void put_word(const struct compiler *compiler, struct at_buffer *bytes, uint64_t word)
{
    word = compiler->options.big_endian ? __builtin_bswap64(word) : word;
    at_buffer_append(bytes, &word, sizeof(word));
}

static struct at_error *mark_directory(struct compiler *compiler)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer version = {0};
    put_word(compiler, &version, 1);
    at_sim_feature(compiler->main, AT_SIM_FEATURE_DIR_FORMAT, buffer_span(&version));
    return at_buffer_check(&version);
}

/* simpleperf names itself in a private feature, and its AUXTRACE index has no leading count. */
static struct at_error *mark_simpleperf(struct compiler *compiler)
{
    static const uint8_t meta_info[] = "simpleperf_version\0simulated";
    at_sim_feature(compiler->main, SIMPLEPERF_META_INFO,
                   (struct at_span){meta_info, sizeof(meta_info)});
    AT_AUTO(at_buffer_deinit) struct at_buffer index = {0};
    at_vector_for_each (position, &compiler->auxtrace_positions) {
        put_word(compiler, &index, *position);
        put_word(compiler, &index, AUXTRACE_RECORD_SIZE);
    }
    at_sim_feature(compiler->main, AT_SIM_FEATURE_AUXTRACE, buffer_span(&index));
    return at_buffer_check(&index);
}

struct at_error *output_finish(struct compiler *compiler)
{
    AT_TRY(at_buffer_check(&compiler->payload));
    if (compiler->raw)
        return write_file(compiler->path, buffer_span(&compiler->payload), false);
    if (compiler->payload.size)
        return at_error_with_hint(
            at_error_create("the script ends with trace that is in no record"),
            "end it with 'trace', or start it with 'capture raw'");
    if (!compiler->main)
        AT_TRY(output_begin(compiler));
    AT_TRY(end_part(compiler));
    if (compiler->parts)
        AT_TRY(mark_directory(compiler));
    if (compiler->simpleperf)
        AT_TRY(mark_simpleperf(compiler));
    return at_sim_perf_finish(compiler->main);
}

void compiler_deinit(struct compiler *compiler)
{
    if (compiler->perf != compiler->main)
        at_sim_perf_destroy(compiler->perf);
    if (compiler->main)
        at_sim_perf_destroy(compiler->main);
    at_buffer_deinit(&compiler->payload);
    at_vector_deinit(&compiler->words);
    at_vector_deinit(&compiler->spe_cpus);
    at_vector_deinit(&compiler->auxtrace_positions);
}
