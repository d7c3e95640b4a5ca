/* The directives that build trace bytes. */
#include <zstd.h>

#include "compiler.h"
#include "record/encode.h"

enum {
    STORE = 4
}; /* not a class: a memory operation with its lowest bit set */

static const struct named_value operations[] = {
    {"other", AT_CLASS_OTHER},
    {"load", AT_CLASS_MEMORY},
    {"store", AT_CLASS_MEMORY | STORE},
    {"branch", AT_CLASS_BRANCH},
};

static const struct named_value branch_bits[] = {
    {"cond", AT_BRANCH_CONDITIONAL},
    {"indirect", AT_BRANCH_INDIRECT},
    {"gcs", AT_BRANCH_GCS},
    {"call", AT_LINKAGE_CALL << AT_BRANCH_LINKAGE_SHIFT},
    {"return", AT_LINKAGE_RETURN << AT_BRANCH_LINKAGE_SHIFT},
    {"neither", AT_LINKAGE_NEITHER << AT_BRANCH_LINKAGE_SHIFT},
};

static const struct named_value events[] = {
    {"exception", AT_EV_EXCEPTION},   {"retired", AT_EV_RETIRED},
    {"l1d-access", AT_EV_L1D_ACCESS}, {"l1d-refill", AT_EV_L1D_REFILL},
    {"tlb-access", AT_EV_TLB_ACCESS}, {"tlb-refill", AT_EV_TLB_WALK},
    {"not-taken", AT_EV_NOT_TAKEN},   {"mispred", AT_EV_MISPREDICTED},
    {"llc-access", AT_EV_LLC_ACCESS}, {"llc-refill", AT_EV_LLC_MISS},
    {"txn", AT_EV_IN_TRANSACTION},    {"remote-access", AT_EV_REMOTE_ACCESS},
    {"hitm", AT_EV_MODIFIED},
};

static const struct {
    const char *key;
    enum at_field_id field;
    bool is_code;
} fields[] = {
    {"pc", AT_REC_PC, true},
    {"target", AT_REC_TARGET, true},
    {"previous", AT_REC_PREVIOUS_TARGET, true},
    {"va", AT_REC_DATA_ADDRESS, false},
    {"pa", AT_REC_PHYSICAL_ADDRESS, false},
    {"latency", AT_REC_LATENCY, false},
    {"issue", AT_REC_ISSUE_LATENCY, false},
    {"xlat", AT_REC_TRANSLATION_LATENCY, false},
    {"alternate", AT_REC_ALTERNATE_LATENCY, false},
    {"source", AT_REC_SOURCE, false},
    {"context", AT_REC_CONTEXT_EL1, false},
    {"context-el2", AT_REC_CONTEXT_EL2, false},
    {"ts", AT_REC_TICKS, false},
};

static void read_operation(struct line *line, struct at_record *record)
{
    uint64_t operation = line_named(line, "op", AT_CHOICES("operation", operations), 0);
    uint64_t bits = line_named(line, "bits", AT_CHOICES("bit", branch_bits), 0);
    if (operation & STORE)
        bits |= 1;
    if (bits > UINT8_MAX)
        line_fail(line, at_error_create("bits: an operation has only 8"));
    at_rec_set_operation(record, (enum at_pkt_class)(operation & (STORE - 1)), (uint8_t)bits);
}

static struct at_record read_record(struct line *line)
{
    struct at_record record = {0};
    unsigned el = (unsigned)line_number(line, "el", 2, 0);
    uint64_t secure = (uint64_t)line_flag(line, "secure") << 63;
    for (size_t i = 0; i < AT_COUNT(fields); i++) {
        if (!line_has(line, fields[i].key))
            continue;
        uint64_t value = line_u64(line, fields[i].key, 0);
        at_rec_set(&record, fields[i].field,
                   fields[i].is_code ? at_rec_code_payload(value, el) & ~secure : value);
    }
    if (line_has(line, "op"))
        read_operation(line, &record);
    if (*line_text(line, "events", "retired"))
        at_rec_set(&record, AT_REC_EVENTS,
                   line_named(line, "events", AT_CHOICES("event", events), AT_EV_RETIRED));
    return record;
}

void do_spe(struct compiler *compiler, struct line *line)
{
    struct at_record record = read_record(line);
    struct at_rec_style style = {
        .extended = line_flag(line, "extended"),
        .multiple = (uint8_t)line_number(line, "multiple", 8, 0),
        .shuffle = line_u64(line, "shuffle", 0),
    };
    uint8_t bytes[AT_REC_ENCODED_ROOM];
    size_t size = at_rec_encode(&record, &style, bytes);
    if (!size)
        line_fail(line, at_error_create("a value is too wide for its packet"));
    at_buffer_append(&compiler->payload, bytes, size);
}

void do_bytes(struct compiler *compiler, struct line *line)
{
    line_bytes(line, &compiler->payload);
}

void do_cut(struct compiler *compiler, struct line *line)
{
    struct at_buffer *payload = &compiler->payload;
    uint64_t head = line_u64(line, "head", 0), tail = line_u64(line, "tail", 0);
    if (!at_fits(head, tail, payload->size)) {
        line_fail(line, at_error_create("the payload has fewer bytes than that"));
        return;
    }
    payload->size -= head + tail;
    if (payload->size)
        memmove(payload->data, payload->data + head, payload->size);
}

static struct at_error *compress(struct at_buffer *payload)
{
    size_t room = ZSTD_compressBound(payload->size);
    AT_AUTO_FREE char *frame = malloc(room);
    AT_TRY_ALLOC(frame);
    size_t size = ZSTD_compress(frame, room, payload->data, payload->size, ZSTD_CLEVEL_DEFAULT);
    if (ZSTD_isError(size))
        return at_error_create("cannot compress: %s", ZSTD_getErrorName(size));
    payload->size = 0;
    at_buffer_append(payload, frame, size);
    return NULL;
}

void do_compress(struct compiler *compiler, struct line *line)
{
    line_fail(line, compress(&compiler->payload));
}
