/* Debug sections, each behind a length of 16 bits. Every line and function in them is looked up. */
#include "dwarf/declarations.h"
#include "dwarf/lines.h"
#include "dwarf/scopes.h"
#include "fuzz.h"

enum {
    MOST_ADDRESSES = 64 /* of one sequence */
};

static void look_up(struct at_dwarf_lines *lines, struct at_dwarf_scopes *scopes, uint64_t address)
{
    struct at_line_position position;
    struct at_line_table *table = at_dwarf_lines_find(lines, address, &position);
    if (!table)
        return;
    const char *path = at_dwarf_lines_path(lines, table, position.file);
    assert(!path || strlen(path));
    const char *const *names;
    for (size_t i = at_dwarf_scopes_inlined(scopes, table->offset, &names); i-- > 0;)
        assert(strlen(names[i]) <= UINT16_MAX);
    const struct at_dwarf_scope *scope = at_dwarf_scopes_find(scopes, table->offset, address);
    for (; scope; scope = at_dwarf_scope_caller(scope)) {
        struct at_dwarf_declaration declaration = at_dwarf_declaration_of(scope->origin);
        assert(!declaration.name || strlen(declaration.linkage_name) <= UINT16_MAX);
        at_dwarf_lines_path(lines, table, scope->call.file);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    atomic_bool starved = false;
    atomic_uint threads = 1;
    struct at_cursor input = {.bytes = {data, size}};
    struct at_dwarf_sections sections = {
        .big_endian = at_cursor_u8(&input) & 1, .threads = &threads, .starved = &starved};
    /* Copies, so that a read past the end of one is seen. */
    uint8_t *copies[AT_DEBUG_SECTIONS];
    for (size_t i = 0; i < AT_DEBUG_SECTIONS; i++) {
        struct at_span bytes = at_cursor_slice(&input, at_cursor_u16(&input)).bytes;
        copies[i] = bytes.size ? memcpy(malloc(bytes.size), bytes.data, bytes.size) : NULL;
        sections.list[i].stored = (struct at_span){copies[i], bytes.size};
    }
    struct at_dwarf_units units = {.sections = &sections};
    struct at_dwarf_lines lines = {.units = &units};
    struct at_dwarf_scopes scopes = {.units = &units};
    look_up(&lines, &scopes, 0);
    at_vector_for_each (range, &lines.ranges.list) {
        for (uint64_t i = 0; i < MOST_ADDRESSES && range->start + 4 * i < range->end; i++)
            look_up(&lines, &scopes, range->start + 4 * i);
    }
    assert(!starved);
    at_dwarf_scopes_deinit(&scopes);
    at_dwarf_lines_deinit(&lines);
    at_dwarf_units_deinit(&units);
    at_dwarf_sections_deinit(&sections);
    for (size_t i = 0; i < AT_DEBUG_SECTIONS; i++)
        free(copies[i]);
    return 0;
}
