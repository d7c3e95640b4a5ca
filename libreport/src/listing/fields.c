#include "listing/fields.h"

#include "listing/code_fields.h"
#include "pkt/text.h"
#include "record/record.h"
#include "support/choice.h"
#include "support/digits.h"

/* A field's row is the sample, or for a field of the site the site. Its context is the session. */
static const struct at_sample *sample_of(const struct at_cell_ref *cell)
{
    return cell->row;
}

/* The argument is the offset of the flag that says whether the member is known. */
static struct at_value read_optional(const struct at_cell_ref *cell)
{
    bool known = ((const bool *)cell->row)[cell->column->argument];
    return at_number_if(known, cell->column->type, at_load64(cell->item));
}

static struct at_value read_event(const struct at_cell_ref *cell)
{
    return at_text(at_event_name(sample_of(cell)->event,
                                 ((const struct at_session *)cell->column->context)->source));
}

static struct at_value read_address(const struct at_cell_ref *cell)
{
    const struct at_site *site = cell->row;
    return at_number_if(site->dso, AT_TYPE_ADDRESS, site->address);
}

static struct at_value read_symbol(const struct at_cell_ref *cell)
{
    const struct at_symbol *function = ((const struct at_site *)cell->row)->function;
    return at_text(function ? function->name : NULL);
}

static struct at_value read_offset(const struct at_cell_ref *cell)
{
    const struct at_site *site = cell->row;
    return site->function ? at_address(site->address - site->function->address) : AT_UNKNOWN;
}

static struct at_value read_line(const struct at_cell_ref *cell)
{
    return at_nonzero(((const struct at_site *)cell->row)->line);
}

static struct at_value read_op(const struct at_cell_ref *cell)
{
    const struct at_record *record = sample_of(cell)->record;
    if (!at_rec_has(record, AT_REC_OPERATION))
        return at_text(sample_of(cell)->flags & AT_FLAG_BRANCH ? "branch" : NULL);
    if (at_rec_class(record) == AT_CLASS_MEMORY)
        return at_text(at_rec_operation(record) & AT_OP_STORE ? "store" : "load");
    return at_text(at_rec_class(record) == AT_CLASS_BRANCH ? "branch" : "other");
}

static struct at_value read_retired(const struct at_cell_ref *cell)
{
    const struct at_record *record = sample_of(cell)->record;
    if (at_session_gives(cell->column->context, AT_GIVES_PATH))
        return at_bool(true);
    return at_number_if(at_rec_has(record, AT_REC_EVENTS), AT_TYPE_BOOL,
                        at_rec_saw(record, AT_EV_RETIRED));
}

static struct at_value read_virtual_address(const struct at_cell_ref *cell)
{
    enum at_field_id field = cell->column->argument;
    const struct at_record *record = sample_of(cell)->record;
    return at_number_if(at_rec_has(record, field), AT_TYPE_ADDRESS, at_rec_address(record, field));
}

static struct at_value read_physical_address(const struct at_cell_ref *cell)
{
    const struct at_record *record = sample_of(cell)->record;
    return at_number_if(at_rec_has(record, AT_REC_PHYSICAL_ADDRESS), AT_TYPE_ADDRESS,
                        at_rec_physical_address(record));
}

static struct at_value read_flags(const struct at_cell_ref *cell)
{
    char *text = sample_of(cell)->flags ? at_buffer_reserve(cell->scratch, AT_FLAGS_TEXT) : NULL;
    return at_text(text ? at_flags_format(sample_of(cell)->flags, text) : NULL);
}

static struct at_value read_kind(const struct at_cell_ref *cell)
{
    return at_text(at_kind_name(sample_of(cell)->kind));
}

static struct at_value read_exception(const struct at_cell_ref *cell)
{
    char *text = at_buffer_reserve(cell->scratch, AT_EXCEPTION_TEXT);
    return at_text(text ? at_exception_name(sample_of(cell)->exception, text) : NULL);
}

/* An exception by its name or a branch by its kind, with perf's marks for the ends of the path. */
static struct at_value read_action(const struct at_cell_ref *cell)
{
    const struct at_sample *sample = cell->row;
    char text[AT_EXCEPTION_TEXT];
    const char *name = at_exception_name(sample->exception, text) ?: at_kind_name(sample->kind);
    at_buffer_text(cell->scratch, name ?: "");
    if (sample->flags & (AT_FLAG_TRACE_BEGIN | AT_FLAG_TRACE_END)) {
        at_buffer_text(cell->scratch, name ? ", " : "");
        at_buffer_text(cell->scratch, sample->flags & AT_FLAG_TRACE_END ? "tr end" : "tr strt");
    }
    return at_text(cell->scratch->size ? at_buffer_string(cell->scratch) : NULL);
}

static void append_rare_events(struct at_buffer *out, const struct at_sample *sample)
{
    const uint64_t ordinary =
        AT_EV_RETIRED | AT_EV_L1D_ACCESS | AT_EV_TLB_ACCESS | AT_EV_LLC_ACCESS;
    uint64_t events = sample->record->values[AT_REC_EVENTS] & ~ordinary;
    const struct at_cpu_model *model = sample->stream->model;
    char text[AT_PKT_TEXT_ROOM];
    at_pkt_format_events(events, model ? model->event_names : NULL, text, sizeof(text));
    at_buffer_text(out, text);
}

/* A branch's flags, or the events of any other operation but for those that nearly all have. */
static struct at_value read_outcome(const struct at_cell_ref *cell)
{
    const struct at_sample *sample = cell->row;
    struct at_buffer *out = cell->scratch;
    bool has_events = at_rec_has(sample->record, AT_REC_EVENTS);
    if (has_events && !at_rec_saw(sample->record, AT_EV_RETIRED))
        at_buffer_text(out, "wrong-path ");
    char flags[AT_FLAGS_TEXT];
    if (sample->flags & AT_FLAG_BRANCH)
        at_buffer_text(out, at_flags_format(sample->flags, flags));
    else if (has_events)
        append_rare_events(out, sample);
    if (out->size && out->data[out->size - 1] == ' ')
        out->size--;
    return at_text(out->size ? at_buffer_string(out) : NULL);
}

static struct at_value read_events(const struct at_cell_ref *cell)
{
    const struct at_record *record = sample_of(cell)->record;
    const struct at_cpu_model *model = sample_of(cell)->stream->model;
    char *text = at_rec_has(record, AT_REC_EVENTS)
                     ? at_buffer_reserve(cell->scratch, AT_PKT_TEXT_ROOM)
                     : NULL;
    if (!text)
        return AT_UNKNOWN;
    at_pkt_format_events(record->values[AT_REC_EVENTS], model ? model->event_names : NULL, text,
                         AT_PKT_TEXT_ROOM);
    return (struct at_value){AT_TYPE_WORDS, .text = text};
}

static struct at_value read_counter(const struct at_cell_ref *cell)
{
    enum at_field_id field = cell->column->argument;
    const struct at_record *record = sample_of(cell)->record;
    return at_count_if(at_rec_has(record, field), record->values[field]);
}

static struct at_value read_source(const struct at_cell_ref *cell)
{
    const struct at_record *record = sample_of(cell)->record;
    if (!at_rec_has(record, AT_REC_SOURCE))
        return AT_UNKNOWN;
    uint64_t code = record->values[AT_REC_SOURCE];
    const struct at_data_source *named = at_cpu_model_source(sample_of(cell)->stream->model, code);
    return named ? at_text(named->name) : at_address(code);
}

/* As perf's brstack: from, to, prediction, transaction, abort, cycles, type and speculation. */
static char *put_branch(char *out, const struct at_branch_entry *entry)
{
    const char *prediction = entry->predicted ? "/P" : "/-";
    out = at_put_hex(stpcpy(out, "0x"), entry->from);
    out = at_put_hex(stpcpy(out, "/0x"), entry->to);
    out = stpcpy(out, entry->flags & AT_FLAG_MISS ? "/M" : prediction);
    out = stpcpy(out, entry->flags & AT_FLAG_NOT_TAKEN ? "N" : "");
    out = stpcpy(out, entry->flags & AT_FLAG_IN_TRANSACTION ? "/X/-/" : "/-/-/");
    out = at_put_decimal(out, entry->cycles);
    return stpcpy(stpcpy(stpcpy(out, "/"), entry->type), "/- ");
}

static struct at_value read_branch_stack(const struct at_cell_ref *cell)
{
    const size_t entry_room = 96;
    const struct at_sample *sample = cell->row;
    char *text = at_buffer_reserve(cell->scratch, (sample->branch_stack_size + 1) * entry_room),
         *out = text;
    if (!text || !sample->branch_stack_size)
        return AT_UNKNOWN;
    for (size_t i = 0; i < sample->branch_stack_size; i++)
        out = put_branch(out, &sample->branch_stack[i]);
    out[-1] = '\0';
    return (struct at_value){AT_TYPE_WORDS, .text = text};
}

static struct at_value read_target_symbol(const struct at_cell_ref *cell)
{
    const struct at_site *site = sample_of(cell)->target_site;
    return at_text(site && site->function ? site->function->name : NULL);
}

/* The sample's own address, then each return address, as in perf. */
static struct at_value read_callchain(const struct at_cell_ref *cell)
{
    const struct at_sample *sample = cell->row;
    char *text = at_buffer_reserve(cell->scratch, (sample->caller_count + 2) * AT_DIGITS_ROOM),
         *out = text;
    if (!text || !at_session_gives(cell->column->context, AT_GIVES_PATH) || !sample->has_ip)
        return AT_UNKNOWN;
    out = at_put_hex(stpcpy(out, "0x"), sample->ip);
    for (size_t i = 0; i < sample->caller_count; i++)
        out = at_put_hex(stpcpy(out, " 0x"), sample->callers[i].resume);
    *out = '\0';
    return (struct at_value){AT_TYPE_WORDS, .text = text};
}

static struct at_value read_callers(const struct at_cell_ref *cell)
{
    const struct at_sample *sample = cell->row;
    for (size_t i = 0; i < sample->caller_count; i++) {
        const struct at_symbol *function = sample->callers[i].site->function;
        at_buffer_text(cell->scratch, i ? " < " : "");
        at_buffer_text(cell->scratch, function ? function->name : "?");
    }
    if (sample->has_more_callers)
        at_buffer_text(cell->scratch, sample->caller_count ? " < " AT_CUT_LABEL : AT_CUT_LABEL);
    return at_text(cell->scratch->size ? at_buffer_string(cell->scratch) : NULL);
}

static struct at_value read_callchain_cut(const struct at_cell_ref *cell)
{
    const struct at_sample *sample = cell->row;
    return sample->has_call_chain ? at_bool(sample->has_more_callers) : AT_UNKNOWN;
}

static struct at_value read_buffer(const struct at_cell_ref *cell)
{
    return at_text(sample_of(cell)->stream->name);
}

static struct at_value read_trace_id(const struct at_cell_ref *cell)
{
    return at_id(sample_of(cell)->unit ? sample_of(cell)->unit->trace_id : AT_NONE);
}

static struct at_value read_start(const struct at_cell_ref *cell)
{
    const struct at_range *range = &sample_of(cell)->range;
    return at_number_if(range->times, AT_TYPE_ADDRESS, range->start);
}

static struct at_value read_end(const struct at_cell_ref *cell)
{
    const struct at_range *range = &sample_of(cell)->range;
    return at_number_if(range->times, AT_TYPE_ADDRESS, range->start + range->size);
}

static struct at_value read_instructions(const struct at_cell_ref *cell)
{
    const struct at_range *range = &sample_of(cell)->range;
    return at_number_if(range->times, AT_TYPE_COUNT, range->instructions);
}

static struct at_value read_taken(const struct at_cell_ref *cell)
{
    const struct at_sample *sample = cell->row;
    if (sample->range.times)
        return at_bool(sample->range.taken);
    return at_number_if(sample->kind, AT_TYPE_BOOL, !(sample->flags & AT_FLAG_NOT_TAKEN));
}

#define SAMPLE(type, member) AT_MEMBER(type, struct at_sample, member)
#define SITE(member) AT_MEMBER(TEXT, struct at_site, member)
#define OPTIONAL(type, member)                                                                     \
    .get = read_optional, SAMPLE(type, member), .argument = offsetof(struct at_sample, has_##member)
#define COUNTER(field) .get = read_counter, .argument = AT_REC_##field
#define ADDRESS(field) .get = read_virtual_address, .argument = AT_REC_##field
#define FIELD(name, value, detail, on, size)                                                       \
    {                                                                                              \
        {name, value}, AT_DETAIL_##detail, AT_ON_##on, .width = size                               \
    }

static const struct at_field fields[] = {
    FIELD("time", SAMPLE(TIME, time), NONE, SAMPLE, 16),
    FIELD("ticks", OPTIONAL(COUNT, ticks), NONE, SAMPLE, 14),
    FIELD("cpu", SAMPLE(COUNT, who.cpu), NONE, THREAD, 3),
    FIELD("pid", SAMPLE(COUNT, who.pid), NONE, THREAD, 7),
    FIELD("tid", SAMPLE(COUNT, who.tid), NONE, THREAD, 7),
    FIELD("comm", SAMPLE(TEXT, who.comm), NONE, THREAD, -15),
    FIELD("el", SAMPLE(COUNT, who.el), NONE, THREAD, 2),
    FIELD("event", .get = read_event, NONE, BITS, -13),
    FIELD("ip", OPTIONAL(ADDRESS, ip), NONE, SAMPLE, 18),
    FIELD("dso", SITE(dso), FUNCTION, SITE, -24),
    FIELD("address", .get = read_address, FUNCTION, SITE, 10),
    FIELD("symbol", .get = read_symbol, FUNCTION, SITE, -24),
    FIELD("offset", .get = read_offset, FUNCTION, SITE, 6),
    FIELD("file", SITE(file), LINE, SITE, -24),
    FIELD("line", .get = read_line, LINE, SITE, 5),
    FIELD("inlined", SITE(inlined), INLINED, SITE, -24),
    FIELD("op", .get = read_op, NONE, BITS, -6),
    FIELD("retired", .get = read_retired, NONE, BITS, -7),
    FIELD("target", OPTIONAL(ADDRESS, target), NONE, SAMPLE, 18),
    FIELD("previous_target", ADDRESS(PREVIOUS_TARGET), NONE, SAMPLE, 18),
    FIELD("flags", .get = read_flags, NONE, BITS, -19),
    FIELD("kind", .get = read_kind, FUNCTION, BITS, -16),
    FIELD("exception", .get = read_exception, NONE, BITS, -10),
    FIELD("events", .get = read_events, NONE, BITS, -32),
    FIELD("latency", COUNTER(LATENCY), NONE, SAMPLE, 7),
    FIELD("issue_latency", COUNTER(ISSUE_LATENCY), NONE, SAMPLE, 5),
    FIELD("translation_latency", COUNTER(TRANSLATION_LATENCY), NONE, SAMPLE, 5),
    FIELD("data_address", ADDRESS(DATA_ADDRESS), NONE, SAMPLE, 18),
    FIELD("physical_address", .get = read_physical_address, NONE, SAMPLE, 14),
    FIELD("source", .get = read_source, NONE, SAMPLE, -12),
    FIELD("branch_stack", .get = read_branch_stack, NONE, SAMPLE, 0),
    FIELD("target_symbol", .get = read_target_symbol, FUNCTION, SAMPLE, -24),
    FIELD("callchain", .get = read_callchain, NONE, SAMPLE, 0),
    FIELD("callchain_cut", .get = read_callchain_cut, NONE, SAMPLE, 0),
    FIELD("callers", .get = read_callers, FUNCTION, SAMPLE, 0),
    FIELD("buffer", .get = read_buffer, NONE, SAMPLE, -8),
    FIELD("trace_id", .get = read_trace_id, NONE, BITS, 8),
    FIELD("start", .get = read_start, NONE, SAMPLE, 18),
    FIELD("end", .get = read_end, NONE, SAMPLE, 18),
    FIELD("instructions", .get = read_instructions, NONE, SAMPLE, 12),
    FIELD("taken", .get = read_taken, NONE, SAMPLE, -5),
    FIELD("cycles", OPTIONAL(COUNT, cycles), NONE, SAMPLE, 6),
    FIELD("action", .get = read_action, NONE, BITS, -13),
    FIELD("outcome", .get = read_outcome, NONE, BITS, -19),
    FIELD("location", .get = at_read_location, FUNCTION, PLACES, -28),
    FIELD("target_location", .get = at_read_target_location, FUNCTION, PLACES, -22),
    FIELD("source_line", .get = at_read_source_line, LINE, SITE, -20),
    {{"instruction", .get = at_read_instruction},
     AT_DETAIL_FUNCTION,
     AT_ON_SAMPLE,
     -40,
     .reads_code = true},
    {{"source_text", .get = at_read_source_text}, AT_DETAIL_LINE, AT_ON_SITE, .reads_code = true},
    {{"inline_stack", .get = at_read_inline_stack, .members = at_frame_columns,
      .stride = sizeof(struct at_frame), .flatten = at_flatten_inline_stack},
     AT_DETAIL_FUNCTION,
     .dependence = AT_ON_SITE},
};

_Static_assert(AT_COUNT(fields) <= AT_MOST_COLUMNS, "a row can hold every field");

const struct at_field *at_fields_find(const struct at_fields *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i].column.name, name) == 0)
            return &list->items[i];
    }
    return NULL;
}

void at_fields_remove(struct at_fields *list, const struct at_field *field)
{
    size_t index = (size_t)(field - list->items);
    list->count--;
    memmove(&list->items[index], field + 1, (list->count - index) * sizeof(*field));
}

static void apply(struct at_fields *list, const struct at_field *field, bool wanted, bool is_named)
{
    const struct at_field *found = at_fields_find(list, field->column.name);
    if (!wanted) {
        if (found)
            at_fields_remove(list, found);
        return;
    }
    size_t index = found ? (size_t)(found - list->items) : list->count++;
    list->items[index] = *field;
    list->items[index].is_named = is_named;
}

static struct at_error *apply_list(struct at_fields *list, const char *words, bool are_named)
{
    do {
        bool wanted = *words != '-';
        words += *words == '-' || *words == '+';
        size_t length = strcspn(words, ","), index;
        AT_TRY(at_choose(AT_CHOICES("field", fields), words, length, &index));
        apply(list, &fields[index], wanted, are_named);
        words += length;
    } while (*words++);
    return NULL;
}

struct at_error *at_fields_parse(const char *list, const char *usual, struct at_fields *ret)
{
    ret->count = 0;
    if (at_fields_start_as_usual(list))
        AT_TRY(apply_list(ret, usual, false));
    return list ? apply_list(ret, list, true) : NULL;
}
