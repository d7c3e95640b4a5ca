/* What the tests of CoreSight inputs share. */
#pragma once

#include "capture/capture.h"
#include "harness.h"

/* A capture, with the configuration that it needs. */
struct opened {
    struct at_config *config;
    struct at_capture *capture;
};

#define OPENED AT_AUTO(opened_deinit) struct opened

static inline void opened_deinit(struct opened *opened)
{
    at_capture_destroy(opened->capture);
    at_config_destroy(opened->config);
}

/* `topology` is the path of a YAML file, or NULL. */
static inline struct at_error *try_open(const char *path, const char *topology, struct opened *ret)
{
    AT_TRY(at_config_create(&ret->config));
    if (topology)
        AT_TRY(at_config_load(ret->config, topology));
    return at_capture_create(path, &(struct at_capture_options){.config = ret->config},
                             &ret->capture);
}

/* Also checks that every byte is accounted for. */
static inline struct opened must_open(const char *path, const char *topology)
{
    struct opened opened = {0};
    EXPECT_OK(try_open(path, topology, &opened));
    const struct at_capture *capture = opened.capture;
    uint64_t bytes = capture->padding_bytes + capture->repeated_bytes + capture->unusable_bytes;
    at_vector_for_each (stream, &capture->streams) {
        at_vector_for_each (block, &stream->blocks) {
            EXPECT(block->bytes.size);
            bytes += block->bytes.size;
        }
    }
    EXPECT(bytes == capture->bytes);
    return opened;
}

static inline void expect_refusal(const char *path, const char *topology, const char *message)
{
    OPENED opened = {0};
    EXPECT_ERROR(try_open(path, topology, &opened), message);
}

static inline const struct at_unit *routed(struct opened opened, size_t stream, uint8_t id)
{
    EXPECT(stream < opened.capture->streams.count);
    return opened.capture->streams.items[stream].routing->units[id];
}

/* The message of the warning with the code, or "". */
static inline const char *warning(struct opened opened, const char *code)
{
    const struct at_warning *found = at_warnings_find(&opened.capture->warnings, code);
    return found ? found->message : "";
}
