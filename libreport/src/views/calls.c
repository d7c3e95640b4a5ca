/* The view of calls: how often each function was called, what it cost, and its longest call. */
#include <inttypes.h>

#include "report/numbers.h"
#include "report/stats.h"
#include "stats/flame.h"
#include "write/digits.h"

struct counters {
    struct at_sampling sampling;
    uint64_t calls;
    struct at_cost self, inclusive;
    struct at_longest_call longest;
    uint64_t row; /* a hash of its key; 0 for a sum of rows, in which callees would count twice */
};

/* What holds for all rows. */
struct own {
    struct at_call_totals totals;
    bool in_ticks;
    struct at_flame flame;
};

static bool merge(void *sum_counters, const void *part_counters)
{
    struct counters *sum = sum_counters;
    const struct counters *part = part_counters;
    sum->row = !sum->sampling.used || sum->row == part->row ? part->row : 0;
    at_sampling_add(&sum->sampling, &part->sampling);
    sum->calls += part->calls;
    at_cost_add(&sum->self, part->self);
    at_cost_add(&sum->inclusive, part->inclusive);
    if (at_call_is_longer(&part->longest, &sum->longest))
        sum->longest = part->longest;
    return true;
}

static uint64_t count_calls(const void *counters)
{
    return ((const struct counters *)counters)->calls;
}

static int rank(const void *left, const void *right)
{
    const struct counters *a = left, *b = right;
    return AT_COMPARE(b->inclusive.time, a->inclusive.time)
               ?: AT_COMPARE(b->inclusive.instructions, a->inclusive.instructions);
}

/* The columns. The argument of each says which quantity it shows. */

enum quantity {
    INSTRUCTIONS,
    TIME,
    TICKS,
    CYCLES,
};

static const struct own *own_of(const struct at_cell_ref *cell)
{
    return ((const struct at_stats *)cell->column->context)->own;
}

/* `measures` says what is known of the cost. */
static struct at_value value_of(const struct at_cell_ref *cell, const struct at_cost *cost,
                                unsigned measures)
{
    enum quantity quantity = cell->column->argument;
    if (quantity == INSTRUCTIONS)
        return at_count_if(measures & AT_HAS_INSTRUCTIONS, cost->instructions);
    if (quantity == CYCLES)
        return at_count_if(measures & AT_HAS_CYCLES, cost->cycles);
    bool is_in_unit = own_of(cell)->in_ticks == (quantity == TICKS);
    return at_count_if(measures & AT_HAS_TIME && is_in_unit, cost->time);
}

static unsigned measures_of_sum(const struct own *own, const struct at_cost *cost)
{
    bool is_timed = own->totals.has_time && (cost->time || cost->untimed < cost->instructions);
    return AT_HAS_INSTRUCTIONS | (is_timed ? AT_HAS_TIME : 0U) |
           (own->totals.has_cycles ? AT_HAS_CYCLES : 0U);
}

static struct at_value get_self(const struct at_cell_ref *cell)
{
    const struct counters *counters = cell->item;
    unsigned measures = measures_of_sum(own_of(cell), &counters->self);
    /* An exception whose handler was traced has no cost of its own, and that is known. */
    if (!counters->self.instructions)
        measures = measures_of_sum(own_of(cell), &counters->inclusive);
    return value_of(cell, &counters->self, measures);
}

static struct at_value get_inclusive(const struct at_cell_ref *cell)
{
    const struct counters *counters = cell->item;
    unsigned measures = counters->row ? measures_of_sum(own_of(cell), &counters->inclusive) : 0;
    return value_of(cell, &counters->inclusive, measures);
}

static struct at_value get_longest(const struct at_cell_ref *cell)
{
    const struct counters *counters = cell->item;
    return value_of(cell, &counters->longest.cost, counters->row ? counters->longest.measures : 0);
}

static bool has_longest_start(const struct at_cell_ref *cell)
{
    const struct counters *counters = cell->item;
    return counters->row && counters->longest.measures && counters->longest.start;
}

static struct at_value moment_of(const struct at_cell_ref *cell, uint64_t moment)
{
    bool in_ticks = cell->column->argument == TICKS;
    return at_number_if(has_longest_start(cell) && own_of(cell)->in_ticks == in_ticks,
                        in_ticks ? AT_TYPE_COUNT : AT_TYPE_TIME, moment);
}

static struct at_value get_longest_start(const struct at_cell_ref *cell)
{
    return moment_of(cell, ((const struct counters *)cell->item)->longest.start);
}

/* It lies just past the last timestamp, which the call's last rows may have. */
static struct at_value get_longest_end(const struct at_cell_ref *cell)
{
    return moment_of(cell, ((const struct counters *)cell->item)->longest.end + 1);
}

/* With all its digits, as --time takes it. */
static struct at_value get_longest_start_text(const struct at_cell_ref *cell)
{
    uint64_t start = ((const struct counters *)cell->item)->longest.start;
    if (!has_longest_start(cell))
        return AT_UNKNOWN;
    if (own_of(cell)->in_ticks) {
        at_buffer_printf(cell->scratch, "%" PRIu64 "t", start);
        return at_text(at_buffer_string(cell->scratch));
    }
    char *text = at_buffer_reserve(cell->scratch, AT_NUMBER_ROOM + 1);
    if (!text)
        return AT_UNKNOWN;
    *at_put_seconds(text, start) = '\0';
    return at_text(text);
}

#define COST(part, name, title_, look_, quantity, ...)                                             \
    {                                                                                              \
#part "_" name, title_, AT_LOOK_##look_, .get = get_##part, .argument = (quantity),        \
                                                 .sorts = true, .optional = true, __VA_ARGS__      \
    }

static const struct at_column columns[] = {
    {"calls", "calls", AT_LOOK_COUNT, AT_MEMBER(COUNT, struct counters, calls), .sorts = true},
    COST(self, "instructions", "self insns", COUNT, INSTRUCTIONS, .long_title = "self instructions",
         .spare = 4),
    COST(inclusive, "instructions", "total insns", WEIGHT, INSTRUCTIONS,
         .long_title = "with callees", .spare = 1),
    COST(self, "time", "self time", DURATION, TIME, .spare = 2),
    COST(inclusive, "time", "total time", DURATION, TIME, .long_title = "time with callees"),
    COST(self, "ticks", "self ticks", COUNT, TICKS, .spare = 2),
    COST(inclusive, "ticks", "total ticks", COUNT, TICKS, .long_title = "ticks with callees"),
    COST(self, "cycles", "self cycles", COUNT, CYCLES, .spare = 6),
    COST(inclusive, "cycles", "total cycles", COUNT, CYCLES, .long_title = "cycles with callees",
         .spare = 3),
    COST(longest, "instructions", "longest", COUNT, INSTRUCTIONS, .long_title = "longest call",
         .spare = 5),
    COST(longest, "time", "took", DURATION, TIME),
    COST(longest, "ticks", "took", COUNT, TICKS),
    COST(longest, "cycles", NULL, COUNT, CYCLES),
    {"longest_start", .get = get_longest_start, .argument = TIME},
    {"longest_end", .get = get_longest_end, .argument = TIME},
    {"longest_start_ticks", .get = get_longest_start, .argument = TICKS},
    {"longest_end_ticks", .get = get_longest_end, .argument = TICKS},
    {"longest_from", "from", .get = get_longest_start_text, .only = AT_FOR_PEOPLE,
     .optional = true},
    {0},
};

/* From the tree of stacks to rows. */

struct row {
    struct at_key key;
    struct counters counters;
    size_t open; /* its frames on the stack in hand */
};

/* What a walk needs of a node, at its id. The entry at 0 stands above the outermost frames. */
struct link {
    uint32_t first_callee, next;
    size_t row; /* its index plus one; 0 if the filters leave the function out */
    struct at_cost inclusive;
};

struct collector {
    struct at_stats *stats;
    const struct at_filter *filter;
    struct at_call_tree tree;
    struct at_map rows, copies;
    struct link *links;
};

static void collector_deinit(struct collector *collector)
{
    at_call_tree_deinit(&collector->tree);
    at_map_deinit(&collector->rows);
    at_map_deinit(&collector->copies);
    free(collector->links);
}

static struct at_error *find_row(struct collector *collector, const struct at_call_node *node,
                                 size_t *ret)
{
    const struct at_callee *function = node->key.function;
    if (!at_filter_keeps_function(collector->filter, function))
        return NULL;
    const struct at_who *who = &at_call_tree_root(&collector->tree, node)->who;
    struct at_key key = AT_UNKNOWN_KEY;
    at_site_fill_key(&function->site, &key);
    if (function->is_exception)
        key.symbol = function->label;
    else if (function->entry)
        key.symbol = function->entry;
    key.comm = who->comm;
    key.pid = who->pid;
    key.tid = who->tid;
    at_key_project(&key, collector->stats->cell_keys);
    AT_TRY_ALLOC(at_key_intern(&key, &collector->stats->strings, &collector->copies));
    const struct row *row = at_map_get(&collector->rows, &key);
    AT_TRY_ALLOC(row);
    *ret = at_map_index(&collector->rows, row) + 1;
    return NULL;
}

/* Callees come after their callers, so going backwards has each sum ready in time. */
static struct at_error *link_nodes(struct collector *collector)
{
    struct link *links = collector->links;
    for (uint32_t id = (uint32_t)collector->tree.nodes.count; id; id--) {
        const struct at_call_node *node = at_call_tree_node(&collector->tree, id);
        struct link *link = &links[id], *caller = &links[node->key.caller];
        AT_TRY(find_row(collector, node, &link->row));
        at_cost_add(&link->inclusive, node->self);
        at_cost_add(&caller->inclusive, link->inclusive);
        link->next = caller->first_callee;
        caller->first_callee = id;
    }
    return NULL;
}

static struct row *row_of(const struct collector *collector, uint32_t id)
{
    size_t row = collector->links[id].row;
    return row ? at_map_at(&collector->rows, row - 1) : NULL;
}

/* Only a row's outermost frame adds to its inclusive cost, so recursion is counted once. */
static void enter_node(struct collector *collector, uint32_t id)
{
    struct row *row = row_of(collector, id);
    if (!row)
        return;
    const struct at_call_node *node = at_call_tree_node(&collector->tree, id);
    struct counters part = {at_stats_sampling(collector->stats, NULL), node->calls, node->self,
                            .longest = node->longest, .row = at_map_hash(&row->key) | 1};
    if (!row->open++)
        part.inclusive = collector->links[id].inclusive;
    merge(&row->counters, &part);
}

/* Leaves nodes until one has a next, and returns that; 0 at the end. */
static uint32_t leave_nodes(struct collector *collector, uint32_t id)
{
    for (; id; id = at_call_tree_node(&collector->tree, id)->key.caller) {
        struct row *row = row_of(collector, id);
        if (row)
            row->open--;
        if (collector->links[id].next)
            return collector->links[id].next;
    }
    return 0;
}

static struct at_error *add_rows(struct collector *collector)
{
    struct link *links = collector->links = calloc(collector->tree.nodes.count + 1, sizeof(*links));
    AT_TRY_ALLOC(links);
    AT_TRY(link_nodes(collector));
    for (uint32_t id = links->first_callee; id;
         id = links[id].first_callee ?: leave_nodes(collector, id))
        enter_node(collector, id);
    at_map_for_each (struct row, row, &collector->rows)
        AT_TRY(at_stats_count(collector->stats, &row->key, &row->counters));
    return NULL;
}

static struct at_error *check_keys(unsigned keys)
{
    const unsigned known = AT_BY_FUNCTION | AT_DIM(PID) | AT_DIM(TID) | AT_DIM(COMM);
    if (!(keys & ~known))
        return NULL;
    const struct at_dimension_info *other = &at_dimensions[__builtin_ctz(keys & ~known)];
    return at_error_with_hint(
        at_error_create("--view calls cannot group by %s, which changes during a call",
                        other->name),
        "use --by function, dso, pid, tid or comm; to see a part of the trace, use a filter such "
        "as --time or --cpu");
}

static struct at_error *add_totals(struct at_stats *stats, const struct at_session *session,
                                   const struct at_call_totals *part)
{
    struct own *own = stats->own;
    bool in_ticks = at_session_times_in_ticks(session);
    if (own->totals.has_time && part->has_time && own->in_ticks != in_ticks)
        return at_error_with_hint(
            at_error_create("%s: times in nanoseconds and in raw ticks cannot be added up",
                            session->capture->name),
            "report on each capture by itself");
    if (part->has_time)
        own->in_ticks = in_ticks;
    own->totals.instructions += part->instructions;
    own->totals.cut_instructions += part->cut_instructions;
    own->totals.broken_calls += part->broken_calls;
    own->totals.has_time |= part->has_time;
    own->totals.has_cycles |= part->has_cycles;
    return NULL;
}

static struct at_error *collect(struct at_stats *stats, struct at_session *session,
                                struct at_pass_account *ret)
{
    AT_TRY(check_keys(stats->cell_keys));
    struct own *own = stats->own;
    if (!own) {
        AT_TRY_ALLOC(own = stats->own = malloc(sizeof(*own)));
        *own = (struct own){.flame = AT_FLAME_INIT};
    }
    stats->totals->basis = AT_BASIS_TRACED;
    AT_AUTO(collector_deinit)
    struct collector collector = {stats, session->options.filter,
                                  .rows = AT_MAP_INIT(struct at_key, struct row),
                                  .copies = AT_COPIES_INIT};
    bool has_flame = stats->request.with_charts;
    AT_TRY(at_call_tree_init(&collector.tree, session,
                             stats->cell_keys | (has_flame ? AT_DIM(COMM) : 0), ret));
    AT_TRY(add_totals(stats, session, &collector.tree.totals));
    AT_TRY(add_rows(&collector));
    return has_flame ? at_flame_add_calls(&own->flame, &collector.tree, collector.filter) : NULL;
}

static void destroy(void *own)
{
    at_flame_deinit(&((struct own *)own)->flame);
    free(own);
}

/* The summary. */

static struct at_short_text format_time(const struct own *own, uint64_t time)
{
    return own->in_ticks ? at_format_short("%s ticks", at_format_count(time).text)
                         : at_format_duration(time);
}

static void write_verdict(const struct at_stats *stats, struct at_writer *writer)
{
    const struct own *own = stats->own;
    const struct counters *totals = (const void *)stats->totals;
    if (!stats->cells.count || stats->health.doubtful)
        writer->tone = AT_TONE_UNSURE;
    if (!stats->cells.count) {
        at_write_prose(writer, AT_ROLE_VERDICT,
                       stats->filtered ? "No decoded instruction passes the filters"
                                       : "No path could be followed");
        return;
    }
    struct at_short_text time = format_time(own, totals->self.time);
    /* The time of a small part would pass for that of the whole. */
    bool is_timed = totals->self.time && totals->self.untimed <= totals->self.instructions / 2;
    at_write_prose(writer, AT_ROLE_VERDICT, "%s call%s and %s instructions%s%s%s",
                   at_format_count(totals->calls).text, at_plural(totals->calls),
                   at_format_count(totals->self.instructions).text, is_timed ? ", in about " : "",
                   is_timed ? time.text : "",
                   stats->health.doubtful ? " (may be wrong: see the warnings)" : "");
    at_write_figure(writer, "Calls", at_format_count(totals->calls).text, "including exceptions");
    at_write_figure(writer, "Instructions", at_format_count(totals->self.instructions).text, NULL);
    if (is_timed)
        at_write_figure(writer, "Time", time.text, "estimated, over all threads");
    if (own->totals.has_cycles)
        at_write_figure(writer, "Cycles", at_format_count(totals->self.cycles).text, NULL);
}

static void write_caveats(const struct at_stats *stats, struct at_writer *writer)
{
    const struct own *own = stats->own;
    const struct at_cost *self = &((const struct counters *)stats->totals)->self;
    if (own->totals.has_time)
        at_write_prose(writer, AT_ROLE_CAVEAT,
                       "Times are estimates: the time between two timestamps is divided evenly "
                       "among the instructions");
    else if (self->instructions)
        at_write_prose(writer, AT_ROLE_CAVEAT, "The trace has no timestamps, so times are unknown");
    if (own->totals.has_time && self->untimed)
        at_write_prose(writer, AT_ROLE_CAVEAT,
                       "Times leave out %s instructions that are not between two timestamps of "
                       "an unbroken trace",
                       at_format_count(self->untimed).text);
    if (own->totals.has_cycles)
        at_write_prose(writer, AT_ROLE_CAVEAT,
                       "Cycles are estimates: each cycle count is divided evenly among the "
                       "instructions that it covers");
    if (own->totals.broken_calls)
        at_write_prose(writer, AT_ROLE_CAVEAT,
                       "Calls leave out %s at which the trace breaks off without a target",
                       at_format_count(own->totals.broken_calls).text);
    if (own->totals.cut_instructions)
        at_write_prose(
            writer, AT_ROLE_CAVEAT,
            "%s of the instructions ran under callers that the trace does not show, so those "
            "callers' figures are too low",
            at_format_share(own->totals.cut_instructions, own->totals.instructions).text);
}

static void write_totals(const struct at_stats *stats, struct at_writer *writer)
{
    const struct own *own = stats->own;
    const struct counters *totals = (const void *)stats->totals;
    const struct at_cost *self = &totals->self;
    bool is_timed = measures_of_sum(own, self) & AT_HAS_TIME;
    at_write_row(writer, AT_SHAPE_RECORD, "totals",
                 AT_COLUMNS(AT_DATUM("calls", at_count(totals->calls)),
                            AT_DATUM("instructions", at_count(self->instructions)),
                            AT_DATUM("time", at_count_if(is_timed && !own->in_ticks, self->time)),
                            AT_DATUM("ticks", at_count_if(is_timed && own->in_ticks, self->time)),
                            AT_DATUM("cycles", at_count_if(own->totals.has_cycles, self->cycles)),
                            AT_DATUM("untimed_instructions", at_count(self->untimed)),
                            AT_DATUM("cut_instructions", at_count(own->totals.cut_instructions)),
                            AT_DATUM("calls_without_target", at_count(own->totals.broken_calls)),
                            AT_DATUM("exact", at_bool(at_health_is_exact(&stats->health)))),
                 NULL);
}

static struct at_error *summarise(struct at_stats *stats, struct at_writer *writer)
{
    const struct own *own = stats->own;
    write_verdict(stats, writer);
    write_caveats(stats, writer);
    write_totals(stats, writer);
    if (!stats->request.with_charts)
        return NULL;
    struct at_column time = {"time", own->in_ticks ? "estimated ticks" : "estimated time",
                             .look = own->in_ticks ? AT_LOOK_COUNT : AT_LOOK_DURATION};
    return at_flame_write(&own->flame, writer, own->totals.has_time ? &time : NULL);
}

const struct at_view at_call_view = {
    .name = "calls",
    .scopes = 1U << AT_OF_CONTEXT | 1U << AT_OF_CODE,
    .samples = "calls",
    .concern = AT_CONCERN_SAMPLES,
    .counters = {sizeof(struct counters), merge, NULL, count_calls, rank},
    .columns = columns,
    .collect = collect,
    .summarise = summarise,
    .destroy = destroy,
};
