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

/* A profile has cells of only one of these types. */
static size_t count_cells(const struct at_profile *profile)
{
    return profile->cells.count + profile->operations.count + profile->accesses.count;
}

static size_t count_tasks(const struct at_profile *profile)
{
    return (count_cells(profile) + CELLS_PER_TASK - 1) / CELLS_PER_TASK;
}

static struct at_place place_of_cell(const struct at_profile *profile, size_t index)
{
    if (profile->operations.count)
        return profile->operations.items[index].place;
    if (profile->accesses.count)
        return profile->accesses.items[index].place;
    return profile->cells.items[index].place;
}

/* Cells are in the order of their binaries, so if one binary has most of them, it has this one. */
static struct at_place central_place(const struct at_profile *profile)
{
    return place_of_cell(profile, count_cells(profile) / 2);
}

static struct at_error *look_up_some(void *context, unsigned worker, size_t task)
{
    (void)worker;
    const struct preload *preload = context;
    size_t end = AT_MIN((task + 1) * CELLS_PER_TASK, count_cells(preload->profile));
    for (size_t i = task * CELLS_PER_TASK; i < end; i += STRIDE) {
        struct at_site site;
        AT_TRY(at_session_site(preload->session, place_of_cell(preload->profile, i),
                               preload->detail, &site));
    }
    return NULL;
}

/*
 * A section is one compressed stream, so only one thread can inflate .debug_info. The others read
 * the lines meanwhile, and then the last task inflates the other sections.
 */
static struct at_error *inflate_or_read_lines(void *context, unsigned worker, size_t task)
{
    const struct preload *preload = context;
    if (task && task <= count_tasks(preload->profile))
        return look_up_some(context, worker, task - 1);
    uint32_t binary = central_place(preload->profile).binary;
    struct at_image *image =
        binary == AT_NO_BINARY ? NULL : preload->session->binaries.items[binary].image;
    if (image)
        at_image_load_inlining(image);
    return NULL;
}

struct at_error *at_profile_preload(const struct at_profile *profile, struct at_session *session,
                                    enum at_detail detail)
{
    unsigned threads = session->options.threads;
    size_t tasks = count_tasks(profile);
    if (detail < AT_DETAIL_LINE || tasks < 2 || threads < 2)
        return NULL;
    /* The first look-up indexes the lines, which goes fastest with threads of its own. */
    struct at_site site;
    if (detail == AT_DETAIL_LINE)
        AT_TRY(at_session_site(session, central_place(profile), detail, &site));
    AT_AUTO(at_image_sharing_deinit) struct at_image_sharing sharing;
    at_image_sharing_init(&sharing, session->options.images, threads);
    if (detail > AT_DETAIL_LINE)
        AT_TRY(at_parallel_for(threads, tasks + 2, inflate_or_read_lines,
                               &(struct preload){profile, session, AT_DETAIL_LINE}));
    return at_parallel_for(threads, tasks, look_up_some,
                           &(struct preload){profile, session, detail});
}
