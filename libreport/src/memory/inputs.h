/* What the memory and sharing views do alike with their captures. */
#pragma once

#include "report/html.h"
#include "report/memory.h"
#include "sample/memory.h"

void at_inputs_deinit(struct at_memory_inputs *inputs);

/* Adds a session whose work is done, and which gave that many accesses. */
AT_MUST_USE struct at_error *at_inputs_add(struct at_memory_inputs *inputs,
                                           struct at_session *session,
                                           const struct at_pass_account *account, uint64_t accesses,
                                           bool named);

/* Each of these swaps a session's strings for ones that outlive it. False without memory. */
bool at_inputs_keep(struct at_memory_inputs *inputs, const char **text);
bool at_inputs_keep_key(struct at_memory_inputs *inputs, struct at_key *key);

/* It also writes `start` into the name. */
bool at_inputs_keep_data(struct at_memory_inputs *inputs, struct at_data *data);

/* With every column but the kind of branch. */
struct at_key at_key_of_access(const struct at_access *access);

/* The columns `data`, `data_kind` and `data_dso`. */
void at_data_add_to_row(struct at_row *row, const struct at_data *data);

/* By name, unknown last. */
int at_data_compare(const struct at_data *a, const struct at_data *b);
int at_compare_names(const char *a, const char *b);

/* A JSON report up to its first row, and from after its last. */
void at_view_open_json(struct at_json *json, const char *view, const struct at_row *totals);
void at_view_close_json(struct at_json *json, const struct at_memory_inputs *inputs);

/* Says what was read, and whether it is biased. */
void at_view_add_notes(struct at_page *page, const struct at_memory_inputs *inputs);

/* Adds a row with only the columns of a list that NULL ends, since a page has little room. */
void at_view_add_row(struct at_page *page, const struct at_row *row, const char *const *names);
