/* Opening any kind of input, and handing it to its reader. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bare/bare.h"
#include "bare/hex_dump.h"
#include "config/topology.h"
#include "detect.h"
#include "input.h"
#include "perf/perf.h"
#include "snapshot/snapshot.h"
#include "storage.h"
#include "utf16.h"

static struct at_error *read_raw_spe(struct at_capture *capture, struct at_span bytes)
{
    struct at_stream *stream;
    AT_TRY(at_capture_add_buffer(capture, bytes, &stream));
    capture->trace = AT_TRACE_SPE;
    capture->recording.container = "raw buffer";
    stream->model = at_config_model(capture->storage->options->config, 0);
    return NULL;
}

/* `address` is where the bytes were in memory, or NULL. */
static struct at_error *read_bytes(struct at_capture *capture, struct at_span bytes,
                                   const uint64_t *address)
{
    enum at_input_type type = capture->storage->options->type;
    bool described = at_config_topology(capture->storage->options->config)->units.count;
    if (at_is_packed(bytes))
        return at_error_no_capture(capture->name, bytes);
    switch (type == AT_INPUT_AUTO ? at_detect_type(bytes, described) : type) {
    case AT_INPUT_PERF:
        return at_perf_read(capture, bytes, NULL);
    case AT_INPUT_SPE:
        return read_raw_spe(capture, bytes);
    case AT_INPUT_ETM:
        return at_bare_read(capture, bytes, address);
    default:
        return at_error_no_capture(capture->name, bytes);
    }
}

/* Decoders release the pages that they have read, which only a mapped file survives. */
static struct at_error *keep_as_file(struct at_capture *capture, const struct at_buffer *bytes,
                                     struct at_span *ret)
{
    AT_AUTO(at_closep) int fd = -1;
    AT_TRY(at_spool_open(&fd));
    AT_TRY(at_spool_write(fd, bytes->data, bytes->size));
    struct at_file file;
    AT_TRY(at_file_init_fd(&file, fd, capture->name));
    *ret = file.bytes;
    return at_capture_keep(capture, &file);
}

static struct at_error *read_text(struct at_capture *capture, struct at_span text)
{
    AT_AUTO(at_arena_deinit) struct at_arena converted = {0};
    struct at_span original = text;
    AT_TRY(at_utf16_convert(&converted, capture->name, &text));
    if (!at_is_hex_dump(text))
        return read_bytes(capture, original, NULL);
    AT_AUTO(at_hex_dump_deinit) struct at_hex_dump dump;
    AT_TRY(at_hex_dump_init(&dump, capture->name, text));
    struct at_span bytes;
    AT_TRY(keep_as_file(capture, &dump.bytes, &bytes));
    return read_bytes(capture, bytes, dump.has_address ? &dump.address : NULL);
}

static struct at_error *read_directory(struct at_capture *capture, const char *path)
{
    const char *data = at_arena_printf(&capture->storage->arena, "%s/data", path);
    const char *index = at_snapshot_path(&capture->storage->arena, path, "snapshot.ini");
    AT_TRY_ALLOC(data && index);
    enum at_input_type type = capture->storage->options->type;
    if (type == AT_INPUT_SNAPSHOT || (type != AT_INPUT_PERF && access(index, F_OK) == 0))
        return at_snapshot_read(capture, index);
    if (access(data, F_OK) != 0)
        return at_error_with_hint(
            at_error_create(
                "%s: not a capture: it is a directory with no `data` file and no snapshot.ini",
                path),
            "%s", at_recording_hint);
    struct at_span bytes;
    AT_TRY(at_capture_map(capture, data, &bytes));
    return at_perf_read(capture, bytes, path);
}

static struct at_file take_file(struct at_file *file)
{
    struct at_file taken = *file;
    *file = (struct at_file){0};
    return taken;
}

/* `input` is what the caller has opened of the path, and may be empty. */
static struct at_error *read_file(struct at_capture *capture, const char *path,
                                  struct at_file *input)
{
    if (!input->bytes.data)
        AT_TRY(at_input_open(path, input));
    /* Whatever is still unopened is neither a file nor a pipe, and mapping it says so. */
    if (!input->bytes.data)
        AT_TRY(at_file_init(input, path));
    struct at_file file = take_file(input);
    AT_TRY(at_capture_keep(capture, &file));
    return at_is_text(file.bytes) ? read_text(capture, file.bytes)
                                  : read_bytes(capture, file.bytes, NULL);
}

static struct at_error *read_path(struct at_capture *capture, const char *path,
                                  struct at_file *input)
{
    if (at_is_standard_input(path))
        return read_file(capture, path, input);
    if (!input->bytes.data) {
        struct stat status;
        if (stat(path, &status) != 0)
            return at_error_with_hint(at_error_from_errno(errno, "%s", path),
                                      "name an existing capture, or %s", at_recording_hint);
        if (S_ISDIR(status.st_mode))
            return read_directory(capture, path);
    }
    /* A snapshot is many files, which its reader finds from the path of the first. */
    if (capture->storage->options->type == AT_INPUT_SNAPSHOT || at_is_snapshot_index(path))
        return at_snapshot_read(capture, capture->name);
    return read_file(capture, path, input);
}

static struct at_error *finish_coresight(struct at_capture *capture)
{
    AT_TRY(at_wiring_amend(capture));
    if (capture->storage->wiring.bare)
        AT_TRY(at_bare_assume(capture));
    return at_wiring_finish(capture);
}

struct at_error *at_capture_create(const char *path, const struct at_capture_options *options,
                                   struct at_capture **ret)
{
    AT_AUTO(at_file_deinit) struct at_file input = {0};
    if (options->opened)
        input = take_file(options->opened);
    AT_AUTO(at_capture_destroyp) struct at_capture *capture = calloc(1, sizeof(*capture));
    AT_TRY_ALLOC(capture);
    struct at_capture_storage *storage = capture->storage = calloc(1, sizeof(*storage));
    AT_TRY_ALLOC(storage);
    storage->options = options;
    const char *name = at_input_name(path);
    capture->name = at_arena_string(&storage->arena, name, strlen(name));
    AT_TRY_ALLOC(capture->name);
    AT_TRY(at_history_builder_create(&storage->history));

    AT_TRY(read_path(capture, path, &input));
    if (capture->trace == AT_TRACE_ETM)
        AT_TRY(finish_coresight(capture));
    AT_TRY(at_history_freeze(storage->history, &capture->history));
    at_history_builder_destroy(AT_TAKE(storage->history));
    storage->options = NULL;
    AT_TRY_ALLOC(!capture->warnings.failed);
    *ret = AT_TAKE(capture);
    return NULL;
}

static void destroy_storage(struct at_capture_storage *storage)
{
    at_vector_for_each (file, &storage->files)
        at_file_deinit(file);
    at_vector_deinit(&storage->files);
    at_wiring_deinit(&storage->wiring);
    at_arena_deinit(&storage->arena);
    at_history_builder_destroyp(&storage->history);
    free(storage);
}

void at_capture_destroy(struct at_capture *capture)
{
    if (!capture)
        return;
    at_vector_for_each (stream, &capture->streams)
        at_vector_deinit(&stream->blocks);
    at_vector_deinit(&capture->streams);
    at_vector_deinit(&capture->payloads);
    at_vector_deinit(&capture->spe_events);
    at_vector_deinit(&capture->units);
    at_vector_deinit(&capture->memory);
    at_vector_deinit(&capture->cpus);
    at_vector_deinit(&capture->recording.event_names);
    at_history_destroyp(&capture->history);
    at_warnings_deinit(&capture->warnings);
    if (capture->storage)
        destroy_storage(capture->storage);
    free(capture);
}
