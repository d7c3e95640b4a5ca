/* LLVM's C disassembler. It is loaded on demand, since linking it would slow every command's start.
 */
#pragma once

#include "support/error.h"

enum at_llvm_target {
    AT_LLVM_A64,
    AT_LLVM_A32,
    AT_LLVM_T32,
    AT_LLVM_T32_M_PROFILE,
    AT_LLVM_TARGETS,
};

enum {
    AT_LLVM_TEXT = 160
};

struct at_llvm;

/* What the user can do when there is none. */
extern const char at_llvm_hint[];

/* Gives NULL, and no error, if no LLVM is at hand. */
AT_MUST_USE struct at_error *at_llvm_create(struct at_llvm **ret);
void at_llvm_destroy(struct at_llvm *llvm);

/*
 * Reads the first instruction of `code`; false if it is not known. In T32 it remembers the IT or
 * VPT block that is open from one call to the next.
 */
bool at_llvm_read(struct at_llvm *llvm, enum at_llvm_target target, struct at_span code,
                  char text[AT_LLVM_TEXT]);
