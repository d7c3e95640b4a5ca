/*
 * Samples as lines. Most of a line repeats: what depends only on the site is made once for each
 * site, and what depends only on the thread, a few bits or a pair of sites is kept from the last
 * time.
 */
#pragma once

#include "listing/code_texts.h"
#include "listing/fields.h"
#include "listing/lines.h"

/* Neighbouring fields that depend on the same thing. */
struct at_stretch {
    size_t first, end;
    enum at_dependence dependence;
};

struct at_line_layout {
    const struct at_session *session;
    struct at_code_texts *texts;
    struct at_lines lines;
    struct at_fields fields;
    struct at_columns columns; /* of the fields, bound to the session */
    struct at_stretch stretches[AT_MOST_COLUMNS];
    size_t stretch_count;
    size_t limit; /* the bytes after which a line is cut; 0 for none */
};

/* Call it once all of those up to the fields are set, and again if the fields change. */
void at_layout_plan(struct at_line_layout *layout);

/* The text of every stretch that depends on the sample's site. It lives as long as the lines. */
AT_MUST_USE struct at_error *at_layout_note_site(const struct at_line_layout *layout,
                                                 struct at_worker_lines *lines,
                                                 const struct at_sample *sample, const void **ret);

void at_layout_append(const struct at_line_layout *layout, struct at_worker_lines *lines,
                      const struct at_sample *sample);

/* Cuts the line that began at `start`, if it is longer than the layout's limit. */
void at_layout_clip(const struct at_line_layout *layout, struct at_buffer *out, size_t start);
