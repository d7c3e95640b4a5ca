#include "listing/fields.h"

#include "pkt/text.h"
#include "record/record.h"
#include "support/choice.h"
#include "support/digits.h"

typedef const struct at_field_source *source_of;

static struct at_value read_time(source_of source)
{
    return at_number_if(source->sample->time != AT_TIME_UNKNOWN, AT_TYPE_TIME,
                        source->sample->time);
}

static struct at_value read_ticks(source_of source)
{
    return at_number_if(source->sample->has_ticks, AT_TYPE_COUNT, source->sample->ticks);
}

static struct at_value read_cpu(source_of source)
{
    return at_id(source->sample->who.cpu);
}

static struct at_value read_pid(source_of source)
{
    return at_id(source->sample->who.pid);
}

static struct at_value read_tid(source_of source)
{
    return at_id(source->sample->who.tid);
}

static struct at_value read_comm(source_of source)
{
    return at_text(source->sample->who.comm);
}

static struct at_value read_el(source_of source)
{
    return at_id(source->sample->who.el);
}

static struct at_value read_event(source_of source)
{
    return at_text(at_event_name(source->sample->event, source->session->source));
}

static struct at_value read_ip(source_of source)
{
    return at_number_if(source->sample->has_ip, AT_TYPE_ADDRESS, source->sample->ip);
}

static struct at_value read_dso(source_of source)
{
    return at_text(source->sample->site->dso);
}

static struct at_value read_address(source_of source)
{
    const struct at_site *site = source->sample->site;
    return at_number_if(site->dso, AT_TYPE_ADDRESS, site->address);
}

static struct at_value read_symbol(source_of source)
{
    const struct at_symbol *function = source->sample->site->function;
    return at_text(function ? function->name : NULL);
}

static struct at_value read_offset(source_of source)
{
    const struct at_site *site = source->sample->site;
    return site->function ? at_address(site->address - site->function->address) : AT_UNKNOWN;
}

static struct at_value read_file(source_of source)
{
    return at_text(source->sample->site->file);
}

static struct at_value read_line(source_of source)
{
    return at_nonzero(source->sample->site->line);
}

static struct at_value read_inlined(source_of source)
{
    return at_text(source->sample->site->inlined);
}

static struct at_value read_op(source_of source)
{
    const struct at_record *record = source->sample->record;
    if (!at_rec_has(record, AT_REC_OPERATION))
        return at_text(source->sample->flags & AT_FLAG_BRANCH ? "branch" : NULL);
    if (at_rec_class(record) == AT_CLASS_MEMORY)
        return at_text(at_rec_operation(record) & AT_OP_STORE ? "store" : "load");
    return at_text(at_rec_class(record) == AT_CLASS_BRANCH ? "branch" : "other");
}

static struct at_value read_retired(source_of source)
{
    const struct at_record *record = source->sample->record;
    if (at_session_gives(source->session, AT_GIVES_PATH))
        return at_bool(true);
    return at_number_if(at_rec_has(record, AT_REC_EVENTS), AT_TYPE_BOOL,
                        at_rec_saw(record, AT_EV_RETIRED));
}

static struct at_value read_target(source_of source)
{
    return at_number_if(source->sample->has_target, AT_TYPE_ADDRESS, source->sample->target);
}

static struct at_value virtual_address(source_of source, enum at_field_id field)
{
    const struct at_record *record = source->sample->record;
    return at_number_if(at_rec_has(record, field), AT_TYPE_ADDRESS, at_rec_address(record, field));
}

static struct at_value read_previous_target(source_of source)
{
    return virtual_address(source, AT_REC_PREVIOUS_TARGET);
}

static struct at_value read_data_address(source_of source)
{
    return virtual_address(source, AT_REC_DATA_ADDRESS);
}

static struct at_value read_physical_address(source_of source)
{
    const struct at_record *record = source->sample->record;
    return at_number_if(at_rec_has(record, AT_REC_PHYSICAL_ADDRESS), AT_TYPE_ADDRESS,
                        at_rec_physical_address(record));
}

/* The start of the scratch buffer, with this much room; NULL without memory. */
static char *scratch(source_of source, size_t room)
{
    source->scratch->size = 0;
    return at_buffer_reserve(source->scratch, room);
}

static struct at_value read_flags(source_of source)
{
    char *text = source->sample->flags ? scratch(source, AT_FLAGS_TEXT) : NULL;
    return at_text(text ? at_flags_format(source->sample->flags, text) : NULL);
}

static struct at_value read_kind(source_of source)
{
    return at_text(at_kind_name(source->sample->kind));
}

static struct at_value read_events(source_of source)
{
    const struct at_record *record = source->sample->record;
    const struct at_cpu_model *model = source->sample->stream->model;
    char *text = at_rec_has(record, AT_REC_EVENTS) ? scratch(source, AT_PKT_TEXT_ROOM) : NULL;
    if (!text)
        return AT_UNKNOWN;
    at_pkt_format_events(record->values[AT_REC_EVENTS], model ? model->event_names : NULL, text,
                         AT_PKT_TEXT_ROOM);
    return (struct at_value){AT_TYPE_WORDS, .text = text};
}

static struct at_value counter(source_of source, enum at_field_id field)
{
    const struct at_record *record = source->sample->record;
    return at_number_if(at_rec_has(record, field), AT_TYPE_COUNT, record->values[field]);
}

static struct at_value read_latency(source_of source)
{
    return counter(source, AT_REC_LATENCY);
}

static struct at_value read_issue_latency(source_of source)
{
    return counter(source, AT_REC_ISSUE_LATENCY);
}

static struct at_value read_translation_latency(source_of source)
{
    return counter(source, AT_REC_TRANSLATION_LATENCY);
}

static struct at_value read_source(source_of source)
{
    const struct at_record *record = source->sample->record;
    if (!at_rec_has(record, AT_REC_SOURCE))
        return AT_UNKNOWN;
    uint64_t code = record->values[AT_REC_SOURCE];
    const struct at_data_source *named = at_cpu_model_source(source->sample->stream->model, code);
    return named ? at_text(named->name) : at_address(code);
}

/* As perf's brstack: from, to, prediction, transaction, abort, cycles, type and speculation. */
static char *put_branch(char *out, const struct at_branch_entry *entry)
{
    out = at_put_hex(stpcpy(out, "0x"), entry->from);
    out = at_put_hex(stpcpy(out, "/0x"), entry->to);
    out = stpcpy(out, entry->flags & AT_FLAG_MISS ? "/M" : entry->predicted ? "/P" : "/-");
    out = stpcpy(out, entry->flags & AT_FLAG_NOT_TAKEN ? "N" : "");
    out = stpcpy(out, entry->flags & AT_FLAG_IN_TRANSACTION ? "/X/-/" : "/-/-/");
    out = at_put_decimal(out, entry->cycles);
    return stpcpy(stpcpy(stpcpy(out, "/"), entry->type), "/- ");
}

static struct at_value read_branch_stack(source_of source)
{
    const size_t entry_room = 96;
    const struct at_sample *sample = source->sample;
    char *text = scratch(source, (sample->branch_stack_size + 1) * entry_room), *out = text;
    if (!text || !sample->branch_stack_size)
        return AT_UNKNOWN;
    for (size_t i = 0; i < sample->branch_stack_size; i++)
        out = put_branch(out, &sample->branch_stack[i]);
    out[-1] = '\0';
    return (struct at_value){AT_TYPE_WORDS, .text = text};
}

static struct at_value read_target_symbol(source_of source)
{
    const struct at_site *site = source->sample->target_site;
    return at_text(site && site->function ? site->function->name : NULL);
}

/* The sample's own address, then each return address, as in perf. */
static struct at_value read_callchain(source_of source)
{
    const struct at_sample *sample = source->sample;
    char *text = scratch(source, (sample->caller_count + 2) * AT_DIGITS_ROOM), *out = text;
    if (!text || !at_session_gives(source->session, AT_GIVES_PATH) || !sample->has_ip)
        return AT_UNKNOWN;
    out = at_put_hex(stpcpy(out, "0x"), sample->ip);
    for (size_t i = 0; i < sample->caller_count; i++)
        out = at_put_hex(stpcpy(out, " 0x"), sample->callers[i].resume);
    *out = '\0';
    return (struct at_value){AT_TYPE_WORDS, .text = text};
}

static struct at_value read_callers(source_of source)
{
    const struct at_sample *sample = source->sample;
    source->scratch->size = 0;
    for (size_t i = 0; i < sample->caller_count; i++) {
        const struct at_symbol *function = sample->callers[i].site->function;
        at_buffer_text(source->scratch, i ? " < " : "");
        at_buffer_text(source->scratch, function ? function->name : "?");
    }
    return at_text(sample->caller_count ? at_buffer_string(source->scratch) : NULL);
}

static struct at_value read_buffer(source_of source)
{
    return at_text(source->sample->stream->name);
}

static struct at_value read_trace_id(source_of source)
{
    return at_id(source->sample->unit ? source->sample->unit->trace_id : AT_NONE);
}

static struct at_value read_start(source_of source)
{
    const struct at_range *range = &source->sample->range;
    return at_number_if(range->times, AT_TYPE_ADDRESS, range->start);
}

static struct at_value read_end(source_of source)
{
    const struct at_range *range = &source->sample->range;
    return at_number_if(range->times, AT_TYPE_ADDRESS, range->start + range->size);
}

static struct at_value read_instructions(source_of source)
{
    const struct at_range *range = &source->sample->range;
    return at_number_if(range->times, AT_TYPE_COUNT, range->instructions);
}

static struct at_value read_taken(source_of source)
{
    const struct at_sample *sample = source->sample;
    if (sample->range.times)
        return at_bool(sample->range.taken);
    return at_number_if(sample->kind, AT_TYPE_BOOL, !(sample->flags & AT_FLAG_NOT_TAKEN));
}

static struct at_value read_cycles(source_of source)
{
    return at_number_if(source->sample->has_cycles, AT_TYPE_COUNT, source->sample->cycles);
}

#define FIELD(name, detail, on, width)                                                             \
    {                                                                                              \
#name, read_##name, AT_DETAIL_##detail, AT_ON_##on, width                                  \
    }

static const struct at_field fields[] = {
    FIELD(time, NONE, SAMPLE, 16),
    FIELD(ticks, NONE, SAMPLE, 14),
    FIELD(cpu, NONE, THREAD, 3),
    FIELD(pid, NONE, THREAD, 7),
    FIELD(tid, NONE, THREAD, 7),
    FIELD(comm, NONE, THREAD, -15),
    FIELD(el, NONE, THREAD, 2),
    FIELD(event, NONE, BITS, -13),
    FIELD(ip, NONE, SAMPLE, 18),
    FIELD(dso, FUNCTION, SITE, -24),
    FIELD(address, FUNCTION, SITE, 10),
    FIELD(symbol, FUNCTION, SITE, -24),
    FIELD(offset, FUNCTION, SITE, 6),
    FIELD(file, LINE, SITE, -24),
    FIELD(line, LINE, SITE, 5),
    FIELD(inlined, INLINED, SITE, -24),
    FIELD(op, NONE, BITS, -6),
    FIELD(retired, NONE, BITS, -7),
    FIELD(target, NONE, SAMPLE, 18),
    FIELD(previous_target, NONE, SAMPLE, 18),
    FIELD(flags, NONE, BITS, -19),
    FIELD(kind, FUNCTION, BITS, -16),
    FIELD(events, NONE, BITS, -32),
    FIELD(latency, NONE, SAMPLE, 7),
    FIELD(issue_latency, NONE, SAMPLE, 5),
    FIELD(translation_latency, NONE, SAMPLE, 5),
    FIELD(data_address, NONE, SAMPLE, 18),
    FIELD(physical_address, NONE, SAMPLE, 14),
    FIELD(source, NONE, SAMPLE, -12),
    FIELD(branch_stack, NONE, SAMPLE, 0),
    FIELD(target_symbol, FUNCTION, SAMPLE, -24),
    FIELD(callchain, NONE, SAMPLE, 0),
    FIELD(callers, FUNCTION, SAMPLE, 0),
    FIELD(buffer, NONE, SAMPLE, -8),
    FIELD(trace_id, NONE, BITS, 8),
    FIELD(start, NONE, SAMPLE, 18),
    FIELD(end, NONE, SAMPLE, 18),
    FIELD(instructions, NONE, SAMPLE, 12),
    FIELD(taken, NONE, SAMPLE, -5),
    FIELD(cycles, NONE, SAMPLE, 6),
};

_Static_assert(AT_COUNT(fields) <= AT_ROW_FIELDS, "a row can hold every field");

static void apply(struct at_fields *list, const struct at_field *field, bool wanted)
{
    size_t at = 0;
    while (at < list->count && list->items[at] != field)
        at++;
    if (wanted && at == list->count)
        list->items[list->count++] = field;
    if (!wanted && at < list->count)
        memmove(&list->items[at], &list->items[at + 1], (--list->count - at) * sizeof(field));
}

static struct at_error *apply_list(struct at_fields *list, const char *words)
{
    do {
        bool wanted = *words != '-';
        words += *words == '-' || *words == '+';
        size_t length = strcspn(words, ","), index;
        AT_TRY(at_choose(AT_CHOICES("field", fields), words, length, &index));
        apply(list, &fields[index], wanted);
        words += length;
    } while (*words++);
    return NULL;
}

struct at_error *at_fields_parse(const char *list, const char *usual, struct at_fields *ret)
{
    ret->count = 0;
    if (!list || *list == '+' || *list == '-')
        AT_TRY(apply_list(ret, usual));
    return list ? apply_list(ret, list) : NULL;
}
