/*
 * The deframer and the fast engine. An input is a struct settings, then the code, which repeats
 * through half of the address space, then the buffer.
 */
#include "etm/engine.h"
#include "fuzz.h"

enum {
    CODE_SIZE = 1024,
    NO_CODE_BIT = 1 << 16,
    TRACE_ID = 0x10,
};

struct settings {
    uint8_t framing, output, ete, piece;
    uint32_t changes[AT_TRCIDR8 + 1]; /* bits to flip in the common registers */
};

static void find_code(void *code, const struct at_code_query *query, struct at_code *ret)
{
    uint64_t start = query->address & ~(uint64_t)(CODE_SIZE - 1);
    *ret = (struct at_code){.start = start,
                            .size = CODE_SIZE,
                            .bytes = start & NO_CODE_BIT ? NULL : code,
                            .bias = start,
                            .until_ticks = UINT64_MAX};
}

static void drain(struct at_engine *engine)
{
    const struct at_etm_event *events;
    for (size_t count = 1; count;)
        fuzz_require(at_engine_next(engine, &events, &count));
}

static void decode(struct at_engine *engine, const struct settings *settings,
                   struct at_deframer deframer)
{
    struct at_unit_config config =
        at_unit_common(settings->ete & 1 ? AT_PROTOCOL_ETE : AT_PROTOCOL_ETMV4);
    for (size_t i = 0; i < AT_COUNT(settings->changes); i++)
        config.registers[i] ^= settings->changes[i];
    if (!fuzz_succeeds(at_engine_start(engine, &config)))
        return;
    uint8_t id = deframer.framing == AT_FRAMING_RAW ? 0 : TRACE_ID;
    size_t room_size = AT_DEFRAME_ROOM + (size_t)settings->piece, fed = 0;
    AT_AUTO_FREE uint8_t *room = malloc(room_size);
    for (struct at_span piece; (piece = at_deframer_read(&deframer, id, room, room_size)).size;) {
        at_engine_feed(engine, piece);
        drain(engine);
        fed += piece.size;
    }
    at_engine_finish(engine);
    drain(engine);
    const struct at_etm_totals *sum = at_engine_totals(engine);
    assert(at_engine_refusal(engine) ||
           sum->decoded_bytes + sum->lead_in_bytes + sum->damaged_bytes == fed);
}

static uint64_t surveyed_bytes(const struct at_survey *survey)
{
    uint64_t sum = survey->padding_bytes + survey->lead_in_bytes + survey->damaged_bytes;
    for (size_t id = 0; id < AT_TRACE_IDS; id++)
        sum += survey->source_bytes[id];
    return sum;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct settings settings;
    size_t start = sizeof(settings) + CODE_SIZE;
    if (size < start)
        return 0;
    memcpy(&settings, data, sizeof(settings));
    uint8_t code[CODE_SIZE];
    memcpy(code, data + sizeof(settings), CODE_SIZE);
    AT_AUTO(at_engine_destroyp) struct at_engine *engine = NULL;
    fuzz_require(at_engine_create(AT_ENGINE_FAST,
                                  (struct at_code_source){find_code, .context = code},
                                  settings.output % (AT_WANT_SUMS + 1), &engine));

    struct at_span bytes = {data + start, size - start};
    struct at_deframer deframer = at_deframer_start(settings.framing % AT_FRAMINGS, bytes);
    struct at_survey survey = {0};
    while (deframer.at < deframer.end) {
        struct at_deframer part = deframer;
        at_deframer_survey(&deframer, bytes.size, &survey);
        part.end = deframer.at;
        decode(engine, &settings, part);
    }
    assert(surveyed_bytes(&survey) == bytes.size);
    return 0;
}
