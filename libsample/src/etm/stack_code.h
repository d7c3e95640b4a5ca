/*
 * Knowing by its code a function that moves the stack pointer to another frame, since binaries get
 * stripped, and every kernel and coroutine library has its own names.
 *
 * A jump, like longjmp, is short, and sets the stack pointer to a value that comes from its caller
 * or from memory other than the stack. Compiled code never does that. A switch also saves the old
 * value. The last step of a throw adds a register to the stack pointer as it returns, and so do a
 * few other functions, which costs only a look at the tables of handlers.
 */
#pragma once

#include "etm/functions.h"

/* `code` is one whole function. Unless it is A64, it may be A32 or T32, where only switches are
 * known. */
enum at_function_role at_role_of_code(struct at_span code, bool is_a64);

/* For A64 code whose end is unknown: the role of its first basic block, if that returns or jumps
 * away. */
enum at_function_role at_role_of_first_block(struct at_span code);
