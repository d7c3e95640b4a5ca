/* A64, A32 and T32 instructions as text, through LLVM where it is installed. */
#pragma once

#include "sample/code.h"
#include "support/buffer.h"
#include "support/warnings.h"

/* It belongs to one thread at a time. */
struct at_disassembler;

/*
 * It is no error if LLVM is absent. A few encodings of T32 mean something else on an M-profile
 * core, and `capture` tells which kind ran; it may be NULL.
 */
AT_MUST_USE struct at_error *at_disassembler_create(const struct at_capture *capture,
                                                    struct at_disassembler **ret);
void at_disassembler_destroy(struct at_disassembler *disassembler);
AT_DEFINE_AUTO(struct at_disassembler, at_disassembler_destroy)

/* Warns if LLVM is absent, and says how to get it. */
void at_disassembler_warn(const struct at_disassembler *disassembler, struct at_warnings *warnings);

/*
 * All of the instruction's bytes must be there. One that is not known is shown as ".inst 0x...". A
 * target is an address like the point's own, with its function if that is another.
 */
void at_disassemble(struct at_disassembler *disassembler, struct at_buffer *out,
                    const struct at_code_point *point);
