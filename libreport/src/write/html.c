/*
 * One HTML file that needs no network. The page holds its sections as JSON, each with a
 * description of its columns, and the scripts in page/ draw them.
 */
#include "support/embed.h"
#include "support/short_names.h"
#include "support/text.h"
#include "write/cells.h"
#include "write/json.h"

extern const struct at_embedded at_page_files[];

enum {
    LONGEST_NAME = 50 /* of a function, unless its own name is longer */
};

/* A report can come in any order, so each list of the page is collected apart. */
enum part {
    PART_MEMBERS,
    PART_FACTS,
    PART_NOTES,
    PART_SECTIONS,
    PART_TEXTS, /* the long ones of the sections, each once */
    PARTS,
};

struct page {
    struct at_buffer texts[PARTS];
    struct at_json parts[PARTS];
    struct at_text_pool pool;
    bool has_verdict;
};

static void begin(struct at_writer *writer)
{
    static const char *const names[PARTS] = {NULL, "facts", "notes", "sections", "texts"};
    struct page *page = writer->state;
    for (enum part part = 0; part < PARTS; part++) {
        page->parts[part].out = &page->texts[part];
        at_json_open(&page->parts[part], names[part], names[part] ? '[' : '{', true);
    }
    page->parts[PART_SECTIONS].pool = &page->pool;
    at_json_value(&page->parts[PART_MEMBERS], "command", at_text(writer->command));
}

static void deinit(void *state)
{
    struct page *page = state;
    for (enum part part = 0; part < PARTS; part++)
        at_buffer_deinit(&page->texts[part]);
    at_text_pool_deinit(&page->pool);
}

static void write_prose(struct at_writer *writer, enum at_role role, const char *text)
{
    static const char *const tones[] = {"plain", "good", "bad", "unsure"};
    struct page *page = writer->state;
    if (role == AT_ROLE_NOTE || role == AT_ROLE_CAVEAT)
        at_json_value(&page->parts[PART_NOTES], NULL, at_text(text));
    if (page->has_verdict || (role != AT_ROLE_VERDICT && role != AT_ROLE_TITLE))
        return;
    at_json_value(&page->parts[PART_MEMBERS], "verdict", at_text(text));
    at_json_value(&page->parts[PART_MEMBERS], "tone", at_text(tones[writer->tone]));
    page->has_verdict = true;
}

static void describe_column(struct at_json *json, const struct at_column *column)
{
    static const char *const looks[AT_LOOKS] = {
        [AT_LOOK_WORD] = "word",
        [AT_LOOK_NAME] = "name",
        [AT_LOOK_FUNCTION] = "name",
        [AT_LOOK_FILE_NAME] = "file-name",
        [AT_LOOK_COMMAND] = "command",
        [AT_LOOK_ID] = "id",
        [AT_LOOK_HEX] = "hex",
        [AT_LOOK_COUNT] = "count",
        [AT_LOOK_WEIGHT] = "weight",
        [AT_LOOK_SIGNED] = "signed",
        [AT_LOOK_BYTES] = "bytes",
        [AT_LOOK_DURATION] = "duration",
        [AT_LOOK_SHARE] = "share",
        [AT_LOOK_PORTION] = "portion",
        [AT_LOOK_PART] = "part",
        [AT_LOOK_RATE] = "rate",
        [AT_LOOK_RATE_INTERVAL] = "interval",
        [AT_LOOK_POINTS] = "points",
        [AT_LOOK_POINT_INTERVAL] = "interval",
        [AT_LOOK_GROWTH] = "growth",
        [AT_LOOK_GROWTH_INTERVAL] = "interval",
        [AT_LOOK_PROBABILITY] = "probability",
        [AT_LOOK_MEAN] = "mean",
    };
    const struct at_column *facts = AT_COLUMNS(
        AT_DATUM("name", at_text(column->name)),
        AT_DATUM("title", at_text(column->long_title ?: column->title)),
        AT_DATUM("look", at_text(looks[column->look])),
        AT_DATUM("partner", at_text(column->partner)),
        AT_DATUM("stand_in", at_text(column->stand_in)), AT_DATUM("key", at_bool(column->is_key)),
        AT_DATUM("faint", at_bool(column->style == AT_STYLE_DIM)));
    at_json_object(json, NULL, true, facts, NULL, NULL);
}

/* The page also gets the partners of the columns that it shows, and those meant just for it. */
static void add_unseen_columns(struct at_columns *chosen, const struct at_column *all)
{
    for (size_t i = 0, shown = chosen->count; i < shown; i++) {
        const struct at_column *partner = at_columns_find(all, chosen->items[i].partner);
        if (partner && !at_columns_find(chosen->items, partner->name))
            at_columns_add(chosen, *partner);
    }
    at_columns_for_each (column, all) {
        if (column->only & AT_FOR_PAGES && !at_columns_find(chosen->items, column->name))
            at_columns_add(chosen, *column);
    }
}

/* The value of a section's column, in a row or among the facts about it. It uses no scratch. */
static struct at_value read_key(const struct at_column *columns, const char *name, const void *row)
{
    return at_column_value(at_columns_find(columns, name), row, NULL);
}

/* Notes that a row leads to the address in one of its columns. NULL if that is unknown. */
static struct at_page_link *add_link(struct at_writer *writer, const struct at_column *columns,
                                     const void *row, const char *name, size_t place)
{
    struct at_value address = read_key(columns, name, row), dso = read_key(columns, "dso", row),
                    build_id = read_key(columns, "build_id", row);
    if (address.type != AT_TYPE_ADDRESS)
        return NULL;
    struct at_code_address target =
        at_code_address_of(dso.type == AT_TYPE_TEXT ? dso.text : NULL,
                           build_id.type == AT_TYPE_TEXT ? build_id.text : NULL, address.number);
    struct at_page_link *link = at_map_find(&writer->links, &target);
    if (!link && (link = at_map_add(&writer->links, &target)))
        link->first_row = place;
    if (link)
        link->first_row = AT_MIN(link->first_row, place);
    writer->out.failed |= !link;
    return link;
}

/* A function's rows and its code get the same number. */
static struct at_value number_code(struct at_writer *writer, const struct at_column *columns,
                                   const void *row, size_t place)
{
    const struct at_page_link *link = add_link(writer, columns, row, "function_address", place);
    return link ? at_count(at_map_index(&writer->links, link)) : AT_UNKNOWN;
}

/* Unknown if the name is short already. */
static struct at_value shorten_name(struct at_writer *writer, const struct at_column *columns,
                                    const void *row)
{
    struct at_value name = read_key(columns, "symbol", row);
    if (name.type != AT_TYPE_TEXT || strlen(name.text) <= LONGEST_NAME)
        return AT_UNKNOWN;
    writer->scratch.size = 0;
    at_append_short_name(&writer->scratch, name.text, LONGEST_NAME);
    return at_text(at_buffer_string(&writer->scratch));
}

/* A row is a list of values, in the order of the section's `fields`, which halves the page. */
static void append_row(struct at_writer *writer, struct at_json *json,
                       const struct at_section *section, const struct at_column *fields,
                       size_t index)
{
    const void *row = at_section_row(section, index);
    /* Only a table's rows decide which code the page holds. */
    size_t place = section->shape == AT_SHAPE_TABLE ? index : SIZE_MAX;
    struct at_value code = number_code(writer, section->columns, row, place);
    if (code.type != AT_TYPE_UNKNOWN && section->shape == AT_SHAPE_TABLE)
        add_link(writer, section->columns, row, "address", place);
    at_json_open(json, NULL, '[', true);
    at_json_value(json, NULL, code);
    bool is_named = section->shape != AT_SHAPE_DETAILS;
    at_json_value(json, NULL, is_named ? shorten_name(writer, section->columns, row) : AT_UNKNOWN);
    at_json_members(json, fields, row, &writer->scratch);
    at_json_close(json, ']');
}

/* Writes the names of a row's values, and leaves the columns nameless, as items of a list are. */
static void name_fields(struct at_json *json, struct at_columns *fields)
{
    at_json_open(json, "fields", '[', true);
    at_json_value(json, NULL, at_text("code"));
    at_json_value(json, NULL, at_text("short_symbol"));
    for (struct at_column *field = fields->items; field->name; field++) {
        at_json_value(json, NULL, at_text(field->name));
        field->name = "";
        field->only = 0;
    }
    at_json_close(json, ']');
}

/* Details are shown under the name of their function. */
static void drop_names(struct at_columns *chosen)
{
    size_t kept = 0;
    for (size_t i = 0; i < chosen->count; i++) {
        const char *name = chosen->items[i].name;
        if (strcmp(name, "symbol") != 0 && strcmp(name, "dso") != 0)
            chosen->items[kept++] = chosen->items[i];
    }
    chosen->items[kept] = (struct at_column){0};
    chosen->count = kept;
}

static void append_rows(struct at_writer *writer, struct at_json *json,
                        const struct at_section *section)
{
    struct at_columns chosen;
    at_choose_columns(writer, section, &chosen);
    if (section->shape == AT_SHAPE_DETAILS)
        drop_names(&chosen);
    at_json_open(json, "columns", '[', true);
    at_columns_for_each (column, chosen.items)
        describe_column(json, column);
    at_json_close(json, ']');
    add_unseen_columns(&chosen, section->columns);
    name_fields(json, &chosen);
    at_json_open(json, "rows", '[', true);
    for (size_t i = 0; i < section->count; i++)
        append_row(writer, json, section, chosen.items, i);
    at_json_close(json, ']');
}

static void append_about(struct at_writer *writer, struct at_json *json,
                         const struct at_column *about)
{
    at_json_members(json, about, NULL, &writer->scratch);
    at_json_value(json, "short_symbol", shorten_name(writer, about, NULL));
    at_json_value(json, "code", number_code(writer, about, NULL, SIZE_MAX));
}

static void write_section(struct at_writer *writer, const struct at_section *section)
{
    static const char *const types[] = {
        [AT_SHAPE_TABLE] = "table",     [AT_SHAPE_CURVE] = "curve", [AT_SHAPE_BARS] = "bars",
        [AT_SHAPE_SCATTER] = "scatter", [AT_SHAPE_FLAME] = "flame", [AT_SHAPE_CODE] = "code",
        [AT_SHAPE_DETAILS] = "details",
    };
    struct page *page = writer->state;
    if (section->shape == AT_SHAPE_FACTS && !section->name) {
        at_json_members(&page->parts[PART_MEMBERS], section->columns, at_section_row(section, 0),
                        &writer->scratch);
    } else if (section->shape == AT_SHAPE_FACTS || section->shape == AT_SHAPE_FIGURE) {
        enum part part = section->shape == AT_SHAPE_FACTS ? PART_MEMBERS : PART_FACTS;
        at_json_object(&page->parts[part], section->name, true, section->columns,
                       at_section_row(section, 0), &writer->scratch);
    }
    if (!types[section->shape])
        return;
    struct at_json *json = &page->parts[PART_SECTIONS];
    at_json_open(json, NULL, '{', true);
    at_json_value(json, "type", at_text(types[section->shape]));
    at_json_value(json, "title", at_text(section->title ?: "Rows"));
    at_json_value(json, "left_out", at_count(section->folded));
    if (section->about)
        append_about(writer, json, section->about);
    append_rows(writer, json, section);
    at_json_close(json, '}');
}

static void append_data(struct at_buffer *out, const struct page *page)
{
    for (enum part part = 0; part < PARTS; part++) {
        const struct at_buffer *text = &page->texts[part];
        out->failed |= text->failed;
        /* Inside a script element, only a < can end the text. JSON has one only in its strings. */
        for (size_t i = 0; i < text->size; i++) {
            if (text->data[i] == '<')
                at_buffer_text(out, "\\u003c");
            else
                at_buffer_char(out, text->data[i]);
        }
        at_buffer_text(out, part == PART_MEMBERS ? "" : "]");
        at_buffer_text(out, part + 1 < PARTS ? ", " : "}");
    }
}

/* The first file is the page. In it, {{NAME}} stands for another file, or else for the data. */
static void end(struct at_writer *writer)
{
    struct page *page = writer->state;
    at_map_for_each (const struct at_pooled_text, pooled, &page->pool.texts)
        at_json_value(&page->parts[PART_TEXTS], NULL, at_text(pooled->text));
    const char *rest = at_page_files->data;
    for (const char *mark; (mark = strstr(rest, "{{")); rest = strstr(mark, "}}") + 2) {
        at_buffer_append(&writer->out, rest, (size_t)(mark - rest));
        const struct at_embedded *file = at_page_files;
        while (file->name && !at_starts_with(mark + 2, file->name))
            file++;
        if (file->name)
            at_buffer_append(&writer->out, file->data, file->size);
        else
            append_data(&writer->out, page);
    }
    at_buffer_text(&writer->out, rest);
}

const struct at_format at_html_format = {
    .name = "html",
    .audience = AT_FOR_PAGES,
    .holds = AT_HOLDS_TABLES,
    .usual_rows = 500,
    .state_size = sizeof(struct page),
    .begin = begin,
    .section = write_section,
    .prose = write_prose,
    .end = end,
    .deinit = deinit,
};
