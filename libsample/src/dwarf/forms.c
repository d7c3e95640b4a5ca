#include "dwarf/forms.h"

#include <dwarf.h>

int at_form_size(unsigned form, struct at_encoding encoding)
{
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_flag:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
        return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
        return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
        return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sig8:
    case DW_FORM_ref_sup8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_addr:
        return encoding.address_size;
    case DW_FORM_ref_addr:
        return encoding.version == 2 ? encoding.address_size : encoding.offset_size;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
        return encoding.offset_size;
    default:
        return AT_VARIABLE_SIZE;
    }
}

static void read_variable(struct at_cursor *cursor, struct at_form_value *value)
{
    switch (value->form) {
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
        value->number = at_cursor_uleb(cursor);
        break;
    case DW_FORM_sdata:
        value->number = at_cursor_sleb(cursor);
        break;
    case DW_FORM_string:
        value->text = at_cursor_string(cursor);
        break;
    case DW_FORM_block:
    case DW_FORM_exprloc:
        at_cursor_take(cursor, at_cursor_uleb(cursor));
        break;
    case DW_FORM_block1:
        at_cursor_take(cursor, at_cursor_u8(cursor));
        break;
    case DW_FORM_block2:
        at_cursor_take(cursor, at_cursor_fixed(cursor, sizeof(uint16_t)));
        break;
    case DW_FORM_block4:
        at_cursor_take(cursor, at_cursor_fixed(cursor, sizeof(uint32_t)));
        break;
    default:
        at_cursor_fail(cursor);
    }
}

struct at_form_value at_form_read(struct at_cursor *cursor, unsigned form,
                                  struct at_encoding encoding)
{
    struct at_form_value value = {.form = form};
    if (form == DW_FORM_indirect)
        value.form = (unsigned)at_cursor_uleb(cursor);
    int size = at_form_size(value.form, encoding);
    if (size == AT_VARIABLE_SIZE)
        read_variable(cursor, &value);
    else
        value.number = at_cursor_fixed(cursor, (size_t)size);
    return value;
}

bool at_form_is_constant(unsigned form)
{
    return form == DW_FORM_data1 || form == DW_FORM_data2 || form == DW_FORM_data4 ||
           form == DW_FORM_data8 || form == DW_FORM_udata || form == DW_FORM_sdata ||
           form == DW_FORM_implicit_const;
}
