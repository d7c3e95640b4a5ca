/*
 * Knowing a context switch by its code, since every kernel and coroutine library has its own name
 * for it. It is a short function that saves the stack pointer, and sets it to a value that comes
 * from its caller or from memory other than the stack. Compiled code never does that.
 */
#pragma once

#include "support/base.h"

/* `code` is one whole function. Unless it is A64, it may be A32 or T32. */
bool at_code_exchanges_stacks(struct at_span code, bool is_a64);
