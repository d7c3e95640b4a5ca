#include "info/sections.h"

#include "report/numbers.h"

enum {
    USUAL_ROWS = 8,
    MOST_ROWS = 24,
};

void at_info_write_verdict(struct at_writer *writer, const char *word, enum at_tone tone,
                           const char *sentence)
{
    writer->tone = tone;
    at_write_prose(writer, AT_ROLE_VERDICT, "%s", sentence);
    at_write_row(
        writer, AT_SHAPE_RECORD, NULL,
        AT_COLUMNS(AT_DATUM("verdict", at_text(word)), AT_DATUM("summary", at_text(sentence))),
        NULL);
}

void at_info_write_facts(struct at_writer *writer, const char *name, const char *title,
                         const struct at_column *facts)
{
    const void *row = NULL;
    at_write(writer, &(struct at_section){AT_SHAPE_FACTS, name, title, .columns = facts,
                                          .rows = &row, .count = 1});
}

void at_info_write_problems(struct at_writer *writer, const struct at_warnings *warnings)
{
    at_vector_for_each (warning, &warnings->list) {
        const char *cure =
            warning->hint ? at_writer_printf(writer, "Cure: %s", warning->hint) : NULL;
        at_info_write_facts(
            writer, NULL, warning == warnings->list.items ? "Problems" : NULL,
            AT_COLUMNS(AT_FACT(NULL, warning->code, WORD, at_text(warning->message)),
                       AT_FACT(NULL, "", WORD, at_text(cure))));
    }
}

static struct at_value get_copy(const struct at_cell_ref *cell)
{
    return *(const struct at_value *)cell->item;
}

void at_info_list_add(struct at_info_list *list, bool notable, const struct at_column *facts)
{
    if (!list->columns.count)
        at_columns_bind(&list->columns, facts, (struct at_binding){0});
    struct at_value *row = at_arena_alloc(&list->writer->arena, list->columns.count * sizeof(*row));
    for (size_t i = 0; row && i < list->columns.count; i++) {
        struct at_column *column = &list->columns.items[i];
        column->title = column->title ?: facts[i].title;
        column->get = get_copy;
        column->offset = i * sizeof(*row);
        column->optional = true;
        row[i] = facts[i].value;
    }
    bool listed = list->listed.count < (notable ? MOST_ROWS : USUAL_ROWS);
    if (!row || !at_vector_push(&list->all, row) || (listed && !at_vector_push(&list->listed, row)))
        list->writer->out.failed = true;
}

void at_info_list_finish(struct at_info_list *list)
{
    size_t folded = list->all.count - list->listed.count;
    struct at_short_text footer =
        at_format_short("and %s more; --format json lists all", at_format_count(folded).text);
    at_write(list->writer,
             &(struct at_section){list->shape, list->name, NULL, AT_FOR_SCRIPTS,
                                  list->columns.items, list->all.items, .count = list->all.count});
    at_write(list->writer,
             &(struct at_section){list->shape, NULL, list->title, AT_FOR_PEOPLE,
                                  list->columns.items, list->listed.items, list->listed.count,
                                  .footer = folded ? footer.text : NULL});
    at_vector_deinit(&list->all);
    at_vector_deinit(&list->listed);
}
