/*
 * Rows that are formatted one at a time and in order, from samples that were held. Source lines are
 * looked up only here, and so only for the rows that are shown.
 */
#pragma once

#include "listing/layout.h"

struct at_printer {
    struct at_session *session;
    const struct at_line_layout *layout;
    enum at_detail detail;
    struct at_map places;
    struct at_worker_lines *lines;
    size_t *lengths; /* unless NULL, rows are not written, but raise each field's greatest length */
};

/* The layout's lines must have been made. */
void at_printer_init(struct at_printer *printer, struct at_session *session,
                     const struct at_line_layout *layout, enum at_detail detail);
void at_printer_deinit(struct at_printer *printer);

AT_MUST_USE struct at_error *at_printer_site(struct at_printer *printer, struct at_place place,
                                             const struct at_site **ret);

/* It replaces the sample's site and note. */
AT_MUST_USE struct at_error *at_printer_row(struct at_printer *printer, struct at_sample *sample);

/* Texts in place of two fields, for people. NULL leaves a field as it is. */
struct at_remark {
    const char *location, *instruction;
    enum at_style style;
};

/* A row with those texts. Without a sample, which must have its site, the other fields are blank.
 */
void at_printer_remark(struct at_printer *printer, const struct at_sample *sample,
                       struct at_remark remark);
