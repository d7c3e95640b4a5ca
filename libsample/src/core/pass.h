/* One pass over a session's trace, and the account that its workers fill in. */
#pragma once

#include "sample/session.h"

struct at_pass {
    struct at_session *session;
    struct at_pass_account account; /* guarded by the session's lock */
    struct at_pass_account *ret_account;
    struct at_image_sharing sharing;
};

/* Deinit the pass even on failure. That hands the account to `ret_account`, unless it is NULL. */
AT_MUST_USE struct at_error *at_pass_init(struct at_pass *pass, struct at_session *session,
                                          struct at_pass_account *ret_account);
void at_pass_deinit(struct at_pass *pass);

/* Adds to the account of a stream, from any thread. */
void at_pass_add(struct at_pass *pass, size_t stream, const struct at_account *part);
