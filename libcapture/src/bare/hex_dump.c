#include "bare/hex_dump.h"

#include <inttypes.h>

#include "bare/hex_line.h"

enum {
    SAMPLED_LINES = 2048,
    ENOUGH_LINES = 16, /* make a dump, whatever else the text has */
    LEAST_BYTES = 16,
    MOST_REPEATED = 1 << 30, /* bytes that a dump may reach by its "*" lines */
};

static const char dump_again[] = "dump the buffer again, or save it as a binary file";

/* Takes the next line off a text. A lone carriage return ends one too. */
static bool next_line(struct at_span *text, struct at_hex_line *ret)
{
    if (!text->size)
        return false;
    const uint8_t *at = text->data, *end = at + text->size;
    while (at < end && *at != '\n' && *at != '\r')
        at++;
    at_hex_line_parse((struct at_span){text->data, (size_t)(at - text->data)}, ret);
    const uint8_t *newline = at;
    while (newline < end && *newline == '\r' && newline < at + 2)
        newline++;
    if (newline < end && *newline == '\n')
        at = newline;
    at += at < end;
    *text = (struct at_span){at, (size_t)(end - at)};
    return true;
}

struct line_counts {
    size_t of_type[AT_HEX_LINE_TYPES];
    size_t lines, bytes;
};

static struct line_counts count_lines(struct at_span text)
{
    struct line_counts counts = {0};
    struct at_hex_line line;
    while (counts.lines < SAMPLED_LINES && next_line(&text, &line)) {
        counts.of_type[line.type]++;
        counts.lines += line.type != AT_HEX_BLANK;
        counts.bytes += line.size;
    }
    return counts;
}

bool at_is_hex_dump(struct at_span text)
{
    struct line_counts counts = count_lines(text);
    size_t data = AT_MAX(counts.of_type[AT_HEX_ADDRESSED], counts.of_type[AT_HEX_PLAIN]);
    return counts.bytes >= LEAST_BYTES && (data >= ENOUGH_LINES || 2 * data >= counts.lines);
}

struct dump_reader {
    struct at_hex_dump *dump;
    const char *name;
    size_t number;      /* of the current line */
    size_t last_number; /* of the last line with values */
    size_t last_size, width;
    bool repeats;
    size_t stray_number; /* of a line without values, which is an error if values follow; or 0 */
    uint64_t stray_address;
    size_t shown_as_bytes, shown_as_words;
    bool is_like_xxd;
};

static struct at_error *line_error(const struct dump_reader *reader, size_t number,
                                   const char *cause)
{
    return at_error_with_hint(at_error_create("%s: line %zu: %s", reader->name, number, cause),
                              "%s", dump_again);
}

static struct at_error *bad_line(const struct dump_reader *reader, size_t number)
{
    return line_error(reader, number, "this line of the hex dump cannot be read");
}

static uint64_t next_address(const struct dump_reader *reader)
{
    return reader->dump->address + reader->dump->bytes.size;
}

static struct at_error *repeat_up_to(struct dump_reader *reader, uint64_t address)
{
    struct at_buffer *bytes = &reader->dump->bytes;
    uint64_t missing = address - next_address(reader);
    if (missing > MOST_REPEATED || bytes->size + missing > MOST_REPEATED ||
        missing % reader->last_size)
        return line_error(reader, reader->number,
                          "the lines that the preceding * repeats cannot end at this address");
    char *out = at_buffer_reserve(bytes, missing);
    AT_TRY_ALLOC(out);
    for (const char *end = out + missing; out < end; out += reader->last_size)
        memcpy(out, out - reader->last_size, reader->last_size);
    at_buffer_commit(bytes, out);
    reader->repeats = false;
    return NULL;
}

static struct at_error *reach(struct dump_reader *reader, uint64_t address)
{
    if (reader->repeats)
        return repeat_up_to(reader, address);
    if (address == next_address(reader))
        return NULL;
    bool is_hole = address > next_address(reader);
    return at_error_with_hint(
        at_error_create("%s: line %zu: the hex dump %s: line %zu ends at 0x%" PRIx64
                        ", and this starts at 0x%" PRIx64,
                        reader->name, reader->number, is_hole ? "has a hole" : "goes back",
                        reader->last_number, next_address(reader), address),
        "keep only the buffer's lines, once each; or %s", dump_again);
}

static struct at_error *append(struct dump_reader *reader, const struct at_hex_line *line)
{
    /* A value too long for a word is a run of bytes, as `xxd -p` writes. */
    size_t width = line->width > sizeof(uint64_t) ? 1 : line->width;
    bool is_last_of_run = reader->width == 1 && line->size == line->width;
    if (reader->width && width != reader->width && !is_last_of_run &&
        !(reader->width == 2 && line->size == 1))
        return line_error(reader, reader->number,
                          "the values on this line differ in width from those on earlier lines");
    reader->width = reader->width ?: width;
    reader->last_number = reader->number;
    reader->last_size = line->size;
    reader->shown_as_bytes += line->shows_bytes;
    reader->shown_as_words += line->shows_words;
    at_buffer_append(&reader->dump->bytes, line->bytes, line->size);
    return at_buffer_check(&reader->dump->bytes);
}

static struct at_error *take_values(struct dump_reader *reader, const struct at_hex_line *line)
{
    if (reader->last_number) {
        AT_TRY(reach(reader, line->address));
    } else {
        reader->dump->address = line->address;
        if (reader->stray_number && line->address - reader->stray_address - 1 < line->size)
            return bad_line(reader, reader->stray_number);
    }
    return append(reader, line);
}

/* Addresses show that nothing is missing, so other lines may come anywhere. */
static struct at_error *take_addressed(struct dump_reader *reader, const struct at_hex_line *line)
{
    bool is_lone_address =
        line->type == AT_HEX_BAD_PLAIN || (line->type == AT_HEX_PLAIN && line->size == line->width);
    if (line->type == AT_HEX_ADDRESSED)
        return take_values(reader, line);
    if (is_lone_address && reader->repeats)
        return repeat_up_to(reader, line->address);
    if (line->type == AT_HEX_REPEAT)
        reader->repeats = reader->last_number;
    if (line->type != AT_HEX_BAD_ADDRESSED)
        return NULL;
    if (reader->last_number && line->address == next_address(reader))
        return bad_line(reader, reader->number);
    reader->stray_number = reader->number;
    reader->stray_address = line->address;
    return NULL;
}

static struct at_error *take_plain(struct dump_reader *reader, const struct at_hex_line *line)
{
    if (line->type == AT_HEX_BAD_PLAIN)
        return bad_line(reader, reader->number);
    if (line->type == AT_HEX_PLAIN)
        return reader->stray_number ? bad_line(reader, reader->stray_number) : append(reader, line);
    if (line->type != AT_HEX_BLANK && reader->last_number && !reader->stray_number)
        reader->stray_number = reader->number;
    return NULL;
}

/* Debuggers print words, whose lowest byte comes first in memory. xxd groups bytes as they come. */
static bool has_words(const struct dump_reader *reader)
{
    if (reader->shown_as_bytes || reader->shown_as_words)
        return reader->shown_as_words > reader->shown_as_bytes;
    return !reader->is_like_xxd;
}

static bool starts_like_xxd(struct at_span text)
{
    static const char address[] = "00000000: ";
    const size_t group_end = strlen(address) + 4;
    const uint8_t *line =
        memmem(text.data, AT_MIN(text.size, AT_HEX_LINE_BYTES), address, strlen(address));
    return line && at_fits((size_t)(line - text.data), group_end + 1, text.size) &&
           line[group_end] == ' ' && (line == text.data || line[-1] != 'x');
}

struct at_error *at_hex_dump_init(struct at_hex_dump *dump, const char *name, struct at_span text)
{
    struct line_counts counts = count_lines(text);
    *dump = (struct at_hex_dump){.has_address = counts.of_type[AT_HEX_ADDRESSED] >=
                                                counts.of_type[AT_HEX_PLAIN]};
    struct dump_reader reader = {.dump = dump, .name = name, .is_like_xxd = starts_like_xxd(text)};
    struct at_hex_line line;
    for (reader.number = 1; next_line(&text, &line); reader.number++)
        AT_TRY(dump->has_address ? take_addressed(&reader, &line) : take_plain(&reader, &line));
    if (reader.repeats)
        return line_error(
            &reader, reader.number - 1,
            "the dump ends with a *, and no address follows to say how many lines it repeats");
    if (reader.width && has_words(&reader))
        at_hex_swap((uint8_t *)dump->bytes.data, dump->bytes.size, reader.width);
    return NULL;
}

void at_hex_dump_deinit(struct at_hex_dump *dump)
{
    at_buffer_deinit(&dump->bytes);
}
