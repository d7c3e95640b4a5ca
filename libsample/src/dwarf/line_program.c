#include "dwarf/line_program.h"

#include <dwarf.h>

bool at_line_program_take(struct at_cursor *section, struct at_line_program *ret)
{
    *ret = (struct at_line_program){0};
    struct at_encoding *encoding = &ret->encoding;
    struct at_cursor rest = at_cursor_unit(section, &encoding->offset_size);
    encoding->version = (uint16_t)at_cursor_fixed(&rest, sizeof(uint16_t));
    if (encoding->version >= 5) {
        encoding->address_size = at_cursor_u8(&rest);
        at_cursor_take(&rest, 1); /* the size of a segment selector */
    }
    struct at_cursor header = at_cursor_slice(&rest, at_cursor_fixed(&rest, encoding->offset_size));
    ret->instruction_size = at_cursor_u8(&header);
    if (encoding->version >= 4)
        at_cursor_take(&header, 1); /* operations to an instruction, of which Arm has one */
    ret->default_is_stmt = at_cursor_u8(&header);
    ret->line_base = (int8_t)at_cursor_u8(&header);
    ret->line_range = at_cursor_u8(&header);
    ret->opcode_base = at_cursor_u8(&header);
    ret->operand_counts = at_cursor_here(&header);
    at_cursor_take(&header, ret->opcode_base - 1U);
    ret->tables = header;
    ret->opcodes = rest;
    return !header.overrun && encoding->version >= 2 && encoding->version <= 5 && ret->line_range;
}

enum outcome {
    NO_ROW,
    ROW,
    END_OF_SEQUENCE,
};

AT_INLINE enum outcome run_extended(struct at_cursor *opcodes, struct at_line_row *state)
{
    struct at_cursor operands = at_cursor_slice(opcodes, at_cursor_uleb(opcodes));
    uint8_t opcode = at_cursor_u8(&operands);
    if (opcode == DW_LNE_set_address)
        state->address = at_cursor_fixed(&operands, at_cursor_left(&operands));
    else if (opcode == DW_LNE_set_discriminator)
        state->position.discriminator = (uint32_t)at_cursor_uleb(&operands);
    return opcode == DW_LNE_end_sequence ? END_OF_SEQUENCE : NO_ROW;
}

AT_INLINE uint64_t special_advance(const struct at_line_program *program, unsigned opcode)
{
    return (uint64_t)((opcode - program->opcode_base) / program->line_range) *
           program->instruction_size;
}

AT_INLINE enum outcome run_opcode(const struct at_line_program *program, struct at_cursor *opcodes,
                                  struct at_line_row *state)
{
    struct at_line_position *position = &state->position;
    uint8_t opcode = at_cursor_u8(opcodes);
    if (opcode >= program->opcode_base) {
        state->address += special_advance(program, opcode);
        position->line +=
            (uint32_t)(program->line_base + (opcode - program->opcode_base) % program->line_range);
        return ROW;
    }
    switch (opcode) {
    case 0:
        return run_extended(opcodes, state);
    case DW_LNS_copy:
        return ROW;
    case DW_LNS_advance_pc:
        state->address += at_cursor_uleb(opcodes) * program->instruction_size;
        break;
    case DW_LNS_const_add_pc:
        state->address += special_advance(program, UINT8_MAX);
        break;
    case DW_LNS_fixed_advance_pc:
        state->address += at_cursor_fixed(opcodes, sizeof(uint16_t));
        break;
    case DW_LNS_advance_line:
        position->line += (uint32_t)at_cursor_sleb(opcodes);
        break;
    case DW_LNS_set_file:
        position->file = (uint32_t)at_cursor_uleb(opcodes);
        break;
    case DW_LNS_set_column:
        position->column = (uint32_t)at_cursor_uleb(opcodes);
        break;
    default:
        for (unsigned i = 0; i < program->operand_counts[opcode - 1]; i++)
            at_cursor_uleb(opcodes);
    }
    return NO_ROW;
}

bool at_line_program_skim(const struct at_line_program *program, struct at_cursor *opcodes,
                          uint64_t *ret_start, uint64_t *ret_end)
{
    struct at_cursor cursor = *opcodes; /* a copy, which can stay in registers */
    struct at_line_row state = {0};
    uint64_t start = UINT64_MAX, end = 0;
    enum outcome outcome = NO_ROW;
    while (outcome != END_OF_SEQUENCE && at_cursor_left(&cursor)) {
        outcome = run_opcode(program, &cursor, &state);
        if (outcome != NO_ROW) {
            start = AT_MIN(start, state.address);
            end = AT_MAX(end, state.address);
        }
    }
    *opcodes = cursor;
    *ret_start = start;
    *ret_end = end;
    return outcome == END_OF_SEQUENCE;
}

static int compare_rows(const void *left, const void *right)
{
    const struct at_line_row *a = left, *b = right;
    return AT_COMPARE(a->address, b->address) ?: AT_COMPARE(a->position.line, b->position.line);
}

bool at_line_program_run(const struct at_line_program *program, struct at_cursor opcodes,
                         at_line_rows *ret)
{
    struct at_line_row state = {.position = {.file = 1, .line = 1}};
    bool is_sorted = true;
    while (at_cursor_left(&opcodes)) {
        enum outcome outcome = run_opcode(program, &opcodes, &state);
        if (outcome == END_OF_SEQUENCE)
            break;
        if (outcome == NO_ROW)
            continue;
        /* Of several rows at one address, only the last covers an instruction. */
        if (ret->count && at_vector_last(ret)->address == state.address)
            ret->count--;
        is_sorted &= !ret->count || at_vector_last(ret)->address < state.address;
        if (!at_vector_push(ret, state))
            return false;
        state.position.discriminator = 0;
    }
    if (!is_sorted)
        at_vector_sort(ret, compare_rows);
    return true;
}

bool at_line_program_list_statements(const struct at_line_program *program,
                                     struct at_cursor opcodes, at_line_rows *ret)
{
    struct at_line_row state = {.position = {.file = 1, .line = 1}};
    bool is_stmt = program->default_is_stmt;
    while (at_cursor_left(&opcodes)) {
        uint8_t opcode = *at_cursor_here(&opcodes);
        if (opcode == DW_LNS_negate_stmt && opcode < program->opcode_base)
            is_stmt = !is_stmt;
        enum outcome outcome = run_opcode(program, &opcodes, &state);
        if (outcome == END_OF_SEQUENCE)
            break;
        if (outcome == NO_ROW)
            continue;
        /* Their order at one address matters, so rows that go backwards are dropped, not sorted. */
        bool is_in_order = !ret->count || at_vector_last(ret)->address <= state.address;
        if (is_stmt && is_in_order && !at_vector_push(ret, state))
            return false;
        state.position.discriminator = 0;
    }
    return true;
}

static bool add_file(struct at_line_files *files, const char *name, uint64_t folder)
{
    struct at_line_file file = {.name = name};
    if (folder < files->folders.count)
        file.folder = files->folders.items[folder];
    else
        file.name = NULL;
    return at_vector_push(&files->list, file);
}

/* Before DWARF 5, both tables count from 1, and end with an empty name. */
static bool read_old_tables(struct at_line_files *files, struct at_cursor *tables)
{
    if (!at_vector_push(&files->folders, NULL) || !add_file(files, NULL, 0))
        return false;
    for (const char *folder; (folder = at_cursor_string(tables)) && *folder;) {
        if (!at_vector_push(&files->folders, folder))
            return false;
    }
    for (const char *name; (name = at_cursor_string(tables)) && *name;) {
        if (!add_file(files, name, at_cursor_uleb(tables)))
            return false;
        at_cursor_uleb(tables); /* its time */
        at_cursor_uleb(tables); /* its size */
    }
    return true;
}

static const char *path_of(struct at_dwarf_sections *sections, struct at_form_value value)
{
    if (value.form == DW_FORM_line_strp)
        return at_dwarf_string(sections, AT_DEBUG_LINE_STR, value.number);
    if (value.form == DW_FORM_strp)
        return at_dwarf_string(sections, AT_DEBUG_STR, value.number);
    return value.text;
}

/* From DWARF 5, each table starts with the content and the form of its columns. */
static bool read_table(struct at_line_files *files, struct at_cursor *tables,
                       struct at_encoding encoding, struct at_dwarf_sections *sections,
                       bool holds_folders)
{
    unsigned columns = at_cursor_u8(tables);
    const struct at_cursor formats = *tables;
    for (unsigned i = 0; i < 2 * columns; i++)
        at_cursor_uleb(tables);
    uint64_t count = at_cursor_uleb(tables);
    count = AT_MIN(count, at_cursor_left(tables));
    for (; count && !tables->overrun; count--) {
        struct at_cursor format = formats;
        const char *path = NULL;
        uint64_t folder = 0;
        for (unsigned i = 0; i < columns; i++) {
            uint64_t content = at_cursor_uleb(&format);
            unsigned form = (unsigned)at_cursor_uleb(&format);
            struct at_form_value value = at_form_read(tables, form, encoding);
            if (content == DW_LNCT_path)
                path = path_of(sections, value);
            else if (content == DW_LNCT_directory_index)
                folder = value.number;
        }
        if (holds_folders ? !at_vector_push(&files->folders, path) : !add_file(files, path, folder))
            return false;
    }
    return true;
}

bool at_line_files_read(struct at_line_files *files, const struct at_line_program *program,
                        struct at_dwarf_sections *sections)
{
    struct at_cursor tables = program->tables;
    if (program->encoding.version < 5)
        return read_old_tables(files, &tables);
    return read_table(files, &tables, program->encoding, sections, true) &&
           read_table(files, &tables, program->encoding, sections, false);
}

void at_line_files_deinit(struct at_line_files *files)
{
    at_vector_deinit(&files->folders);
    at_vector_deinit(&files->list);
}
