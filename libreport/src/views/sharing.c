/* The sharing view: cache lines that several CPUs access, and at least one writes. */
#include <inttypes.h>

#include "report/numbers.h"
#include "views/cache_lines.h"

enum {
    MOST_LINES = 10000,
    LISTED_SIDES = 8, /* of a line, for people */
};

static bool merge(void *sum, const void *part)
{
    at_traffic_add(&((struct at_line_counters *)sum)->traffic,
                   &((const struct at_line_counters *)part)->traffic);
    return true;
}

static uint64_t count_accesses(const struct at_traffic *traffic)
{
    return traffic->loads + traffic->stores;
}

static uint64_t count_samples(const void *counters)
{
    return count_accesses(&((const struct at_line_counters *)counters)->traffic);
}

static int rank(const void *left, const void *right)
{
    const struct at_line_counters *a = left, *b = right;
    int order = at_traffic_compare(&a->traffic, &b->traffic);
    order = order ?: AT_COMPARE(a->capture_number, b->capture_number);
    order = order ?: AT_COMPARE(a->id.address, b->id.address);
    return order ?: AT_COMPARE(a->id.space, b->id.space);
}

static void destroy(void *own)
{
    at_rollup_deinit(&((struct at_sharing *)own)->lines);
    free(own);
}

/* The code that a page shows has the traffic of the sides that the page lists. */
static struct at_error *count_listed_sides(struct at_stats *stats)
{
    at_map_deinit(&stats->cells);
    stats->cell_keys = AT_BY_INSTRUCTION;
    at_vector_for_each (row, &((const struct at_sharing *)stats->own)->lines.rows) {
        const struct at_line_counters *line = &((const struct at_shared_line *)*row)->counters;
        for (size_t i = 0; i < AT_MIN(line->sides.count, LISTED_SIDES); i++) {
            const struct at_line_access *access = &line->sides.items[i].access;
            struct at_key key = access->key.origin;
            at_key_project(&key, stats->cell_keys);
            struct at_stats_row *cell = at_map_get(&stats->cells, &key);
            AT_TRY_ALLOC(cell);
            merge(&cell->counters, &(struct at_line_counters){.traffic = access->traffic});
        }
    }
    return NULL;
}

static struct at_error *collect(struct at_stats *stats, struct at_session *session,
                                struct at_pass_account *ret)
{
    if (!stats->own) {
        struct at_sharing *sharing = stats->own = calloc(1, sizeof(*sharing));
        AT_TRY_ALLOC(sharing);
        struct at_row_type type = {sizeof(struct at_key), &AT_UNKNOWN_KEY,
                                   &stats->request.view->counters, at_shared_line_destroy};
        struct at_selection selection = stats->request.selection;
        selection.top = AT_MIN(selection.top ?: MOST_LINES, MOST_LINES);
        AT_TRY(at_rollup_init(&sharing->lines, type, NULL, selection));
    }
    AT_TRY(at_sharing_search(stats, session, ret));
    return stats->request.with_charts ? count_listed_sides(stats) : NULL;
}

static struct at_value get_latency(const struct at_cell_ref *cell)
{
    const struct at_traffic *traffic = cell->item;
    return at_count_if(traffic->timed, traffic->latency);
}

static struct at_value get_weighted_latency(const struct at_cell_ref *cell)
{
    const struct at_traffic *traffic = cell->item;
    return traffic->timed ? at_real(traffic->weighted_latency) : AT_UNKNOWN;
}

static struct at_value get_samples(const struct at_cell_ref *cell)
{
    return at_count(count_accesses(cell->item));
}

static struct at_value get_nonzero(const struct at_cell_ref *cell)
{
    return at_nonzero(at_load64(cell->item));
}

static struct at_value get_physical_address(const struct at_cell_ref *cell)
{
    const struct at_line_id *id = cell->item;
    return at_number_if(id->space == AT_SPACE_PHYSICAL, AT_TYPE_ADDRESS, id->address);
}

static struct at_value get_access(const struct at_cell_ref *cell)
{
    return at_text(((const struct at_line_access *)cell->row)->writes ? "write" : "read");
}

/* "0,2" */
static void append_cpus(struct at_buffer *out, const struct at_line_side *side)
{
    at_vector_for_each (cpu, &side->cpus)
        at_buffer_printf(out, "%s%" PRId32, cpu == side->cpus.items ? "" : ",", *cpu);
}

static struct at_value get_cpus(const struct at_cell_ref *cell)
{
    append_cpus(cell->scratch, cell->row);
    return at_text(at_buffer_string(cell->scratch));
}

static const struct at_line_counters *line_of(const struct at_cell_ref *cell)
{
    return &((const struct at_shared_line *)cell->row)->counters;
}

static const char *spell_verdict(const struct at_line_counters *line)
{
    if (strcmp(line->verdict, "mixed") == 0)
        return "True and false sharing";
    return strcmp(line->verdict, "true") == 0 ? "True sharing" : "False sharing";
}

/* A wider access could only turn false sharing into true. */
static bool is_doubtful(const struct at_line_counters *line)
{
    return !line->widths_known && strcmp(line->verdict, "true") != 0;
}

static struct at_value get_spelled_verdict(const struct at_cell_ref *cell)
{
    const struct at_line_counters *line = line_of(cell);
    if (!line->verdict)
        return AT_UNKNOWN;
    at_buffer_text(cell->scratch, spell_verdict(line));
    at_buffer_text(cell->scratch,
                   is_doubtful(line) ? " (may be true sharing: an access size is unknown)" : "");
    return at_text(at_buffer_string(cell->scratch));
}

static struct at_value get_widths_known(const struct at_cell_ref *cell)
{
    return at_number_if(line_of(cell)->verdict, AT_TYPE_BOOL, line_of(cell)->widths_known);
}

/* Where the costliest side has the line. */
static struct at_value get_data_address(const struct at_cell_ref *cell)
{
    const struct at_line_side *first = line_of(cell)->sides.items;
    uint64_t address = first ? first->access.key.virtual_line : AT_NO_ADDRESS;
    return at_number_if(address != AT_NO_ADDRESS, AT_TYPE_ADDRESS, address);
}

/* "physical 0x4a00", or "0x4a00 in process 7 of a.data". No two lines have the same. */
static void append_name(struct at_buffer *out, const struct at_stats *stats,
                        const struct at_line_counters *line)
{
    at_buffer_printf(out, "%s0x%" PRIx64, line->id.space == AT_SPACE_PHYSICAL ? "physical " : "",
                     line->id.address);
    if (line->id.space >= 0)
        at_buffer_printf(out, " in process %" PRId64, line->id.space);
    if (stats->captures.count > 1)
        at_buffer_printf(out, " of %s", line->capture);
}

static struct at_value get_name(const struct at_cell_ref *cell)
{
    append_name(cell->scratch, cell->column->context, line_of(cell));
    return at_text(at_buffer_string(cell->scratch));
}

/* A row of a page's table of the sides of all lines. */
struct listed_side {
    struct at_line_side side;
    const struct at_line_counters *line;
};

static struct at_value get_name_of_side(const struct at_cell_ref *cell)
{
    append_name(cell->scratch, cell->column->context,
                ((const struct listed_side *)cell->row)->line);
    return at_text(at_buffer_string(cell->scratch));
}

static struct at_value get_sides_left_out(const struct at_cell_ref *cell)
{
    const struct at_line_counters *line = line_of(cell);
    return at_count_if(line->verdict, line->side_count - line->sides.count);
}

static struct at_value flatten_offsets(const struct at_cell_ref *cell)
{
    struct at_buffer *out = cell->scratch;
    at_vector_for_each (offset, &line_of(cell)->offsets)
        at_buffer_printf(out, "%s%" PRId32, out->size ? " " : "", *offset);
    return at_text(at_buffer_string(out));
}

/* "write +8 by 1201 on 0,2 in count_up at 0x1a2c (hits of struct stats); ..." */
static struct at_value flatten_sides(const struct at_cell_ref *cell)
{
    struct at_buffer *out = cell->scratch;
    at_vector_for_each (side, &line_of(cell)->sides) {
        const struct at_key *origin = &side->access.key.origin;
        at_buffer_printf(out, "%s%s +%" PRIu64, out->size ? "; " : "",
                         side->access.writes ? "write" : "read", side->access.key.offset);
        if (origin->tid != AT_NONE)
            at_buffer_printf(out, " by %" PRId32, origin->tid);
        at_buffer_text(out, " on ");
        append_cpus(out, side);
        if (origin->symbol ?: origin->dso)
            at_buffer_printf(out, " in %s", origin->symbol ?: origin->dso);
        at_buffer_printf(out, " at 0x%" PRIx64, origin->address);
        if (origin->field)
            at_buffer_printf(out, " (%s of %s)", origin->field, origin->type);
    }
    return at_text(at_buffer_string(out));
}

#define ACCESS(type, member) AT_MEMBER(type, struct at_line_access, member)
#define COUNTER(member) .offset = offsetof(struct at_line_counters, member)
#define LINE(member) .offset = offsetof(struct at_shared_line, counters.member)

#define ACCESSES_COLUMN(name, type, audiences, count, weight)                                      \
    {                                                                                              \
        name, name, AT_LOOK_COUNT, AT_MEMBER(COUNT, type, traffic.count),                          \
            AT_SORT_BY_WEIGHT(struct at_traffic, count, weight), .sorts = true,                    \
                                                                 .only = (audiences), .rank = 2    \
    }

#define LATENCY_COLUMN(type)                                                                       \
    {                                                                                              \
        "latency_total", "cycles", AT_LOOK_WEIGHT, get_latency,                                    \
            .offset = offsetof(type, traffic), .sorts = true, .sort_by = get_weighted_latency,     \
            .long_title = "total latency", .rank = 1                                               \
    }

#define TRAFFIC_COLUMNS(type, audiences)                                                           \
    ACCESSES_COLUMN("loads", type, audiences, loads, load_weight),                                 \
        ACCESSES_COLUMN("stores", type, audiences, stores, store_weight), LATENCY_COLUMN(type)

static const struct at_column ids[] = {{"", .type = AT_TYPE_COUNT, .size = sizeof(int32_t)}, {0}};

static const struct at_column columns[] = {
    TRAFFIC_COLUMNS(struct at_line_counters, 0),
    {"threads", "threads", AT_LOOK_COUNT, get_nonzero, COUNTER(threads), .sorts = true, .rank = 3},
    {"cpus", "CPUs", AT_LOOK_COUNT, get_nonzero, COUNTER(cpus), .sorts = true, .rank = 3},
    {0},
};

static const struct at_column side_head[] = {
    {"data_address", "data address", AT_LOOK_HEX, ACCESS(ADDRESS, key.virtual_line),
     .only = AT_FOR_PAGES},
    {"physical_address", "physical address", AT_LOOK_HEX, get_physical_address,
     .offset = offsetof(struct at_line_access, key.line), .only = AT_FOR_PAGES},
    {"offset", "offset", AT_LOOK_ID, ACCESS(COUNT, key.offset)},
    {"width", "bytes", AT_LOOK_ID, get_nonzero,
     .offset = offsetof(struct at_line_access, key.width)},
    {"writes", ACCESS(BOOL, writes)},
    {"access", "access", AT_LOOK_WORD, get_access, .only = AT_FOR_PEOPLE},
    {"samples", "samples", AT_LOOK_COUNT, get_samples,
     .offset = offsetof(struct at_line_access, traffic), .only = AT_FOR_TEXT},
    {"data", "data", AT_LOOK_NAME, ACCESS(TEXT, key.origin.data), .rank = 3},
    {"type", "type", AT_LOOK_FUNCTION, ACCESS(TEXT, key.origin.type), .rank = 2, .optional = true},
    {"field", "field", AT_LOOK_NAME, ACCESS(TEXT, key.origin.field), .rank = 2, .optional = true},
    {"cpus", "cpus", AT_LOOK_NAME, get_cpus, .only = AT_FOR_PEOPLE, .long_title = "CPUs",
     .rank = 3},
    {0},
};

static const struct at_column side_tail[] = {
    TRAFFIC_COLUMNS(struct at_line_access, AT_FOR_SCRIPTS | AT_FOR_PAGES),
    {"cpus", .get = at_get_vector, .offset = offsetof(struct at_line_side, cpus), .members = ids,
     .stride = sizeof(int32_t)},
    {0},
};

static const struct at_column line_head[] = {
    {"verdict", .type = AT_TYPE_TEXT, LINE(verdict)},
    {"sharing", "sharing", AT_LOOK_WORD, get_spelled_verdict, .only = AT_FOR_PEOPLE},
    {"data", "data", AT_LOOK_NAME, AT_MEMBER(TEXT, struct at_key, data)},
    {"data_kind", AT_MEMBER(TEXT, struct at_key, data_kind)},
    {"data_dso", AT_MEMBER(TEXT, struct at_key, data_dso)},
    {"data_address", "data address", AT_LOOK_HEX, .get = get_data_address},
    {"physical_address", "physical address", AT_LOOK_HEX, get_physical_address, LINE(id)},
    {"pid", AT_MEMBER(COUNT, struct at_key, pid)},
    {0},
};

static void add_side_columns(struct at_columns *list)
{
    at_columns_bind(list, side_head, (struct at_binding){0});
    at_columns_add(list, (struct at_column){"pid", ACCESS(COUNT, key.origin.pid)});
    at_keys_add_columns(list, at_keys_of(AT_DIM(TID)), 0);
    at_columns_add(list, (struct at_column){"comm", ACCESS(TEXT, key.origin.comm)});
    at_keys_add_columns(list, at_keys_of(AT_BY_INSTRUCTION), 0);
    at_columns_bind(list, side_tail, (struct at_binding){0});
}

static void write_lines(const struct at_stats *stats, struct at_writer *writer,
                        const struct at_column *side_columns)
{
    const struct at_rollup *lines = &((const struct at_sharing *)stats->own)->lines;
    const struct at_column tail[] = {
        {"sides_left_out", .get = get_sides_left_out},
        {"capture", "capture", AT_LOOK_FILE_NAME, .type = AT_TYPE_TEXT, LINE(capture), .rank = 4},
        AT_DATUM("biased", at_bool(stats->totals->biased)),
        at_rollup_folded_column(lines),
        {"offsets", .get = at_get_vector, LINE(offsets), .members = ids, .stride = sizeof(int32_t),
         .flatten = flatten_offsets},
        {"sides", .get = at_get_vector, LINE(sides), .members = side_columns,
         .stride = sizeof(struct at_line_side), .flatten = flatten_sides},
        {"widths_known", .get = get_widths_known},
        {"cache_line", .get = get_name, .context = stats, .only = AT_FOR_PAGES},
        {"side_count", AT_MEMBER(COUNT, struct at_shared_line, counters.side_count),
         .only = AT_FOR_PAGES},
        {0},
    };
    struct at_columns list = {0};
    at_columns_bind(&list, line_head, (struct at_binding){0});
    at_columns_bind(&list, columns,
                    (struct at_binding){.offset = offsetof(struct at_shared_line, counters)});
    at_columns_bind(&list, tail, (struct at_binding){0});
    at_write(writer, &(struct at_section){AT_SHAPE_TABLE, "rows", "Shared cache lines",
                                          AT_FOR_SCRIPTS | AT_FOR_PAGES, list.items,
                                          AT_ROLLUP_ROWS(lines)});
}

/* "False sharing at 0x4a00 in process 7: 2 CPUs, 40.0% of all latency" */
static void append_title(struct at_buffer *out, const struct at_stats *stats,
                         const struct at_line_counters *line)
{
    const struct at_sharing *sharing = stats->own;
    at_buffer_printf(out, "%s at ", spell_verdict(line));
    append_name(out, stats, line);
    at_buffer_printf(out, ": %" PRIu64 " CPUs", line->cpus);
    double share =
        at_sampling_share(stats->totals, line->traffic.weighted_latency, sharing->weighted_latency);
    if (share > 0)
        at_buffer_printf(out, ", %s of all latency", at_format_percent(share).text);
    if (is_doubtful(line))
        at_buffer_text(out, "; it may be true sharing, because the size of an access is unknown");
}

/* A page has one table of the sides of all lines. */
static struct at_error *write_all_sides(struct at_stats *stats, struct at_writer *writer,
                                        struct at_columns sides)
{
    AT_AUTO(at_vector_deinit) AT_VECTOR(struct listed_side) listed = {0};
    uint64_t unlisted = 0;
    at_vector_for_each (row, &((const struct at_sharing *)stats->own)->lines.rows) {
        const struct at_line_counters *line = &((const struct at_shared_line *)*row)->counters;
        size_t count = AT_MIN(line->sides.count, LISTED_SIDES);
        unlisted += line->side_count - count;
        for (const struct at_line_side *side = line->sides.items; count--; side++)
            AT_TRY_ALLOC(at_vector_push(&listed, (struct listed_side){*side, line}));
    }
    at_columns_add(&sides, (struct at_column){"cache_line", .get = get_name_of_side,
                                              .context = stats, .only = AT_FOR_PAGES});
    at_write(writer, &(struct at_section){.title = "Who accesses them",
                                          .columns = sides.items,
                                          AT_ROWS(&listed),
                                          .folded = unlisted});
    return NULL;
}

/* Text has a table of sides under a heading for each line. */
static struct at_error *write_tables(struct at_stats *stats, struct at_writer *writer)
{
    const struct at_rollup *lines = &((const struct at_sharing *)stats->own)->lines;
    struct at_columns sides = {0};
    add_side_columns(&sides);
    write_lines(stats, writer, sides.items);
    if (at_output_serves(writer->output, AT_FOR_PAGES))
        return write_all_sides(stats, writer, sides);
    at_vector_for_each (row, &lines->rows) {
        const struct at_line_counters *line = &((const struct at_shared_line *)*row)->counters;
        AT_AUTO(at_buffer_deinit) struct at_buffer title = {0};
        append_title(&title, stats, line);
        struct at_section table = {.title = at_buffer_string(&title),
                                   .only = AT_FOR_TEXT,
                                   .columns = sides.items,
                                   AT_ROWS(&line->sides)};
        table.count = AT_MIN(table.count, LISTED_SIDES);
        uint64_t more = line->side_count - table.count;
        struct at_short_text footer = at_format_short("(%s more)", at_format_count(more).text);
        table.footer = more ? footer.text : NULL;
        AT_TRY(at_buffer_check(&title));
        at_write(writer, &table);
    }
    if (lines->folded && at_output_serves(writer->output, AT_FOR_TEXT))
        at_write_prose(writer, AT_ROLE_NOTE, "(%s more line%s)",
                       at_format_count(lines->folded).text, at_plural(lines->folded));
    return NULL;
}

static struct at_error *summarise(struct at_stats *stats, struct at_writer *writer)
{
    struct at_sharing *sharing = stats->own;
    AT_TRY(at_rollup_finish(&sharing->lines));
    uint64_t lines = sharing->lines.rows.count + sharing->lines.folded;
    uint64_t accesses = sharing->accesses;
    writer->tone = sharing->unplaced ? AT_TONE_UNSURE : AT_TONE_PLAIN;
    if (!accesses && stats->filtered)
        at_write_prose(writer, AT_ROLE_VERDICT, "No load or store passes the filters");
    else if (accesses == sharing->unplaced)
        at_write_prose(
            writer, AT_ROLE_VERDICT,
            accesses
                ? "Sharing cannot be detected: the samples lack a CPU, a process or a data address"
                : "No loads or stores recorded");
    else if (!lines)
        at_write_prose(writer, AT_ROLE_VERDICT, "No shared cache lines in %s loads and stores",
                       at_format_count(accesses - sharing->unplaced).text);
    else
        at_write_prose(
            writer, AT_ROLE_VERDICT, "%s shared cache line%s, with %s of %s loads and stores",
            at_format_count(lines).text, at_plural(lines),
            at_format_count(count_samples(stats->totals)).text, at_format_count(accesses).text);
    at_stats_write_weighting(stats, writer);
    if (stats->totals->biased)
        at_write_prose(writer, AT_ROLE_CAVEAT,
                       "A recording filter biased the samples, so the latencies are biased too");
    at_write_row(writer, AT_SHAPE_RECORD, NULL, AT_COLUMNS(AT_DATUM("view", at_text("sharing"))),
                 NULL);
    at_write_row(writer, AT_SHAPE_RECORD, "totals",
                 AT_COLUMNS(AT_DATUM("lines", at_count(lines)),
                            TRAFFIC_COLUMNS(struct at_line_counters, 0),
                            AT_DATUM("accesses", at_count(accesses)),
                            AT_DATUM("unplaced_accesses", at_count(sharing->unplaced)),
                            AT_DATUM("biased", at_bool(stats->totals->biased))),
                 stats->totals);
    return NULL;
}

const struct at_view at_sharing_view = {
    .name = "sharing",
    .concern = AT_CONCERN_MEMORY,
    .counters = {sizeof(struct at_line_counters), merge, NULL, count_samples, rank},
    .columns = columns,
    .collect = collect,
    .summarise = summarise,
    .write_tables = write_tables,
    .destroy = destroy,
};
