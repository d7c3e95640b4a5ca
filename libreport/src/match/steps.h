/*
 * The steps of matching two builds, in the order in which they run. Before them, diff/binaries.c
 * has paired the binaries by build id, path, file name, or that name without its version.
 *
 * - Functions are paired by name and whole path, less each build's root folder. Overloads are told
 *   apart by their parameters, and lambdas by their code. Aliases, clones and parts (.constprop,
 *   .isra, .lto_priv, .llvm, .part, .cold) are one function. A function whose name is gone is
 *   paired with a new one that is clearly most like it.
 * - The lines of each function are aligned as in a text diff, wherever that function was inlined.
 *   The evidence is their distance from its start, their columns, and the fingerprints of their
 *   branches (sample/outline.h). A line that is replaced by another in the same place is taken to
 *   be that line, edited.
 * - Copies of a line stay apart where both builds inlined it through the same calls. The others are
 *   merged only until both builds have one.
 * - The rest of each function is aligned by fingerprints alone, together with any callee that only
 *   one side calls. This also serves for code without lines.
 *
 * A pair counts towards one function on both sides: the one that holds it in the new build. If
 * several do, it is the one that held it in the old build, or else the one that it was written in.
 * So inlining, splitting and renaming change no function's misses.
 */
#pragma once

#include "match/model.h"

/* functions.c: pairs the source functions, and then the compiled ones. */
AT_MUST_USE struct at_error *at_match_functions(struct at_model *model);

/* lines.c: aligns the lines of each pair of source functions. */
AT_MUST_USE struct at_error *at_match_lines(struct at_model *model);

/* copies.c: pairs the instructions of paired lines, keeping apart the copies that both builds have.
 */
AT_MUST_USE struct at_error *at_match_copies(struct at_model *model);

/* remainder.c: pairs what is left of each compiled function by its code, or else groups it. */
AT_MUST_USE struct at_error *at_match_remainder(struct at_model *model);
