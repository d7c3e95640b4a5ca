#include "report/listing.h"
#include "run.h"

static struct at_error *dump(struct run *run, struct at_session *session, void *context,
                             struct at_pass_account *ret_account)
{
    (void)context;
    return at_dump_write(session, run->output, ret_account);
}

struct at_error *dump_main(struct run *run)
{
    return run_listing(run, AT_CONCERN_TRACE, dump, NULL);
}
