#include "dwarf/lines.h"

#include "support/buffer.h"
#include "support/parallel.h"
#include "support/text.h"

enum {
    BYTES_FOR_THREADS = 1 << 20 /* a smaller section is skimmed before a thread has started */
};

/* Made when they are first needed. */
struct lazy_rows {
    struct at_once making;
    at_line_rows list;
};

struct at_line_sequence {
    uint64_t start, end;
    struct at_line_table *table;
    size_t position; /* among the opcodes */
    struct lazy_rows rows, statements;
};

void at_dwarf_lines_deinit(struct at_dwarf_lines *lines)
{
    at_vector_for_each (table, &lines->tables) {
        at_vector_for_each (sequence, &table->sequences) {
            at_vector_deinit(&sequence->rows.list);
            at_vector_deinit(&sequence->statements.list);
        }
        at_vector_deinit(&table->sequences);
        at_line_files_deinit(&table->files);
        free(table->paths);
    }
    at_vector_deinit(&lines->tables);
    at_vector_deinit(&lines->sequences);
    at_address_ranges_deinit(&lines->ranges);
    at_strings_deinit(&lines->paths);
}

/* For the thread that has begun the table's skimming. */
static void finish_skimming(const struct at_dwarf_lines *lines, struct at_line_table *table)
{
    struct at_cursor opcodes = table->program.opcodes;
    struct at_line_sequence sequence = {.table = table, .position = opcodes.position};
    while (at_line_program_skim(&table->program, &opcodes, &sequence.start, &sequence.end)) {
        bool is_kept = sequence.start >= lines->text_start && sequence.start < sequence.end;
        if (is_kept && !at_vector_push(&table->sequences, sequence))
            *lines->units->sections->starved = true;
        sequence.position = opcodes.position;
    }
    at_once_end(&table->skimming);
}

static struct at_error *skim_unless_taken(void *context, unsigned worker, size_t index)
{
    (void)worker;
    struct at_dwarf_lines *lines = context;
    struct at_line_table *table = &lines->tables.items[index];
    if (at_once_try_begin(&table->skimming))
        finish_skimming(lines, table);
    return NULL;
}

/*
 * Every unit that had a copy of an inline function may describe the one copy that the linker kept,
 * which is the first unit's. Among ranges with one start the last wins, so they go in backwards.
 */
static struct at_error *list_sequences(struct at_dwarf_lines *lines)
{
    for (size_t i = lines->tables.count; i-- > 0;) {
        at_vector_for_each (sequence, &lines->tables.items[i].sequences) {
            AT_TRY_ALLOC(at_address_ranges_add(&lines->ranges, sequence->start, sequence->end,
                                               lines->sequences.count));
            AT_TRY_ALLOC(at_vector_push(&lines->sequences, sequence));
        }
    }
    at_address_ranges_sort(&lines->ranges);
    return NULL;
}

static void list_tables(struct at_dwarf_lines *lines, struct at_cursor rest)
{
    if (!at_once_begin(&lines->listing))
        return;
    while (at_cursor_left(&rest)) {
        struct at_line_table table = {.offset = rest.position};
        if (at_line_program_take(&rest, &table.program) && !at_vector_push(&lines->tables, table))
            *lines->units->sections->starved = true;
    }
    at_once_end(&lines->listing);
}

/* The threads that need the index at the same time share the skimming. */
static void skim_tables(struct at_dwarf_lines *lines)
{
    struct at_dwarf_sections *sections = lines->units->sections;
    struct at_cursor section = at_dwarf_cursor(sections, AT_DEBUG_LINE, 0);
    list_tables(lines, section);
    unsigned threads = at_cursor_left(&section) < BYTES_FOR_THREADS ? 1 : *sections->threads;
    at_error_destroy(at_parallel_for(threads, lines->tables.count, skim_unless_taken, lines));
    at_vector_for_each (table, &lines->tables) {
        if (at_once_begin(&table->skimming))
            finish_skimming(lines, table);
    }
}

static void need_index(struct at_dwarf_lines *lines)
{
    if (AT_LIKELY(at_once_is_done(&lines->indexing)))
        return;
    skim_tables(lines);
    if (!at_once_begin(&lines->indexing))
        return;
    struct at_error *error = list_sequences(lines);
    if (error) {
        at_address_ranges_deinit(&lines->ranges);
        *lines->units->sections->starved = true;
    }
    at_error_destroy(error);
    at_once_end(&lines->indexing);
}

typedef bool row_maker(const struct at_line_program *program, struct at_cursor opcodes,
                       at_line_rows *ret);

/* `rows` is one of the sequence's own lists. */
static const at_line_rows *need_rows(const struct at_dwarf_lines *lines,
                                     const struct at_line_sequence *sequence,
                                     struct lazy_rows *rows, row_maker *make)
{
    if (at_once_begin(&rows->making)) {
        const struct at_line_program *program = &sequence->table->program;
        struct at_cursor opcodes = program->opcodes;
        at_cursor_seek(&opcodes, sequence->position);
        if (!make(program, opcodes, &rows->list))
            *lines->units->sections->starved = true;
        at_vector_trim(&rows->list);
        at_once_end(&rows->making);
    }
    return &rows->list;
}

struct at_line_table *at_dwarf_lines_find(struct at_dwarf_lines *lines, uint64_t address,
                                          struct at_line_position *ret)
{
    need_index(lines);
    *ret = (struct at_line_position){0};
    const struct at_address_range *range = at_address_ranges_find(&lines->ranges, address);
    if (!range)
        return NULL;
    struct at_line_sequence *sequence = lines->sequences.items[range->value];
    const at_line_rows *rows = need_rows(lines, sequence, &sequence->rows, at_line_program_run);
    size_t count = at_count_up_to(rows->items, rows->count, sizeof(*rows->items), address);
    if (count)
        *ret = rows->items[count - 1].position;
    return sequence->table;
}

size_t at_dwarf_lines_statements(struct at_dwarf_lines *lines, uint64_t address,
                                 struct at_line_table **ret_table, const struct at_line_row **ret)
{
    need_index(lines);
    const struct at_address_range *range = at_address_ranges_find(&lines->ranges, address);
    if (!range)
        return 0;
    struct at_line_sequence *sequence = lines->sequences.items[range->value];
    const at_line_rows *rows =
        need_rows(lines, sequence, &sequence->statements, at_line_program_list_statements);
    size_t end = at_count_up_to(rows->items, rows->count, sizeof(*rows->items), address);
    size_t first = end;
    while (first && rows->items[first - 1].address == address)
        first--;
    *ret_table = sequence->table;
    *ret = first < end ? &rows->items[first] : NULL;
    return end - first;
}

static const char *unit_folder(struct at_dwarf_lines *lines, const struct at_line_table *table,
                               const struct at_line_files *files)
{
    if (table->program.encoding.version >= 5)
        return files->folders.count ? files->folders.items[0] : NULL;
    const struct at_program_owner *owner;
    if (!at_dwarf_units_of_program(lines->units, table->offset, &owner))
        return NULL;
    const struct at_dwarf_unit *unit = &lines->units->list.items[owner->unit];
    return at_unit_text(unit, unit->comp_dir);
}

static void append_folder(struct at_buffer *path, const char *folder)
{
    if (!folder || !*folder)
        return;
    at_buffer_text(path, folder);
    if (!at_ends_with(folder, "/"))
        at_buffer_text(path, "/");
}

/* With a relative root, as -fdebug-prefix-map makes, a folder may already start from above it. */
static bool lies_under(const char *path, const char *root)
{
    return at_starts_with(path, root) && (path[strlen(root)] == '/' || !path[strlen(root)]);
}

static void join_path(struct at_buffer *path, const char *root, struct at_line_file file)
{
    const char *outermost = file.name[0] == '/' || !file.folder ? file.name : file.folder;
    if (outermost[0] != '/' && root && !lies_under(outermost, root))
        append_folder(path, root);
    if (outermost != file.name)
        append_folder(path, file.folder);
    at_buffer_text(path, file.name);
}

/* False without memory. */
static bool list_files(struct at_dwarf_lines *lines, struct at_line_table *table)
{
    if (!at_line_files_read(&table->files, &table->program, lines->units->sections))
        return false;
    table->root = unit_folder(lines, table, &table->files);
    table->paths = calloc(table->files.list.count + 1, sizeof(*table->paths));
    return table->paths;
}

/* NULL without memory. */
static const char *intern_path(struct at_dwarf_lines *lines, const char *root,
                               struct at_line_file file)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer path = {0};
    join_path(&path, root, file);
    if (path.failed)
        return NULL;
    pthread_mutex_lock(&lines->lock);
    const char *interned = at_strings_intern(&lines->paths, path.data, path.size);
    pthread_mutex_unlock(&lines->lock);
    return interned;
}

/* A C++ unit lists hundreds of headers, and has code in few of them. */
const char *at_dwarf_lines_path(struct at_dwarf_lines *lines, struct at_line_table *table,
                                uint32_t file)
{
    if (at_once_begin(&table->naming)) {
        if (!list_files(lines, table))
            *lines->units->sections->starved = true;
        at_once_end(&table->naming);
    }
    if (!table->paths || file >= table->files.list.count)
        return NULL;
    const char *path = table->paths[file];
    struct at_line_file entry = table->files.list.items[file];
    if (path || !entry.name || !*entry.name)
        return path;
    /* Threads that get here together store the same string. */
    path = intern_path(lines, table->root, entry);
    if (!path)
        *lines->units->sections->starved = true;
    table->paths[file] = path;
    return path;
}
