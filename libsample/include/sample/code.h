/* The bytes of single instructions, in a file or a memory dump, and what they mean for the path. */
#pragma once

#include "sample/session.h"

/* One address among a binary's bytes. */
struct at_code_point {
    const uint8_t *bytes;   /* at the address; NULL if there are none */
    size_t before, after;   /* how many can be read ahead of `bytes`, and from it on */
    uint64_t address;       /* the file's own; in a memory dump, the run-time address */
    struct at_image *image; /* NULL for a memory dump */
    enum at_isa isa;
};

/* The instruction set is left as A64. */
struct at_code_point at_binary_code(const struct at_binary *binary, uint64_t offset);

/* The bytes that ran at a place, whose run-time address is `ip`. They may differ from its file's.
 */
struct at_code_point at_session_code(const struct at_session *session, struct at_place place,
                                     uint64_t ip);

/* The point must stay among its bytes. */
static inline struct at_code_point at_code_move(struct at_code_point point, ptrdiff_t distance)
{
    point.bytes += distance;
    point.before += (size_t)distance;
    point.after -= (size_t)distance;
    point.address += (uint64_t)distance;
    return point;
}

/* Of the instruction at a point. It can be more than the bytes that are there. */
uint32_t at_code_size(const struct at_code_point *point);

/* Whether an instruction of T32 starts at a point, if all that lies just ahead of it is code. */
bool at_code_is_boundary(const struct at_code_point *point);

/* The rest need all of the instruction's bytes. */
enum at_kind at_code_kind(const struct at_code_point *point);

/* The addresses that an instruction of A32 or T32 loads from among the code; else an empty window.
 */
struct at_window at_code_literal(const struct at_code_point *point);

/* The size of the instructions ahead of this one in its IT or VPT block, the opening one included.
 */
size_t at_code_block_lead(const struct at_code_point *point);
