#include "listing/dump.h"

struct at_error *at_dump_write(struct at_session *session, const struct at_output *output,
                               struct at_pass_account *ret_account)
{
    if (session->capture->trace == AT_TRACE_ETM)
        return at_dump_etm(session, output, ret_account);
    AT_TRY(at_dump_spe(session, output));
    return at_session_check(session, ret_account);
}
