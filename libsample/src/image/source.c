#include "image/source.h"

#include <dwarf.h>

#include "image/symbols.h"
#include "support/text.h"

enum {
    DEPTH_LIMIT = 512,
    GNU_DISCRIMINATOR = 0x2136, /* an attribute that older dwarf.h lacks */
};

/* Holds from its address to the next row's. Line 0 means unknown. */
struct row {
    uint64_t address;
    uint32_t file, line, column, discriminator;
};

/* A function, or one inlined copy of it. */
struct scope {
    const char *function;
    struct at_declaration declaration;
    uint32_t function_line;
    uint32_t caller; /* index + 1 of the scope that it was inlined into, or 0 */
    struct row call;
};

struct at_source_unit {
    Dwarf_Die die;
    atomic_bool has_rows, has_scopes;
    AT_VECTOR(const char *) files;
    AT_VECTOR(struct row) rows;
    AT_VECTOR(struct scope) scopes;
    AT_VECTOR(const char *) inlined; /* the linkage names of the inlined scopes */
    struct at_address_ranges ranges; /* of the scopes */
};

/* The loaders return false without memory. Damaged information is left out. */
typedef bool unit_loader(struct at_source *source, struct at_source_unit *unit);

static bool add_ranges(const struct at_source *source, struct at_address_ranges *ranges,
                       Dwarf_Die *die, size_t value)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start >= source->text_start && !at_address_ranges_add(ranges, start, end, value))
            return false;
    return true;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static uint32_t number_of(Dwarf_Attribute *attribute)
{
    Dwarf_Word value;
    return dwarf_formudata(attribute, &value) == 0 ? (uint32_t)value : 0;
}

static const char *join_path(struct at_source *source, const char *folder, const char *name)
{
    /* libdw has already joined the names that lie in the compile directory itself. */
    if (name[0] == '/' || !folder || !*folder ||
        (at_starts_with(name, folder) && name[strlen(folder)] == '/'))
        return at_strings_intern(&source->strings, name, strlen(name));
    AT_AUTO_FREE char *path = malloc(strlen(folder) + strlen(name) + 2);
    if (!path)
        return NULL;
    char *end = stpcpy(stpcpy(stpcpy(path, folder), at_ends_with(folder, "/") ? "" : "/"), name);
    return at_strings_intern(&source->strings, path, (size_t)(end - path));
}

static bool load_files(struct at_source *source, struct at_source_unit *unit)
{
    Dwarf_Files *files;
    size_t count;
    if (dwarf_getsrcfiles(&unit->die, &files, &count) != 0)
        return true;
    const char *folder = text_of(&unit->die, DW_AT_comp_dir);
    for (size_t i = 0; i < count; i++) {
        const char *name = dwarf_filesrc(files, i, NULL, NULL), *path = NULL;
        /* Before DWARF 5 there is no file 0, and libdw puts question marks there. */
        if (name && strcmp(name, "???") != 0 && !(path = join_path(source, folder, name)))
            return false;
        if (!at_vector_push(&unit->files, path))
            return false;
    }
    return true;
}

static struct row read_row(Dwarf_Line *line)
{
    Dwarf_Addr address = 0;
    Dwarf_Files *files;
    size_t file;
    int number = 0, column = 0;
    unsigned discriminator = 0;
    bool ends = true;
    dwarf_lineaddr(line, &address);
    dwarf_lineendsequence(line, &ends);
    if (ends || dwarf_line_file(line, &files, &file) != 0)
        return (struct row){.address = address};
    dwarf_lineno(line, &number);
    dwarf_linecol(line, &column);
    dwarf_linediscriminator(line, &discriminator);
    return (struct row){address, (uint32_t)file, (uint32_t)number, (uint32_t)column, discriminator};
}

static bool load_rows(struct at_source *source, struct at_source_unit *unit)
{
    Dwarf_Lines *lines;
    size_t count;
    if (dwarf_getsrclines(&unit->die, &lines, &count) != 0)
        return true;
    if (!load_files(source, unit))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct row row = read_row(dwarf_onesrcline(lines, i));
        /* Of several rows at one address, only the last covers an instruction. */
        if (unit->rows.count && at_vector_last(&unit->rows)->address == row.address)
            unit->rows.count--;
        if (!at_vector_push(&unit->rows, row))
            return false;
    }
    return true;
}

/* The line of a method's class, which is reached through the type of `this`. */
static uint32_t line_of_class(Dwarf_Die *method)
{
    const int most_steps = 6; /* the parameter, the pointer, the class, and their qualifiers */
    Dwarf_Attribute attribute;
    Dwarf_Die die;
    Dwarf_Attribute *link = dwarf_attr_integrate(method, DW_AT_object_pointer, &attribute);
    for (int step = 0; step < most_steps && dwarf_formref_die(link, &die); step++) {
        if (dwarf_tag(&die) == DW_TAG_structure_type || dwarf_tag(&die) == DW_TAG_class_type)
            return number_of(dwarf_attr_integrate(&die, DW_AT_decl_line, &attribute));
        link = dwarf_attr_integrate(&die, DW_AT_type, &attribute);
    }
    return 0;
}

static bool name_scope(struct at_source *source, Dwarf_Die *die, struct scope *scope)
{
    const char *name = text_of(die, DW_AT_linkage_name);
    name = name ? name : text_of(die, DW_AT_MIPS_linkage_name);
    scope->declaration.name = text_of(die, DW_AT_name);
    name = name ? name : scope->declaration.name;
    scope->declaration.linkage_name = name;
    scope->declaration.line = scope->function_line ?: line_of_class(die);
    scope->function = name ? at_demangle(&source->names, name) : NULL;
    return !name || scope->function;
}

/* `current` is the enclosing scope on entry, and this one on return if it has code. */
static bool add_scope(struct at_source *source, struct at_source_unit *unit, Dwarf_Die *die,
                      uint32_t *current)
{
    if (!dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_hasattr(die, DW_AT_ranges))
        return true;
    Dwarf_Attribute attribute;
    struct scope scope = {.function_line =
                              number_of(dwarf_attr_integrate(die, DW_AT_decl_line, &attribute))};
    if (dwarf_tag(die) == DW_TAG_inlined_subroutine) {
        scope.caller = *current;
        scope.call.file = number_of(dwarf_attr(die, DW_AT_call_file, &attribute));
        scope.call.line = number_of(dwarf_attr(die, DW_AT_call_line, &attribute));
        scope.call.column = number_of(dwarf_attr(die, DW_AT_call_column, &attribute));
        scope.call.discriminator = number_of(dwarf_attr(die, GNU_DISCRIMINATOR, &attribute));
    }
    if (!name_scope(source, die, &scope) || !at_vector_push(&unit->scopes, scope))
        return false;
    const char *name = scope.declaration.linkage_name;
    if (scope.caller && name && !at_vector_push(&unit->inlined, name))
        return false;
    *current = (uint32_t)unit->scopes.count;
    return add_ranges(source, &unit->ranges, die, unit->scopes.count - 1);
}

/* `seen` is the last entry's offset. It must rise, or bad sibling links could repeat the work. */
static bool walk(struct at_source *source, struct at_source_unit *unit, Dwarf_Die *parent,
                 uint32_t enclosing, unsigned depth, Dwarf_Off *seen)
{
    Dwarf_Die die;
    if (depth > DEPTH_LIMIT || dwarf_child(parent, &die) != 0)
        return true;
    do {
        if (dwarf_dieoffset(&die) <= *seen)
            return true;
        *seen = dwarf_dieoffset(&die);
        int tag = dwarf_tag(&die);
        uint32_t current = enclosing;
        if ((tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
            !add_scope(source, unit, &die, &current))
            return false;
        if (!walk(source, unit, &die, current, depth + 1, seen))
            return false;
    } while (dwarf_siblingof(&die, &die) == 0);
    return true;
}

static bool load_scopes(struct at_source *source, struct at_source_unit *unit)
{
    Dwarf_Off seen = 0;
    bool complete = walk(source, unit, &unit->die, 0, 0, &seen);
    at_address_ranges_sort(&unit->ranges);
    return complete;
}

/* A unit need not state its addresses; its line table has them too. */
static bool add_ranges_of_rows(struct at_source *source, struct at_source_unit *unit, size_t index)
{
    unit->has_rows = true;
    if (!load_rows(source, unit))
        return false;
    for (size_t i = 0; i + 1 < unit->rows.count; i++) {
        const struct row *row = &unit->rows.items[i];
        if (row->line && row->address >= source->text_start &&
            !at_address_ranges_add(&source->ranges, row->address, row[1].address, index))
            return false;
    }
    return true;
}

static bool list_units(struct at_source *source)
{
    Dwarf_Die die;
    uint8_t type;
    for (Dwarf_CU *cu = NULL; !dwarf_get_units(source->dwarf, cu, &cu, NULL, &type, &die, NULL);) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        size_t index = source->units.count;
        if (!at_vector_push(&source->units, (struct at_source_unit){.die = die}))
            return false;
        bool stated = dwarf_hasattr(&die, DW_AT_high_pc) || dwarf_hasattr(&die, DW_AT_ranges);
        if (stated ? !add_ranges(source, &source->ranges, &die, index)
                   : !add_ranges_of_rows(source, at_vector_last(&source->units), index))
            return false;
    }
    return true;
}

void at_source_load(struct at_source *source, const struct at_elf *elf, Dwarf *dwarf)
{
    source->dwarf = dwarf;
    source->text_start = UINT64_MAX;
    for (struct at_elf_section section = {0}; at_elf_next_section(elf, &section);)
        if (at_elf_is_text(&section))
            source->text_start = AT_MIN(source->text_start, section.header.sh_addr);
    if (!list_units(source))
        *source->starved = true;
    at_address_ranges_sort(&source->ranges);
}

void at_source_deinit(struct at_source *source)
{
    at_vector_for_each (unit, &source->units) {
        at_vector_deinit(&unit->files);
        at_vector_deinit(&unit->rows);
        at_vector_deinit(&unit->scopes);
        at_vector_deinit(&unit->inlined);
        at_address_ranges_deinit(&unit->ranges);
    }
    at_vector_deinit(&source->units);
    at_address_ranges_deinit(&source->ranges);
    at_strings_deinit(&source->strings);
    at_arena_deinit(&source->names);
    dwarf_end(source->dwarf);
}

static void load_once(struct at_source *source, struct at_source_unit *unit, atomic_bool *done,
                      unit_loader *load)
{
    if (AT_LIKELY(*done))
        return;
    pthread_mutex_lock(source->lock);
    if (!*done && !load(source, unit))
        *source->starved = true;
    *done = true;
    pthread_mutex_unlock(source->lock);
}

static struct at_source_unit *unit_at(struct at_source *source, uint64_t address)
{
    const struct at_address_range *range = at_address_ranges_find(&source->ranges, address);
    if (!range)
        return NULL;
    struct at_source_unit *unit = &source->units.items[range->value];
    load_once(source, unit, &unit->has_rows, load_rows);
    return unit;
}

static struct at_frame place_of(const struct at_source_unit *unit, const struct row *row)
{
    if (!row || !row->line || row->file >= unit->files.count)
        return (struct at_frame){0};
    return (struct at_frame){.file = unit->files.items[row->file],
                             .line = row->line,
                             .column = row->column,
                             .discriminator = row->discriminator};
}

static const struct row *row_at(const struct at_source_unit *unit, uint64_t address)
{
    size_t count = at_count_up_to(unit->rows.items, unit->rows.count, sizeof(struct row), address);
    return count ? &unit->rows.items[count - 1] : NULL;
}

bool at_source_line(struct at_source *source, uint64_t address, struct at_frame *ret)
{
    const struct at_source_unit *unit = unit_at(source, address);
    *ret = unit ? place_of(unit, row_at(unit, address)) : (struct at_frame){0};
    return ret->file;
}

size_t at_source_frames(struct at_source *source, uint64_t address, struct at_frame *frames,
                        size_t capacity)
{
    struct at_source_unit *unit = capacity ? unit_at(source, address) : NULL;
    if (!unit)
        return 0;
    load_once(source, unit, &unit->has_scopes, load_scopes);
    const struct row *row = row_at(unit, address);
    const struct at_address_range *range = at_address_ranges_find(&unit->ranges, address);
    if (!range) {
        frames[0] = place_of(unit, row);
        return frames[0].file != NULL;
    }
    size_t count = 0;
    for (size_t next = range->value + 1; next && count < capacity; count++) {
        const struct scope *scope = &unit->scopes.items[next - 1];
        frames[count] = place_of(unit, row);
        frames[count].function = scope->function;
        frames[count].function_line = scope->function_line;
        frames[count].declaration = scope->declaration;
        row = &scope->call;
        next = scope->caller;
    }
    return count;
}

size_t at_source_inlined_in_unit(struct at_source *source, uint64_t address,
                                 const char *const **ret)
{
    struct at_source_unit *unit = unit_at(source, address);
    *ret = NULL;
    if (!unit)
        return 0;
    load_once(source, unit, &unit->has_scopes, load_scopes);
    *ret = unit->inlined.items;
    return unit->inlined.count;
}
