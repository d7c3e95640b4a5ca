/* Passes over a session: each returns its own account, and leaves nothing for the next to count. */
#include "harness.h"
#include "record/encode.h"
#include "sample/memory.h"
#include "sample/profile.h"
#include "sample/stream.h"

#define ACCOUNT AT_AUTO(at_pass_account_deinit) struct at_pass_account

enum {
    RECORD = 64,
    RECORDS = 10,
};

struct opened {
    struct at_config *config;
    struct at_capture *capture;
    struct at_image_search search;
    struct at_image_set *images;
    struct at_filter filter;
    struct at_session *session;
};

static void open_session(struct opened *opened, const char *path, enum at_input_type type)
{
    EXPECT_OK(at_config_create(&opened->config));
    struct at_capture_options reading = {.type = type, .config = opened->config};
    EXPECT_OK(at_capture_create(path, &reading, &opened->capture));
    EXPECT_OK(at_image_set_create(&opened->search, &opened->images));
    struct at_session_options options = {.threads = 2,
                                         .images = opened->images,
                                         .search = &opened->search,
                                         .filter = &opened->filter};
    EXPECT_OK(at_session_create(opened->capture, &options, &opened->session));
}

static void opened_deinit(struct opened *opened)
{
    at_session_destroy(opened->session);
    at_image_set_destroy(opened->images);
    at_capture_destroy(opened->capture);
    at_config_destroy(opened->config);
}

/* Loads from one page, with a data source that no CPU model names. */
static void open_loads(struct opened *opened)
{
    uint8_t trace[RECORDS * RECORD + AT_REC_ENCODED_ROOM];
    for (uint64_t i = 0; i < RECORDS; i++) {
        struct at_record record = {0};
        at_rec_set(&record, AT_REC_PC, at_rec_code_payload(0x1000 + 4 * i, 0));
        at_rec_set_operation(&record, AT_CLASS_MEMORY, 0);
        at_rec_set(&record, AT_REC_EVENTS, AT_EV_RETIRED);
        at_rec_set(&record, AT_REC_DATA_ADDRESS, 0x7000 + 8 * i);
        at_rec_set(&record, AT_REC_SOURCE, 0x2a);
        at_rec_set(&record, AT_REC_TICKS, 1000 + i);
        struct at_rec_style style = {.multiple = RECORD};
        EXPECT(at_rec_encode(&record, &style, trace + i * RECORD) == RECORD);
    }
    open_session(opened, test_write("loads.spe", trace, (size_t)RECORDS * RECORD), AT_INPUT_SPE);
}

static struct at_error *drop_sample(void *context, unsigned worker, const struct at_sample *sample)
{
    (void)context, (void)worker, (void)sample;
    return NULL;
}

static struct at_error *flush_nothing(void *context, unsigned worker)
{
    (void)context, (void)worker;
    return NULL;
}

static struct at_error *refuse_flush(void *context, unsigned worker)
{
    (void)context, (void)worker;
    return at_error_create("the sink is full");
}

static struct at_error *keep_key(void *key, unsigned worker, const struct at_access *access)
{
    (void)worker;
    return at_access_key(access,
                         AT_DIM(DATA) | AT_DIM(DATA_KIND) | AT_DIM(DATA_SOURCE) | AT_DIM(EL), key);
}

typedef struct at_error *pass_fn(struct at_session *session, struct at_pass_account *ret);

static struct at_error *profile_pass(struct at_session *session, struct at_pass_account *ret)
{
    AT_AUTO(at_profile_deinit) struct at_profile profile = {0};
    return at_profile_init(&profile, session, &(struct at_profile_request){.all_records = true},
                           ret);
}

static struct at_error *stream_pass(struct at_session *session, struct at_pass_account *ret)
{
    struct at_sample_sink sink = {.add = drop_sample, .flush = flush_nothing};
    return at_session_stream(session, &(struct at_stream_request){.detail = AT_DETAIL_FUNCTION},
                             &sink, ret);
}

static struct at_error *access_pass(struct at_session *session, struct at_pass_account *ret)
{
    struct at_key key;
    return at_session_accesses(session, AT_DETAIL_FUNCTION, keep_key, &key, ret);
}

static void expect_equal(const struct at_account *a, const struct at_account *b)
{
    EXPECT(a->decoded_bytes == b->decoded_bytes && a->padding_bytes == b->padding_bytes);
    EXPECT(a->lead_in_bytes == b->lead_in_bytes && a->undecoded_bytes == b->undecoded_bytes);
    EXPECT(a->records == b->records && a->ranges == b->ranges);
    EXPECT(a->unmapped == b->unmapped && a->dead_ends == b->dead_ends);
    EXPECT(memcmp(a->attributed, b->attributed, sizeof(a->attributed)) == 0);
}

static void expect_repeatable(struct at_session *session, pass_fn *pass)
{
    ACCOUNT first = {0};
    ACCOUNT again = {0};
    EXPECT_OK(pass(session, &first));
    EXPECT_OK(pass(session, NULL));
    EXPECT_OK(pass(session, &again));
    EXPECT(first.total.decoded_bytes > 0);
    expect_equal(&first.total, &again.total);
    for (size_t i = 0; i < session->capture->streams.count; i++)
        expect_equal(&first.streams.items[i], &again.streams.items[i]);
    for (size_t i = 0; i < session->binaries.count; i++) {
        EXPECT(first.binaries.items[i].samples == again.binaries.items[i].samples);
        EXPECT(first.binaries.items[i].dead_ends == again.binaries.items[i].dead_ends);
    }
    EXPECT(first.undecoded.count == again.undecoded.count);
    for (size_t i = 0; i < first.undecoded.count; i++)
        EXPECT(first.undecoded.items[i].bytes == again.undecoded.items[i].bytes);
}

TEST(a_second_pass_over_spe_gives_the_same_account)
{
    AT_AUTO(opened_deinit) struct opened opened = {0};
    open_loads(&opened);
    expect_repeatable(opened.session, at_session_check);
    expect_repeatable(opened.session, profile_pass);
    expect_repeatable(opened.session, stream_pass);
    expect_repeatable(opened.session, access_pass);
}

TEST(a_second_pass_over_coresight_gives_the_same_account)
{
    const char *path = test_shared("captures/snapshots/juno_r1_1");
    if (!path)
        return;
    AT_AUTO(opened_deinit) struct opened opened = {0};
    open_session(&opened, path, AT_INPUT_SNAPSHOT);
    expect_repeatable(opened.session, at_session_check);
    expect_repeatable(opened.session, profile_pass);
    expect_repeatable(opened.session, stream_pass);
    EXPECT_ERROR(access_pass(opened.session, NULL), "has no loads or stores");
}

TEST(a_pass_that_fails_still_returns_its_account)
{
    AT_AUTO(opened_deinit) struct opened opened = {0};
    open_loads(&opened);
    ACCOUNT account = {0};
    struct at_sample_sink sink = {.add = drop_sample, .flush = refuse_flush};
    EXPECT_ERROR(at_session_stream(opened.session, &(struct at_stream_request){0}, &sink, &account),
                 "full");
    ck_assert_uint_eq(account.total.records, RECORDS);
}

TEST(the_key_of_an_access_has_only_its_set_and_outlives_the_pass)
{
    AT_AUTO(opened_deinit) struct opened opened = {0};
    open_loads(&opened);
    struct at_key key = {0};
    EXPECT_OK(at_session_accesses(opened.session, AT_DETAIL_FUNCTION, keep_key, &key, NULL));
    ck_assert_str_eq(key.data, "0x7000");
    ck_assert_str_eq(key.data_kind, "page");
    ck_assert_str_eq(key.data_source, "0x2a");
    EXPECT(key.el == 0 && key.address == AT_NO_ADDRESS);
}
