#include "detect.h"

#include <ctype.h>

#include "bare/hex_dump.h"
#include "bare/sniff.h"
#include "pkt/packet.h"
#include "signatures.h"
#include "utf16.h"

enum {
    SAMPLED_BYTES = 64 << 10,
};

static struct at_span sample_of(struct at_span bytes)
{
    while (bytes.size && !*bytes.data)
        bytes = (struct at_span){bytes.data + 1, bytes.size - 1};
    bytes.size = AT_MIN(bytes.size, SAMPLED_BYTES);
    return bytes;
}

/*
 * Of other bytes, about one in five starts a packet. In SPE nearly all do, even after a false
 * start, and there is an address, an operation and events for each record.
 */
static bool looks_like_spe(struct at_span bytes)
{
    size_t counts[AT_PKT_COUNTER + 1] = {0}, good_bytes = 0;
    struct at_packet packet;
    for (size_t at = 0, length;
         (length = at_pkt_decode((struct at_span){bytes.data + at, bytes.size - at}, at, &packet));
         at += length) {
        counts[packet.type]++;
        good_bytes += packet.type > AT_PKT_END ? length : 0;
    }
    size_t records = counts[AT_PKT_OPERATION];
    size_t allowed_bad = good_bytes / 4 + (counts[AT_PKT_ADDRESS] ? AT_PKT_LONGEST : 0);
    /* More than a fragment must have whole records. */
    size_t ends = counts[AT_PKT_END] + counts[AT_PKT_TIMESTAMP];
    if (ends * 2 + 2 < records)
        return false;
    return records && counts[AT_PKT_ADDRESS] * 2 >= records && counts[AT_PKT_BAD] <= allowed_bad &&
           counts[AT_PKT_EVENTS] * 2 + 1 >= records && good_bytes <= 256 * records;
}

static bool is_text(struct at_span bytes)
{
    size_t plain = 0;
    for (size_t i = 0; i < bytes.size; i++)
        plain += isprint(bytes.data[i]) || isspace(bytes.data[i]) || bytes.data[i] == '\033';
    return plain * 10 >= bytes.size * 9 && !memchr(bytes.data, 0, bytes.size);
}

/* Trace can start with the bytes of a byte-order mark too, but has few zeros. */
static bool is_utf16_text(struct at_span bytes)
{
    size_t zeros = 0, plain = 0;
    for (size_t i = 0; i < bytes.size; i++) {
        zeros += !bytes.data[i];
        plain += isprint(bytes.data[i]) || isspace(bytes.data[i]);
    }
    return at_has_utf16_mark(bytes) && AT_MIN(zeros, plain) * 20 >= bytes.size * 9;
}

bool at_is_text(struct at_span bytes)
{
    bytes.size = AT_MIN(bytes.size, SAMPLED_BYTES);
    return bytes.size && (is_text(bytes) || is_utf16_text(bytes));
}

enum at_input_type at_detect_type(struct at_span bytes, bool described)
{
    if (at_perf_has_magic(bytes))
        return AT_INPUT_PERF;
    struct at_span sample = sample_of(bytes);
    if (!sample.size || at_find_signature(bytes) || is_text(sample))
        return AT_INPUT_AUTO;
    if (looks_like_spe(sample))
        return AT_INPUT_SPE;
    return described || at_sniff_is_trace(bytes) ? AT_INPUT_ETM : AT_INPUT_AUTO;
}

bool at_bytes_are_capture(struct at_span bytes)
{
    return at_detect_type(bytes, false) != AT_INPUT_AUTO ||
           (at_is_text(bytes) && at_is_hex_dump(bytes));
}

struct at_error *at_error_no_capture(const char *name, struct at_span bytes)
{
    const struct at_signature *signature = at_find_signature(bytes);
    if (signature)
        return at_error_with_hint(
            at_error_create("%s: not a capture: it is %s", name, signature->what), "%s",
            signature->hint);
    struct at_span sample = sample_of(bytes);
    if (!sample.size || is_text(sample))
        return at_error_with_hint(at_error_create("%s: not a capture: it is %s", name,
                                                  sample.size  ? "text"
                                                  : bytes.size ? "all zeros"
                                                               : "empty"),
                                  "%s", at_recording_hint);
    return at_error_with_hint(
        at_error_create("%s: not a capture: it is neither a perf.data nor recognisable trace",
                        name),
        "if it is a raw buffer, say which kind with --input-type, and describe ETMv3, PTM or STM "
        "in a file for --config; otherwise %s",
        at_recording_hint);
}
