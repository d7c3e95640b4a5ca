/* `dump` of CoreSight: each source's packets, in the lines of OpenCSD's lister. */
#include <inttypes.h>

#include "health/describe.h"
#include "listing/dump.h"
#include "report/escape.h"
#include "sample/packets.h"

static const char *const columns[] = {"buffer", "cpu",   "trace_id", "block",
                                      "offset", "bytes", "packet",   "text"};

static struct at_error *begin(void *context, const struct at_packet_source *source)
{
    struct at_lines *lines = context;
    struct at_worker_lines *out = lines->workers;
    if (at_output_serves(lines->output, AT_FOR_SCRIPTS))
        return NULL;
    out->scratch.size = 0;
    at_describe_unit(&out->scratch, source->unit);
    at_buffer_printf(&out->scratch, ": %" PRIu64 " bytes from offset 0x%" PRIx64 " of buffer %s",
                     source->bytes, source->block_offset, source->stream->name);
    at_buffer_text(&out->text, ".\n. ... CoreSight ");
    at_escape_terminal(&out->text, out->scratch.data, out->scratch.size);
    at_buffer_char(&out->text, '\n');
    return NULL;
}

static void append_row(struct at_lines *lines, const struct at_packet_source *source,
                       const struct at_etm_packet *packet)
{
    struct at_worker_lines *out = lines->workers;
    out->scratch.size = 0;
    for (size_t i = 0; i < packet->bytes.size; i++)
        at_buffer_printf(&out->scratch, "%s%02x", i ? " " : "", packet->bytes.data[i]);
    const struct at_value values[AT_COUNT(columns)] = {
        at_text(source->stream->name),
        at_id(source->unit->cpu),
        at_count(source->unit->trace_id),
        at_address(source->block_offset),
        at_address(packet->offset),
        at_text(at_buffer_string(&out->scratch)),
        at_text(packet->name),
        at_text(packet->text),
    };
    at_lines_append(lines, &out->text, values);
}

static struct at_error *add(void *context, const struct at_packet_source *source,
                            const struct at_etm_packet *packets, size_t count)
{
    struct at_lines *lines = context;
    for (size_t i = 0; i < count; i++) {
        if (at_output_serves(lines->output, AT_FOR_PEOPLE))
            at_buffer_printf(&lines->workers->text, "\tIdx:%" PRIu64 "; ID:%x;\t%s\n",
                             packets[i].offset, source->unit->trace_id, packets[i].text);
        else
            append_row(lines, source, &packets[i]);
    }
    return at_lines_flush(lines, 0);
}

struct at_error *at_dump_etm(struct at_session *session, const struct at_output *output,
                             struct at_pass_account *ret_account)
{
    AT_AUTO(at_lines_deinit) struct at_lines lines;
    AT_TRY(at_lines_init(&lines, output, 1));
    AT_TRY(at_dump_write_header(&lines, columns, AT_COUNT(columns)));
    return at_session_list_packets(session, &(struct at_packet_sink){begin, add, &lines},
                                   ret_account);
}
