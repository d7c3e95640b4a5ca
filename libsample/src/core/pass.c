#include "core/pass.h"

struct at_error *at_pass_init(struct at_pass *pass, struct at_session *session,
                              struct at_pass_account *ret_account)
{
    *pass = (struct at_pass){.session = session, .ret_account = ret_account};
    at_image_sharing_init(&pass->sharing, session->options.images, session->options.threads);
    for (size_t i = 0; i < session->capture->streams.count; i++)
        AT_TRY_ALLOC(at_vector_push(&pass->account.streams, (struct at_account){0}));
    for (size_t i = 0; i < session->binaries.count; i++)
        AT_TRY_ALLOC(at_vector_push(&pass->account.binaries, (struct at_binary_account){0}));
    return NULL;
}

void at_pass_deinit(struct at_pass *pass)
{
    at_image_sharing_deinit(&pass->sharing);
    at_vector_for_each (stream, &pass->account.streams)
        at_account_add(&pass->account.total, stream);
    if (pass->ret_account)
        *pass->ret_account = pass->account;
    else
        at_pass_account_deinit(&pass->account);
}

void at_pass_add(struct at_pass *pass, size_t stream, const struct at_account *part)
{
    pthread_mutex_lock(&pass->session->lock);
    at_account_add(&pass->account.streams.items[stream], part);
    pthread_mutex_unlock(&pass->session->lock);
}
