/* Reports look places up one after another, and would read debug information on one thread. */
#include "sample/profile.h"
#include "support/parallel.h"

enum {
    CELLS_PER_TASK = 1024,
    /* Neighbouring cells are mostly of one function, and a look-up loads all of that. */
    STRIDE = 4,
};

struct preload {
    const struct at_profile *profile;
    struct at_session *session;
    enum at_detail detail;
};

static struct at_error *look_up_some(void *context, unsigned worker, size_t task)
{
    (void)worker;
    const struct preload *preload = context;
    size_t end = AT_MIN((task + 1) * CELLS_PER_TASK, preload->profile->cells.count);
    for (size_t i = task * CELLS_PER_TASK; i < end; i += STRIDE) {
        struct at_site site;
        AT_TRY(at_session_site(preload->session, preload->profile->cells.items[i].place,
                               preload->detail, &site));
    }
    return NULL;
}

struct at_error *at_profile_preload(const struct at_profile *profile, struct at_session *session,
                                    enum at_detail detail)
{
    size_t tasks = (profile->cells.count + CELLS_PER_TASK - 1) / CELLS_PER_TASK;
    if (detail < AT_DETAIL_LINE || tasks < 2 || session->options.threads < 2)
        return NULL;
    return at_parallel_for(session->options.threads, tasks, look_up_some,
                           &(struct preload){profile, session, detail});
}
