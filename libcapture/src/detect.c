#include "detect.h"

#include <ctype.h>

#include "bare/sniff.h"
#include "pkt/packet.h"

enum {
    SAMPLED_BYTES = 64 << 10
};

const char at_recording_hint[] =
    "record one with `perf record -e arm_spe/jitter=1/ -c 4096 -- COMMAND` for samples, or "
    "`perf record -e cs_etm//u -- COMMAND` for full control flow";

bool at_perf_has_magic(struct at_span bytes)
{
    if (bytes.size < AT_PERF_MAGIC_SIZE)
        return false;
    bool little_endian = memcmp(bytes.data, "PERFILE2", AT_PERF_MAGIC_SIZE) == 0;
    bool big_endian = memcmp(bytes.data, "2ELIFREP", AT_PERF_MAGIC_SIZE) == 0;
    return little_endian || big_endian;
}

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
    return records && counts[AT_PKT_ADDRESS] * 2 >= records && counts[AT_PKT_BAD] <= allowed_bad &&
           counts[AT_PKT_EVENTS] * 2 + 1 >= records && good_bytes <= 256 * records;
}

static bool is_text(struct at_span bytes)
{
    size_t plain = 0;
    for (size_t i = 0; i < bytes.size; i++)
        plain += isprint(bytes.data[i]) || isspace(bytes.data[i]);
    return plain * 10 >= bytes.size * 9 && !memchr(bytes.data, 0, bytes.size);
}

struct signature {
    const char *magic, *what, *hint;
};

static const struct signature *find_signature(struct at_span bytes)
{
    static const char unpack[] = "unpack it first, or pipe it in and name the capture -";
    static const struct signature signatures[] = {
        {"\177ELF", "an ELF file",
         "name a capture, made with `perf record -e arm_spe/jitter=1/ -c 4096 -- COMMAND`; "
         "binaries go with --elf or --symfs"},
        {"\x1f\x8b\x08", "gzip-compressed", unpack},
        {"\x28\xb5\x2f\xfd", "zstd-compressed as a whole", unpack},
        {"\xfd"
         "7zXZ",
         "xz-compressed", unpack},
        {"BZh", "bzip2-compressed", unpack},
        {"PK\3\4", "a zip archive", "unpack it first"},
        {"PERFFILE", "a perf.data of the oldest kind, which has no trace", at_recording_hint},
    };
    for (size_t i = 0; i < AT_COUNT(signatures); i++) {
        size_t length = strlen(signatures[i].magic);
        if (bytes.size >= length && memcmp(bytes.data, signatures[i].magic, length) == 0)
            return &signatures[i];
    }
    return NULL;
}

enum at_input_type at_detect_type(struct at_span bytes, bool described)
{
    if (at_perf_has_magic(bytes))
        return AT_INPUT_PERF;
    struct at_span sample = sample_of(bytes);
    if (!sample.size || find_signature(bytes) || is_text(sample))
        return AT_INPUT_AUTO;
    if (looks_like_spe(sample))
        return AT_INPUT_SPE;
    struct at_frame_layout layout;
    return described || at_sniff_layout(bytes, AT_FRAMINGS, &layout) ? AT_INPUT_ETM : AT_INPUT_AUTO;
}

struct at_error *at_error_no_capture(const char *name, struct at_span bytes)
{
    const struct signature *signature = find_signature(bytes);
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
        "if it is a raw buffer, say which kind with --input-type; otherwise %s", at_recording_hint);
}
