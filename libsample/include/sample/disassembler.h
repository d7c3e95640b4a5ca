/* A64 instructions as text, through Capstone where it is installed. */
#pragma once

#include "support/buffer.h"

struct at_disassembler;

/* NULL if there is no Capstone, which the functions below accept. */
struct at_disassembler *at_disassembler_create(void);
void at_disassembler_destroy(struct at_disassembler *disassembler);
AT_DEFINE_AUTO(struct at_disassembler, at_disassembler_destroy)

/* A word that it does not know is shown as ".inst 0x...". */
void at_disassemble(struct at_disassembler *disassembler, struct at_buffer *out, uint32_t word,
                    uint64_t address);
