/* `dump` of SPE: each payload as the recorder stored it, in pieces on all threads. */
#include "listing/dump.h"
#include "pkt/text.h"
#include "record/decoder.h"
#include "support/digits.h"

enum {
    PIECE_BYTES = 16 << 10, /* its text is twelve times as long, and should stay in the cache */
    MEMOS = 1024,
    LINE_BYTES = 16,
    TEXT_COLUMN = 3 * LINE_BYTES + 1,
    LINE_ROOM = 128 + AT_PKT_TEXT_ROOM,
};

struct memo {
    uint64_t key;
    size_t length;
    char text[112];
};

/* One worker's. */
struct piece {
    _Alignas(AT_CACHE_LINE) size_t payload;
    size_t start, end;
    const char *const *names; /* that the memos were made with */
    struct memo memos[MEMOS];
};

struct dump {
    const struct at_session *session;
    struct at_lines lines;
    struct piece *pieces; /* one for each worker */
    size_t payload, offset;
    uint32_t byte_texts[256]; /* " 00 " and so on */
};

static const char *const columns[] = {"buffer", "cpu", "tid", "offset", "bytes", "packet", "text"};

/* A line's packet. Padding takes the zeros after it along, and a cut packet is one bad byte. */
AT_INLINE size_t read_line(struct at_span bytes, size_t at, struct at_packet *ret)
{
    size_t left = bytes.size - at;
    size_t length = at_pkt_decode((struct at_span){bytes.data + at, left}, at, ret);
    if (AT_UNLIKELY(!length)) {
        *ret = (struct at_packet){.type = AT_PKT_BAD};
        return 1;
    }
    if (ret->type == AT_PKT_PADDING || ret->type == AT_PKT_ALIGNMENT) {
        while (length < LINE_BYTES && length < left && !bytes.data[at + length])
            length++;
    }
    return length;
}

static char *put_bytes(const struct dump *dump, char *out, const uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        memcpy(out + 3 * i, &dump->byte_texts[bytes[i]], sizeof(uint32_t));
    return out + 3 * count;
}

static char *put_offset(char *out, size_t offset)
{
    if (offset > UINT32_MAX)
        return at_put_hex(out, offset);
    uint64_t digits = at_hex_digits((uint32_t)offset);
    return mempcpy(out, &digits, sizeof(digits));
}

/* The bytes and the description. Returns the end. */
AT_INLINE char *put_packet(const struct dump *dump, char *out, const uint8_t *bytes, size_t length,
                           const struct at_packet *packet, const char *const *names)
{
    memset(out, ' ', 64);
    put_bytes(dump, out, bytes, length);
    out += TEXT_COLUMN;
    ptrdiff_t written = at_pkt_format(packet, names, out, AT_PKT_TEXT_ROOM);
    out += written < 0 ? strlen(out) : (size_t)written;
    *out = '\n';
    return out + 1;
}

/* All of a short packet's bytes, with their number; 0 for one that is not worth keeping. */
AT_INLINE uint64_t key_of(const uint8_t *bytes, size_t left, size_t length,
                          const struct at_packet *packet)
{
    if (packet->type == AT_PKT_PADDING)
        return (uint64_t)length << 56;
    if (length >= sizeof(uint64_t) || left < AT_PKT_LONGEST)
        return 0;
    return (at_load64(bytes) & ((1ULL << 8 * length) - 1)) | (uint64_t)length << 56;
}

/* Short packets have few values, so most lines are copies of an earlier one. */
static void append_lines(const struct dump *dump, struct at_buffer *text, struct at_span bytes,
                         struct piece *piece, const char *const *names)
{
    if (piece->names != names)
        memset(piece->memos, 0, sizeof(piece->memos));
    piece->names = names;
    char *out;
    for (size_t at = piece->start, length;
         at < piece->end && (out = at_buffer_reserve(text, LINE_ROOM)); at += length) {
        struct at_packet packet;
        length = read_line(bytes, at, &packet);
        out = mempcpy(put_offset(mempcpy(out, ".  ", 3), at), ": ", 2);
        uint64_t key = key_of(bytes.data + at, bytes.size - at, length, &packet);
        struct memo *memo = &piece->memos[at_hash_mix(0, key) % MEMOS];
        if (key && AT_LIKELY(memo->key == key)) {
            memcpy(out, memo->text, sizeof(memo->text));
            at_buffer_commit(text, out + memo->length);
            continue;
        }
        char *end = put_packet(dump, out, bytes.data + at, length, &packet, names);
        at_buffer_commit(text, end);
        if (key && (size_t)(end - out) <= sizeof(memo->text)) {
            memo->key = key;
            memo->length = (size_t)(end - out);
            memcpy(memo->text, out, sizeof(memo->text));
        }
    }
}

static void append_rows(const struct dump *dump, struct at_buffer *out, struct at_span bytes,
                        const struct piece *piece, const char *const *names)
{
    const struct at_capture *capture = dump->session->capture;
    const struct at_stream *stream =
        &capture->streams.items[capture->payloads.items[piece->payload].stream];
    for (size_t at = piece->start, length; at < piece->end; at += length) {
        struct at_packet packet;
        char hex[TEXT_COLUMN + 1], text[AT_PKT_TEXT_ROOM];
        length = read_line(bytes, at, &packet);
        *put_bytes(dump, hex, bytes.data + at, length) = '\0';
        at_pkt_format(&packet, names, text, sizeof(text));
        const struct at_value values[AT_COUNT(columns)] = {
            at_count(piece->payload),
            at_id(stream->cpu),
            at_id(stream->tid),
            at_address(at),
            at_text(hex + 1),
            at_text(at_pkt_type_name(packet.type)),
            at_text(text),
        };
        at_lines_append(&dump->lines, out, values);
    }
}

static struct at_error *take(void *context, unsigned worker, bool *ret_done)
{
    struct dump *dump = context;
    const struct at_capture *capture = dump->session->capture;
    for (; dump->payload < capture->payloads.count; dump->payload++, dump->offset = 0) {
        const struct at_payload *payload = &capture->payloads.items[dump->payload];
        int32_t cpu = capture->streams.items[payload->stream].cpu;
        size_t size = payload->bytes.size, end = dump->offset + PIECE_BYTES;
        if (dump->offset == size ||
            !at_filter_keeps_id(dump->session->options.filter, AT_DIM_CPU, cpu))
            continue;
        size_t split =
            end < size ? at_rec_split((struct at_span){payload->bytes.data + end, size - end}, end)
                       : 0;
        if (!split) {
            /* Without a record's end nearby, only going line by line finds where one starts. */
            struct at_packet packet;
            for (split = dump->offset; split < AT_MIN(end, size);)
                split += read_line(payload->bytes, split, &packet);
            end = 0;
        }
        struct piece *piece = &dump->pieces[worker];
        piece->payload = dump->payload;
        piece->start = dump->offset;
        piece->end = dump->offset = end + split;
        return NULL;
    }
    *ret_done = true;
    return NULL;
}

static struct at_error *work(void *context, unsigned worker)
{
    const struct dump *dump = context;
    struct piece *piece = &dump->pieces[worker];
    const struct at_payload *payload = &dump->session->capture->payloads.items[piece->payload];
    const struct at_cpu_model *model = dump->session->capture->streams.items[payload->stream].model;
    const char *const *names = model ? model->event_names : NULL;
    struct at_buffer *out = &dump->lines.workers[worker].text;
    if (at_output_serves(dump->lines.output, AT_FOR_SCRIPTS)) {
        append_rows(dump, out, payload->bytes, piece, names);
        return NULL;
    }
    if (!piece->start)
        at_buffer_printf(out, ".\n. ... ARM SPE data: size 0x%zx bytes\n", payload->bytes.size);
    append_lines(dump, out, payload->bytes, piece, names);
    return NULL;
}

static struct at_error *emit(void *context, unsigned worker)
{
    return at_lines_flush(&((struct dump *)context)->lines, worker);
}

struct at_error *at_dump_spe(struct at_session *session, const struct at_output *output)
{
    unsigned threads = session->options.threads;
    AT_AUTO_FREE struct piece *pieces = aligned_alloc(AT_CACHE_LINE, threads * sizeof(*pieces));
    AT_TRY_ALLOC(pieces);
    memset(pieces, 0, threads * sizeof(*pieces));
    struct dump dump = {.session = session, .pieces = pieces};
    for (uint32_t byte = 0; byte < AT_COUNT(dump.byte_texts); byte++)
        dump.byte_texts[byte] = ' ' | (uint32_t)(at_hex_digits(byte) >> 48) << 8 | ' ' << 24;
    AT_TRY(at_lines_init(&dump.lines, output, threads));
    struct at_error *error = at_dump_write_header(&dump.lines, columns, AT_COUNT(columns));
    if (!error)
        error = at_pipeline_run(threads, &(struct at_pipeline){take, work, emit, &dump});
    at_lines_deinit(&dump.lines);
    return error;
}
