#include "invocation.h"
#include "report/listing.h"

static struct at_error *dump(struct invocation *invocation, struct at_session *session,
                             void *context, struct at_pass_account *ret_account)
{
    (void)context;
    return at_dump_write(session, invocation->output, ret_account);
}

struct at_error *dump_main(struct invocation *invocation)
{
    return invocation_listing(invocation, AT_CONCERN_TRACE, dump, NULL);
}
