/* The sharing view for people: a heading for each line, and a table of its sides. */
#include <inttypes.h>

#include "memory/lines.h"
#include "stats/text.h"

void at_side_append_cpus(struct at_buffer *out, const struct at_side *side)
{
    at_vector_for_each (cpu, &side->cpus)
        at_buffer_printf(out, "%s%" PRId32, cpu == side->cpus.items ? "" : ",", *cpu);
}

void at_sharing_append_verdict(struct at_buffer *out, const struct at_sharing *sharing)
{
    uint64_t lines = sharing->lines.count + sharing->folded;
    uint64_t accesses = sharing->all.loads + sharing->all.stores;
    if (!accesses)
        at_buffer_text(out, "No loads or stores recorded");
    else if (accesses == sharing->unplaced)
        at_buffer_text(out, "Sharing cannot be seen in these samples");
    else if (!lines)
        at_buffer_printf(out, "No shared cache lines in %s loads and stores",
                         at_format_count(accesses - sharing->unplaced).text);
    else
        at_buffer_printf(out, "%s shared cache line%s, with %s of %s loads and stores",
                         at_format_count(lines).text, at_plural(lines),
                         at_format_count(sharing->shared.loads + sharing->shared.stores).text,
                         at_format_count(accesses).text);
}

static void append_title(struct at_buffer *out, const struct at_sharing *sharing,
                         const struct at_shared_line *line)
{
    static const char *const words[] = {[AT_SHARING_FALSE] = "False",
                                        [AT_SHARING_TRUE] = "True",
                                        [AT_SHARING_MIXED] = "True and false"};
    at_buffer_printf(out, "%s sharing at %s0x%" PRIx64, words[line->verdict],
                     line->id.space == AT_SPACE_PHYSICAL ? "physical " : "", line->id.address);
    if (line->id.space >= 0)
        at_buffer_printf(out, " in process %" PRId64, line->id.space);
    if (sharing->inputs.sources.count > 1)
        at_buffer_printf(out, " of %s", line->capture);
    at_buffer_printf(out, ": %" PRIu64 " CPUs", line->cpus);
    if (line->traffic.latency)
        at_buffer_printf(
            out, ", %s of all latency",
            at_format_percent((double)line->traffic.latency / (double)sharing->all.latency).text);
}

static void add_side(struct at_table *table, const struct at_side *side, const struct at_keys *keys)
{
    const struct at_touch *touch = &side->touch;
    const struct at_traffic *traffic = &touch->traffic;
    AT_AUTO(at_buffer_deinit) struct at_buffer cpus = {0};
    at_side_append_cpus(&cpus, side);
    at_table_value(table, AT_STYLE_PLAIN, at_count(touch->key.offset));
    at_table_cell(table, AT_STYLE_PLAIN, touch->writes ? "write" : "read");
    at_table_cell(table, AT_STYLE_PLAIN, at_format_count(traffic->loads + traffic->stores).text);
    at_table_cell(table, AT_STYLE_PLAIN,
                  traffic->timed ? at_format_count(traffic->latency).text : NULL);
    at_table_cell(table, AT_STYLE_PLAIN, touch->key.data.name);
    at_table_cell(table, AT_STYLE_PLAIN, at_buffer_string(&cpus));
    at_key_add_cells(table, &touch->key.code, keys);
    table->failed |= cpus.failed;
}

static void append_sides(struct at_buffer *out, const struct at_output *output,
                         const struct at_shared_line *line)
{
    size_t listed = AT_MIN(line->sides.count, (size_t)AT_LISTED_SIDES);
    bool has_source = false;
    for (size_t i = 0; i < listed; i++)
        has_source |= line->sides.items[i].touch.key.code.file != NULL;
    struct at_keys keys = at_keys_of(AT_WORD_INSTRUCTION);
    at_keys_add(&keys, AT_WORD_TID);
    keys = at_keys_to_show(&keys, has_source);

    AT_AUTO(at_table_deinit) struct at_table table = {0};
    at_table_column(&table, "offset", AT_ALIGN_RIGHT);
    at_table_column(&table, "access", AT_ALIGN_LEFT);
    at_table_column(&table, "samples", AT_ALIGN_RIGHT);
    at_table_column(&table, "cycles", AT_ALIGN_RIGHT);
    at_table_column(&table, "data", AT_ALIGN_NAME);
    at_table_column(&table, "cpus", AT_ALIGN_NAME);
    at_keys_add_columns(&table, &keys);
    for (size_t i = 0; i < listed; i++)
        add_side(&table, &line->sides.items[i], &keys);
    at_table_append(out, output, &table);
    if (listed < line->side_count)
        at_buffer_printf(out, "  (%s more)\n", at_format_count(line->side_count - listed).text);
}

struct at_error *at_sharing_write_text(const struct at_sharing *sharing,
                                       const struct at_output *output)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer out = {0};
    at_sources_append(&out, sharing->inputs.sources.items, sharing->inputs.sources.count);
    at_style_append(&out, output, AT_STYLE_BOLD);
    at_sharing_append_verdict(&out, sharing);
    at_style_append(&out, output, AT_STYLE_PLAIN);
    at_buffer_char(&out, '\n');
    at_vector_for_each (line, &sharing->lines) {
        AT_AUTO(at_buffer_deinit) struct at_buffer title = {0};
        append_title(&title, sharing, line);
        at_heading_append(&out, output, at_buffer_string(&title));
        AT_TRY(at_buffer_check(&title));
        append_sides(&out, output, line);
    }
    if (sharing->folded)
        at_buffer_printf(&out, "\n(%s more line%s)\n", at_format_count(sharing->folded).text,
                         at_plural(sharing->folded));
    return at_output_write(output, &out);
}
