/* The sharing view's lines and sides, as named values. */
#include <inttypes.h>

#include "memory/lines.h"

static const char *const verdicts[] = {
    [AT_SHARING_FALSE] = "false", [AT_SHARING_TRUE] = "true", [AT_SHARING_MIXED] = "mixed"};

static void add_traffic(struct at_row *row, const struct at_traffic *traffic)
{
    at_row_add(row, "loads", at_count(traffic->loads));
    at_row_add(row, "stores", at_count(traffic->stores));
    at_row_add(row, "latency_total", at_number_if(traffic->timed, AT_TYPE_COUNT, traffic->latency));
}

static void add_place(struct at_row *row, const struct at_shared_line *line)
{
    uint64_t address = at_line_virtual_address(line);
    at_row_add(row, "data_address",
               at_number_if(address != AT_NO_ADDRESS, AT_TYPE_ADDRESS, address));
    at_row_add(
        row, "physical_address",
        at_number_if(line->id.space == AT_SPACE_PHYSICAL, AT_TYPE_ADDRESS, line->id.address));
}

/* The last row, of the lines that were folded, is `index` past the others. */
static struct at_shared_line line_at(const struct at_sharing *sharing, size_t index)
{
    return index < sharing->lines.count
               ? sharing->lines.items[index]
               : (struct at_shared_line){.id.space = AT_NONE, .traffic = sharing->rest};
}

static struct at_row row_of_line(const struct at_sharing *sharing,
                                 const struct at_shared_line *line)
{
    struct at_row row = {0};
    const struct at_touch_key *first = line->sides.count ? &line->sides.items->touch.key : NULL;
    at_row_add(&row, "verdict", at_text(verdicts[line->verdict]));
    at_data_add_to_row(&row, first ? &first->data : &(struct at_data){0});
    add_place(&row, line);
    at_row_add(&row, "pid", at_id(first ? first->code.pid : AT_NONE));
    add_traffic(&row, &line->traffic);
    at_row_add(&row, "threads", at_nonzero(line->threads));
    at_row_add(&row, "cpus", at_nonzero(line->cpus));
    at_row_add(&row, "sides_left_out",
               at_number_if(first, AT_TYPE_COUNT, line->side_count - line->sides.count));
    at_row_add(&row, "capture", at_text(line->capture));
    at_row_add(&row, "biased", at_bool(sharing->inputs.biased));
    at_row_add(&row, "folded", at_nonzero(first ? 0 : sharing->folded));
    return row;
}

static void add_side(struct at_row *row, const struct at_side *side)
{
    struct at_keys keys = at_keys_of(AT_WORD_PID);
    at_keys_add(&keys, AT_WORD_TID);
    at_keys_add(&keys, AT_WORD_COMM);
    at_keys_add(&keys, AT_WORD_INSTRUCTION);
    at_row_add(row, "offset", at_count(side->touch.key.offset));
    at_row_add(row, "writes", at_bool(side->touch.writes));
    at_row_add(row, "data", at_text(side->touch.key.data.name));
    at_key_add_to_row(row, &side->touch.key.code, &keys);
    add_traffic(row, &side->touch.traffic);
}

static void append_json_side(struct at_json *json, const struct at_side *side)
{
    struct at_row row = {0};
    add_side(&row, side);
    at_json_open(json, NULL, '{');
    at_json_members(json, &row);
    at_json_open(json, "cpus", '[');
    at_vector_for_each (cpu, &side->cpus)
        at_json_value(json, NULL, at_id(*cpu));
    at_json_close(json, ']');
    at_json_close(json, '}');
}

static void append_json_line(struct at_json *json, const struct at_row *row,
                             const struct at_shared_line *line)
{
    at_json_open_flat(json, NULL, '{');
    at_json_members(json, row);
    at_json_open(json, "offsets", '[');
    for (uint64_t left = line->offsets; left; left &= left - 1)
        at_json_value(json, NULL, at_count((uint64_t)__builtin_ctzll(left)));
    at_json_close(json, ']');
    at_json_open(json, "sides", '[');
    at_vector_for_each (side, &line->sides)
        append_json_side(json, side);
    at_json_close(json, ']');
    at_json_close(json, '}');
}

static struct at_error *write_json(const struct at_sharing *sharing, const struct at_output *output)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer out = {0};
    struct at_json json = {.out = &out};
    struct at_row row = {0};
    at_row_add(&row, "lines", at_count(sharing->lines.count + sharing->folded));
    add_traffic(&row, &sharing->shared);
    at_row_add(&row, "accesses", at_count(sharing->all.loads + sharing->all.stores));
    at_row_add(&row, "unplaced_accesses", at_count(sharing->unplaced));
    at_row_add(&row, "biased", at_bool(sharing->inputs.biased));
    at_view_open_json(&json, "sharing", &row);
    for (size_t i = 0; i < sharing->lines.count + (sharing->folded > 0); i++) {
        struct at_shared_line line = line_at(sharing, i);
        row = row_of_line(sharing, &line);
        append_json_line(&json, &row, &line);
        AT_TRY(at_output_drain(output, &out));
    }
    at_view_close_json(&json, &sharing->inputs);
    return at_output_write(output, &out);
}

/* "write +8 by 1201 on 0,2 in count_up at 0x1a2c" */
static void describe_side(struct at_buffer *out, const struct at_side *side)
{
    const struct at_key *code = &side->touch.key.code;
    at_buffer_printf(out, "%s +%" PRIu64, side->touch.writes ? "write" : "read",
                     side->touch.key.offset);
    if (code->tid != AT_NONE)
        at_buffer_printf(out, " by %" PRId32, code->tid);
    at_buffer_text(out, " on ");
    at_side_append_cpus(out, side);
    if (code->symbol ?: code->dso)
        at_buffer_printf(out, " in %s", code->symbol ?: code->dso);
    at_buffer_printf(out, " at 0x%" PRIx64, code->address);
}

/* CSV has no lists, so each is one field of text. */
static struct at_error *append_csv_line(struct at_buffer *out, const struct at_sharing *sharing,
                                        const struct at_shared_line *line, bool header)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer offsets = {0};
    AT_AUTO(at_buffer_deinit) struct at_buffer sides = {0};
    for (uint64_t left = line->offsets; left; left &= left - 1)
        at_buffer_printf(&offsets, "%s%d", offsets.size ? " " : "", __builtin_ctzll(left));
    at_vector_for_each (side, &line->sides) {
        at_buffer_text(&sides, sides.size ? "; " : "");
        describe_side(&sides, side);
    }
    struct at_row row = row_of_line(sharing, line);
    at_row_add(&row, "offsets", at_text(offsets.size ? at_buffer_string(&offsets) : NULL));
    at_row_add(&row, "sides", at_text(sides.size ? at_buffer_string(&sides) : NULL));
    if (header)
        at_row_append_header(out, &row);
    else
        at_row_append(out, AT_FORMAT_CSV, &row);
    return at_buffer_check(&offsets) ?: at_buffer_check(&sides);
}

static struct at_error *write_csv(const struct at_sharing *sharing, const struct at_output *output)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer out = {0};
    AT_TRY(append_csv_line(&out, sharing, &(struct at_shared_line){0}, true));
    for (size_t i = 0; i < sharing->lines.count + (sharing->folded > 0); i++) {
        struct at_shared_line line = line_at(sharing, i);
        AT_TRY(append_csv_line(&out, sharing, &line, false));
        AT_TRY(at_output_drain(output, &out));
    }
    return at_output_write(output, &out);
}

static struct at_error *add_page_sides(struct at_page *page, const struct at_sharing *sharing)
{
    static const char *const columns[] = {
        "dso",    "symbol", "file", "line", "address", "data_address", "physical_address", "offset",
        "access", "data",   "tid",  "cpus", "loads",   "stores",       "latency_total",    NULL};
    uint64_t left_out = 0;
    at_vector_for_each (line, &sharing->lines)
        left_out += line->sides.count - AT_MIN(line->sides.count, (size_t)AT_LISTED_SIDES);
    at_page_open_section(page, AT_SECTION_TABLE, "Who touches them", left_out);
    at_vector_for_each (line, &sharing->lines) {
        for (size_t i = 0; i < line->sides.count && i < AT_LISTED_SIDES; i++) {
            const struct at_side *side = &line->sides.items[i];
            AT_AUTO(at_buffer_deinit) struct at_buffer cpus = {0};
            struct at_row row = {0};
            at_side_append_cpus(&cpus, side);
            add_place(&row, line);
            add_side(&row, side);
            at_row_add(&row, "access", at_text(side->touch.writes ? "write" : "read"));
            at_row_add(&row, "cpus", at_text(at_buffer_string(&cpus)));
            AT_TRY(at_buffer_check(&cpus));
            at_view_add_row(page, &row, columns);
        }
    }
    at_page_close_section(page);
    return NULL;
}

static struct at_error *write_page(const struct at_sharing *sharing, const struct at_output *output)
{
    static const char *const columns[] = {"sharing",
                                          "data",
                                          "data_address",
                                          "physical_address",
                                          "latency_total",
                                          "loads",
                                          "stores",
                                          "threads",
                                          "cpus",
                                          "capture",
                                          NULL};
    AT_AUTO(at_page_deinit) struct at_page page = {0};
    AT_AUTO(at_buffer_deinit) struct at_buffer verdict = {0};
    at_sharing_append_verdict(&verdict, sharing);
    at_page_open(&page, "stats", at_buffer_string(&verdict),
                 sharing->unplaced ? AT_TONE_UNSURE : AT_TONE_PLAIN);
    AT_TRY(at_buffer_check(&verdict));
    at_view_add_notes(&page, &sharing->inputs);
    at_page_open_section(&page, AT_SECTION_TABLE, "Shared cache lines", sharing->folded);
    at_vector_for_each (line, &sharing->lines) {
        struct at_row row = row_of_line(sharing, line);
        at_row_add(&row, "sharing", at_text(verdicts[line->verdict]));
        at_view_add_row(&page, &row, columns);
    }
    at_page_close_section(&page);
    AT_TRY(add_page_sides(&page, sharing));
    at_page_health(&page, NULL, &sharing->inputs.health);
    return at_page_write(&page, output);
}

struct at_error *at_sharing_write(const struct at_sharing *sharing, const struct at_output *output)
{
    if (output->format == AT_FORMAT_TEXT)
        return at_sharing_write_text(sharing, output);
    if (output->format == AT_FORMAT_HTML)
        return write_page(sharing, output);
    return output->format == AT_FORMAT_JSON ? write_json(sharing, output)
                                            : write_csv(sharing, output);
}
