#include "types/variables.h"

#include <dwarf.h>

#include "image/internal.h"

/* In place of an index: variables of unrelated types claim the register. */
#define DISPUTED UINT32_MAX

enum {
    NO_FRAME_BASE = AT_FRAME_BASE + 1
};

struct reader {
    struct at_variables *variables;
    struct at_debug *debug;
    const struct at_blocks *blocks;
    unsigned frame_base; /* a register, AT_FRAME_BASE for SP on entry, or NO_FRAME_BASE */
};

static unsigned read_frame_base(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    unsigned number;
    if (!dwarf_attr(function, DW_AT_frame_base, &attribute))
        return NO_FRAME_BASE;
    if (at_location_is_single(&attribute, DW_OP_reg0, DW_OP_reg31, &number))
        return number;
    if (at_location_is_single(&attribute, DW_OP_call_frame_cfa, DW_OP_call_frame_cfa, &number))
        return AT_FRAME_BASE;
    return NO_FRAME_BASE;
}

/* Of two claims on a register, the one that says more. */
static uint32_t settle(const struct at_variables *variables, uint32_t old, uint32_t new)
{
    if (!old || old == DISPUTED)
        return old ?: new;
    struct at_term a = variables->pointers.items[old - 1], b = variables->pointers.items[new - 1];
    if (at_term_encloses(a, b))
        return old;
    if (at_term_encloses(b, a))
        return new;
    if (llabs(a.offset) == llabs(b.offset))
        return DISPUTED;
    return llabs(a.offset) < llabs(b.offset) ? old : new;
}

static void add_pointer(const struct reader *reader, struct at_local found, struct at_term pointer)
{
    struct at_variables *variables = reader->variables;
    if (pointer.origin != AT_FROM_OBJECT)
        return;
    if (!at_vector_push(&variables->pointers, pointer)) {
        reader->debug->starved = true;
        return;
    }
    size_t start = at_blocks_count_below(reader->blocks, found.start);
    size_t end = at_blocks_count_below(reader->blocks, found.end);
    if (found.piece.place == AT_PIECE_ON_ENTRY) {
        start = reader->blocks->instructions.count;
        end = start + 1;
    }
    for (size_t i = start; i < end; i++) {
        uint32_t *claim = &variables->in_register[i][found.piece.base];
        *claim = settle(variables, *claim, (uint32_t)variables->pointers.count);
    }
}

/* The register is `distance` bytes short of an object of this type. */
static struct at_term pointer_before(const struct at_data_type *type, int64_t distance)
{
    return at_term_add(at_term_pointer(type), at_term_constant(-distance));
}

static void add_piece(const struct reader *reader, struct at_local found)
{
    struct at_piece *piece = &found.piece;
    if (piece->offset >= (uint64_t)found.type->size ||
        !at_term_is_constant(at_term_constant(piece->displacement)))
        return;
    piece->size = AT_MIN(piece->size, (uint64_t)found.type->size - piece->offset);
    bool is_value = piece->place == AT_PIECE_COMPUTED || piece->place == AT_PIECE_ON_ENTRY;
    bool is_on_stack = piece->base >= AT_STACK_POINTER || piece->base == AT_FRAME_POINTER;
    if (piece->place == AT_PIECE_IN_MEMORY && is_on_stack) {
        if (piece->base == AT_FRAME_BASE)
            piece->base = reader->frame_base;
        if (piece->base != NO_FRAME_BASE)
            reader->debug->starved |= !at_vector_push(&reader->variables->locals, found);
    } else if (piece->place == AT_PIECE_IN_MEMORY) {
        /* A large argument is passed by its address. */
        if (at_type_has_members(found.type) && piece->size == (uint64_t)found.type->size)
            add_pointer(reader, found, pointer_before(found.type, piece->displacement));
    } else if (is_value && piece->base < AT_STACK_POINTER && piece->size == AT_POINTER_BYTES) {
        const struct at_data_type *target =
            at_type_target_at(reader->debug, found.type, (int64_t)piece->offset);
        add_pointer(reader, found, pointer_before(target, piece->displacement));
    }
}

static void add_location(const struct reader *reader, struct at_local found,
                         struct at_expression expression)
{
    while (at_expression_next_piece(&expression, &found.piece))
        add_piece(reader, found);
}

static void add_variable(const struct reader *reader, Dwarf_Die *variable, Dwarf_Die *scope)
{
    Dwarf_Attribute attribute;
    if (!dwarf_attr(variable, DW_AT_location, &attribute))
        return;
    struct at_local found = {.type = at_type_of(reader->debug, variable)};
    struct at_expression expression = {.attribute = &attribute};
    Dwarf_Addr base;
    ptrdiff_t at = 0;
    /* A single location holds throughout the scope, and a list has addresses of its own. */
    if (dwarf_getlocation(&attribute, &expression.operations, &expression.count) == 0) {
        while ((at = dwarf_ranges(scope, at, &base, &found.start, &found.end)) > 0)
            add_location(reader, found, expression);
        return;
    }
    while ((at = dwarf_getlocations(&attribute, at, &base, &found.start, &found.end,
                                    &expression.operations, &expression.count)) > 0)
        add_location(reader, found, expression);
}

/* DWARF 5 and the GNU extension before it differ only in the names of the attributes. */
static void add_call(const struct reader *reader, Dwarf_Die *call, unsigned return_pc,
                     unsigned origin)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr after;
    Dwarf_Die callee;
    if (dwarf_formaddr(dwarf_attr(call, return_pc, &attribute), &after) != 0 ||
        !dwarf_formref_die(dwarf_attr(call, origin, &attribute), &callee))
        return;
    size_t count = at_blocks_count_below(reader->blocks, after);
    const struct at_data_type *result = at_type_of(reader->debug, &callee);
    if (!count || result->kind != AT_POINTER_TYPE)
        return;
    if (at_a64_classify(reader->blocks->instructions.items[count - 1].word).type == AT_A64_CALL)
        reader->variables->results[count - 1] = at_type_target_at(reader->debug, result, 0);
}

static void add_scope(const struct reader *reader, Dwarf_Die *scope, unsigned depth)
{
    at_die_for_each_child (child, scope) {
        int tag = dwarf_tag(&child);
        bool is_scope = tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine;
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            add_variable(reader, &child, scope);
        else if (tag == DW_TAG_call_site)
            add_call(reader, &child, DW_AT_call_return_pc, DW_AT_call_origin);
        else if (tag == DW_TAG_GNU_call_site)
            add_call(reader, &child, DW_AT_low_pc, DW_AT_abstract_origin);
        else if (is_scope && depth < AT_DEEPEST_NESTING)
            add_scope(reader, &child, depth + 1);
    }
}

/* A clone, whose name has a dot, or a static function may have had its parameters changed. */
static bool has_declared_parameters(const struct reader *reader, Dwarf_Die *function)
{
    const struct at_blocks *blocks = reader->blocks;
    uint64_t entry = blocks->instructions.items[blocks->list.items[blocks->entry].start].address;
    const struct at_symbol *symbol =
        at_symbol_table_find(&reader->debug->image->symbols.functions, entry);
    return symbol && !strchr(symbol->linkage_name, '.') &&
           dwarf_hasattr_integrate(function, DW_AT_external) &&
           !dwarf_hasattr(function, DW_AT_calling_convention);
}

static bool starts_with_loop(const struct at_blocks *blocks)
{
    at_vector_for_each (block, &blocks->list) {
        if (block->successors[0] == blocks->entry)
            return true;
    }
    return false;
}

/* Where the first instruction is in a loop, there is no address at which X0 holds only this. */
static void add_first_argument(const struct reader *reader, Dwarf_Die *function)
{
    if (!starts_with_loop(reader->blocks) || !has_declared_parameters(reader, function))
        return;
    at_die_for_each_child (child, function) {
        if (dwarf_tag(&child) != DW_TAG_formal_parameter)
            continue;
        struct at_local first = {.type = at_type_of(reader->debug, &child),
                                 .piece = {AT_PIECE_ON_ENTRY, .size = AT_POINTER_BYTES}};
        if (first.type->kind == AT_POINTER_TYPE)
            add_piece(reader, first);
        return;
    }
}

static bool is_written_in_c(Dwarf_Die *function)
{
    Dwarf_Die unit;
    int language = dwarf_diecu(function, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

bool at_variables_init(struct at_variables *variables, struct at_debug *debug, Dwarf_Die *function,
                       const struct at_blocks *blocks)
{
    *variables = (struct at_variables){
        .in_register = calloc(blocks->instructions.count + 1, sizeof(*variables->in_register)),
        .results = calloc(blocks->instructions.count, sizeof(*variables->results)),
        .has_temporaries = !is_written_in_c(function),
    };
    if (!variables->in_register || !variables->results) {
        debug->starved = true;
        return false;
    }
    struct reader reader = {variables, debug, blocks, read_frame_base(function)};
    add_scope(&reader, function, 0);
    add_first_argument(&reader, function);
    return !debug->starved;
}

void at_variables_deinit(struct at_variables *variables)
{
    at_vector_deinit(&variables->pointers);
    at_vector_deinit(&variables->locals);
    free(variables->in_register);
    free(variables->results);
}

void at_variables_refine(const struct at_variables *variables, size_t instruction,
                         struct at_term registers[AT_REGISTERS])
{
    for (unsigned i = 0; i < AT_STACK_POINTER; i++) {
        uint32_t claim = variables->in_register[instruction][i];
        if (!claim || (i == AT_FRAME_POINTER && registers[i].origin == AT_FROM_FRAME))
            continue;
        if (claim != DISPUTED)
            registers[i] = at_term_refine(registers[i], variables->pointers.items[claim - 1]);
        else if (registers[i].origin == AT_FROM_OBJECT)
            registers[i] = AT_ANY_TERM;
    }
}
