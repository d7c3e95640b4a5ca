#include "sides.h"

void sides_deinit(struct sides *sides)
{
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        at_vector_deinit(&sides->of[side].paths);
        at_image_set_destroy(sides->of[side].images);
    }
}

/* Operands go to the sides that --old and --new leave empty. */
struct at_error *sides_init(struct sides *sides, const struct invocation *invocation)
{
    static const char *const defaults[AT_SIDES] = {"perf.data.old", "perf.data"};
    const option_values *operands = &invocation->options->values[OPTION_INPUT];
    size_t used = 0, named = 0;
    for (enum at_side which = 0; which < AT_SIDES; which++) {
        struct side *side = &sides->of[which];
        at_vector_for_each (path,
                            &invocation->options->values[which == AT_OLD ? OPTION_OLD : OPTION_NEW])
            AT_TRY_ALLOC(at_vector_push(&side->paths, *path));
        named += side->paths.count;
        if (!side->paths.count)
            AT_TRY_ALLOC(at_vector_push(
                &side->paths, used < operands->count ? operands->items[used++] : defaults[which]));
        side->search = invocation->search;
        side->search.symfs = option_value(invocation->options,
                                          which == AT_OLD ? OPTION_OLD_SYMFS : OPTION_NEW_SYMFS);
        if (side->search.symfs)
            AT_TRY(at_image_set_create(&side->search, &side->images));
    }
    if (named && used < operands->count)
        return at_error_with_hint(at_error_create("'%s' is on neither side", operands->items[used]),
                                  "put --old or --new ahead of each capture");
    return NULL;
}

struct at_error *sides_on_capture(struct invocation *invocation, const struct side *side,
                                  const char *path, struct at_file *opened, session_fn *work,
                                  void *context)
{
    struct at_image_set *shared = invocation->images;
    invocation->images = side->images ?: shared;
    struct at_error *error = invocation_on_opened(invocation, path, opened, work, context);
    invocation->images = shared;
    return error;
}

struct counting {
    struct at_stats *stats;
    bool named;
};

static struct at_error *add_capture(struct invocation *invocation, struct at_session *session,
                                    void *context)
{
    (void)invocation;
    const struct counting *counting = context;
    return at_stats_add(counting->stats, session, counting->named);
}

static struct at_error *read_run(struct invocation *invocation, const struct side *side,
                                 const char *path, struct at_stats *stats)
{
    AT_AUTO(at_file_deinit) struct at_file file = {0};
    AT_TRY(at_input_open(path, &file));
    if (at_stats_is_saved(file.bytes))
        return at_stats_load(stats, at_input_name(path), file.bytes, &invocation->filter);
    return sides_on_capture(invocation, side, path, &file, add_capture,
                            &(struct counting){stats, side->paths.count > 1});
}

struct at_error *sides_read_runs(struct invocation *invocation, const struct sides *sides,
                                 struct at_diff *diff)
{
    diff->request.with_reference = true;
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        at_vector_for_each (path, &sides->of[side].paths) {
            struct at_stats *stats;
            AT_TRY(at_diff_add_run(diff, side, &stats));
            AT_TRY(read_run(invocation, &sides->of[side], *path, stats));
        }
    }
    return NULL;
}
