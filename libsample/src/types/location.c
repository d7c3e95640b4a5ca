#include "types/location.h"

#include <dwarf.h>

bool at_location_is_single(Dwarf_Attribute *attribute, unsigned lowest, unsigned highest,
                           unsigned *ret)
{
    Dwarf_Op *operation;
    size_t count;
    if (dwarf_getlocation(attribute, &operation, &count) != 0 || count != 1)
        return false;
    *ret = operation->atom - lowest;
    return operation->atom >= lowest && operation->atom <= highest;
}

static bool read_indexed_address(Dwarf_Attribute *attribute, const Dwarf_Op *operation,
                                 Dwarf_Addr *ret)
{
    Dwarf_Attribute address;
    return dwarf_getlocation_attr(attribute, operation, &address) == 0 &&
           dwarf_formaddr(&address, ret) == 0;
}

/* DW_OP_entry_value holds a further expression, which is a single register or of no use. */
static bool read_entry_register(Dwarf_Attribute *attribute, const Dwarf_Op *operation,
                                unsigned *ret)
{
    Dwarf_Attribute inner;
    return dwarf_getlocation_attr(attribute, operation, &inner) == 0 &&
           at_location_is_single(&inner, DW_OP_reg0, DW_OP_reg30, ret);
}

static void read_first(Dwarf_Attribute *attribute, const Dwarf_Op *operation,
                       struct at_piece *piece)
{
    unsigned atom = operation->atom;
    Dwarf_Addr number = operation->number;
    if (atom >= DW_OP_reg0 && atom <= DW_OP_reg31) {
        piece->place = AT_PIECE_COMPUTED;
        piece->base = atom - DW_OP_reg0;
        number = 0;
    } else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
        piece->place = AT_PIECE_IN_MEMORY;
        piece->base = atom - DW_OP_breg0;
    } else if (atom == DW_OP_fbreg) {
        piece->place = AT_PIECE_IN_MEMORY;
        piece->base = AT_FRAME_BASE;
    } else if (atom == DW_OP_addr ||
               (atom == DW_OP_addrx && read_indexed_address(attribute, operation, &number))) {
        piece->place = AT_PIECE_AT_ADDRESS;
    } else if ((atom == DW_OP_entry_value || atom == DW_OP_GNU_entry_value) &&
               read_entry_register(attribute, operation, &piece->base)) {
        piece->place = AT_PIECE_ON_ENTRY;
        number = 0;
    }
    piece->displacement = (int64_t)number;
}

static void read_further(const Dwarf_Op *operation, struct at_piece *piece)
{
    bool is_address = piece->place == AT_PIECE_IN_MEMORY || piece->place == AT_PIECE_AT_ADDRESS;
    if (operation->atom == DW_OP_plus_uconst && is_address)
        piece->displacement = (int64_t)((uint64_t)piece->displacement + operation->number);
    else if (operation->atom == DW_OP_stack_value && piece->place == AT_PIECE_IN_MEMORY)
        piece->place = AT_PIECE_COMPUTED;
    else if (operation->atom != DW_OP_stack_value || piece->place != AT_PIECE_ON_ENTRY)
        piece->place = AT_PIECE_ELSEWHERE;
}

bool at_expression_next_piece(struct at_expression *expression, struct at_piece *piece)
{
    if (!expression->count)
        return false;
    *piece = (struct at_piece){.offset = piece->offset + piece->size, .size = UINT64_MAX};
    for (bool is_first = true; expression->count; is_first = false) {
        const Dwarf_Op *operation = expression->operations++;
        expression->count--;
        /* After a piece that is counted in bits, the offsets of the others would be wrong. */
        if (operation->atom == DW_OP_bit_piece)
            return false;
        if (operation->atom == DW_OP_piece) {
            piece->size = operation->number;
            break;
        }
        if (is_first)
            read_first(expression->attribute, operation, piece);
        else
            read_further(operation, piece);
    }
    return true;
}
