#include "fuzz.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "report/call_trace.h"
#include "report/info.h"
#include "report/listing.h"
#include "report/stats.h"
#include "support/file.h"

static char folder[PATH_MAX / 2];

bool fuzz_succeeds(struct at_error *error)
{
    bool succeeded = !error;
    at_error_destroy(error);
    return succeeded;
}

void fuzz_require(struct at_error *error)
{
    if (!fuzz_succeeds(error))
        abort();
}

static void remove_folder(void)
{
    rmdir(fuzz_empty_folder());
}

const char *fuzz_empty_folder(void)
{
    if (!folder[0]) {
        snprintf(folder, sizeof(folder), "%s/armtrace-fuzz-XXXXXX", getenv("TMPDIR") ?: "/tmp");
        if (!mkdtemp(folder))
            abort();
        atexit(remove_folder);
    }
    DIR *listing = opendir(folder);
    assert(listing);
    for (const struct dirent *entry; (entry = readdir(listing));)
        unlinkat(dirfd(listing), entry->d_name, 0);
    closedir(listing);
    return folder;
}

const char *fuzz_write(const char *name, struct at_span bytes)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/%s", folder, name);
    AT_AUTO(at_closep) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd >= 0)
        fuzz_require(at_write_all(fd, bytes.data, bytes.size, path));
    return path;
}

static struct at_output fuzz_output(const char *format)
{
    const struct at_format *const *named = at_formats;
    while (strcmp((*named)->name, format) != 0)
        named++;
    static int fd = -1;
    if (fd < 0)
        fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    return (struct at_output){.fd = fd, .name = "nowhere", .format = *named, .width = 100};
}

static void check_bytes(const struct at_health *health)
{
    assert(health->bytes == health->decoded_bytes + health->padding_bytes + health->skipped_bytes);
}

struct at_stats *fuzz_create_stats(unsigned keys)
{
    struct at_stats_request request = {at_views[0], at_keys_of(keys), .selection.top = 5};
    struct at_stats *stats = NULL;
    fuzz_require(at_stats_create(&request, &stats));
    return stats;
}

struct at_error *fuzz_write_stats(struct at_stats *stats)
{
    struct at_output output = fuzz_output("text");
    AT_AUTO(at_writer_deinit) struct at_writer writer;
    at_writer_init(&writer, &output, "stats");
    return at_stats_write(stats, &writer) ?: at_writer_finish(&writer);
}

static struct at_error *write_stats(struct at_session *session)
{
    AT_AUTO(at_stats_destroyp)
    struct at_stats *stats = fuzz_create_stats(AT_BY_BRANCH | AT_DIM(COMM));
    AT_TRY(at_stats_add(stats, session, false));
    check_bytes(&stats->health);
    return fuzz_write_stats(stats);
}

static struct at_error *write_samples(struct at_session *session)
{
    struct at_output output = fuzz_output("jsonl");
    return at_decode_write(session, &(struct at_decode_request){0}, &output, NULL);
}

static struct at_error *write_calls(struct at_session *session)
{
    struct at_output output = fuzz_output("text");
    return at_call_trace_write(session, NULL, 0, &output, NULL);
}

static struct at_error *write_packets(struct at_session *session)
{
    struct at_output output = fuzz_output("text");
    return at_dump_write(session, &output, NULL);
}

static struct at_error *write_info(struct at_session *session)
{
    struct at_output output = fuzz_output("text");
    AT_AUTO(at_writer_deinit) struct at_writer writer;
    at_writer_init(&writer, &output, "info");
    AT_AUTO(at_health_deinit) struct at_health health = {0};
    return at_info_write(&writer, session, &health);
}

typedef struct at_error *report_fn(struct at_session *session);

static struct at_error *write_report(struct at_capture *capture, report_fn *report)
{
    struct at_image_search search = {.buildid_dir = folder};
    AT_AUTO(at_image_set_destroyp) struct at_image_set *images = NULL;
    AT_TRY(at_image_set_create(&search, &images));
    struct at_filter filter = {0};
    struct at_session_options options = {
        .threads = 1, .images = images, .search = &search, .filter = &filter};
    AT_AUTO(at_session_destroyp) struct at_session *session = NULL;
    AT_TRY(at_session_create(capture, &options, &session));
    return report(session);
}

void fuzz_capture(const char *path, enum at_input_type type, const struct at_config *config,
                  size_t choice)
{
    static report_fn *const others[] = {write_samples, write_packets, write_info, write_calls};
    static struct at_config *builtin;
    if (!builtin)
        fuzz_require(at_config_create(&builtin));
    struct at_capture_options options = {.type = type, .config = config ?: builtin};
    AT_AUTO(at_capture_destroyp) struct at_capture *capture = NULL;
    if (!fuzz_succeeds(at_capture_create(path, &options, &capture)))
        return;
    fuzz_succeeds(write_report(capture, write_stats));
    fuzz_succeeds(write_report(capture, others[choice % AT_COUNT(others)]));
}
