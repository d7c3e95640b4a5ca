#include "sides.h"

#include "report/baseline.h"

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
        side->which = which;
        side->search = invocation->search;
        side->search.symfs = option_value(invocation->options,
                                          which == AT_OLD ? OPTION_OLD_SYMFS : OPTION_NEW_SYMFS);
        if (side->search.symfs)
            AT_TRY(at_image_set_create(&side->search, &side->images));
    }
    if (named && used < operands->count)
        return at_error_with_hint(
            at_error_create("cannot tell whether '%s' is an old or a new capture",
                            operands->items[used]),
            "put --old or --new before each capture");
    return NULL;
}

struct at_error *sides_on_capture(struct invocation *invocation, const struct side *side,
                                  const char *path, struct at_file *opened, session_fn *work,
                                  void *context)
{
    invocation->effects.has_side_capture[side->which] = true;
    struct at_image_set *shared = invocation->images;
    invocation->images = side->images ?: shared;
    struct at_error *error = invocation_on_opened(invocation, path, opened, work, context);
    invocation->images = shared;
    return error;
}

/* A capture or a baseline. */
struct input {
    enum at_side side;
    const char *path;
    struct at_file file;         /* of a capture, until it is read */
    struct at_baseline baseline; /* without a name for a capture */
    bool is_pooled;              /* the baseline's runs count as one */
    size_t first_run;            /* among its side's */
};

struct reading {
    struct invocation *invocation;
    const struct sides *sides;
    struct at_diff *diff;
    AT_VECTOR(struct input) inputs;
    AT_VECTOR(const struct at_baseline *) baselines;
    const struct input *current;
    bool is_filter_settled;
};

static void reading_deinit(struct reading *reading)
{
    at_vector_for_each (input, &reading->inputs) {
        at_file_deinit(&input->file);
        at_baseline_deinit(&input->baseline);
    }
    at_vector_deinit(&reading->inputs);
    at_vector_deinit(&reading->baselines);
}

static struct at_error *open_input(struct input *input)
{
    AT_TRY(at_input_open(input->path, &input->file));
    if (!at_stats_is_saved(input->file.bytes))
        return NULL;
    AT_AUTO(at_file_deinit) struct at_file file = input->file;
    input->file = (struct at_file){0};
    return at_baseline_init(&input->baseline, at_input_name(input->path), file.bytes);
}

/* Every input is opened before any is counted, since a baseline's filter applies to them all. */
static struct at_error *open_inputs(struct reading *reading)
{
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        at_vector_for_each (path, &reading->sides->of[side].paths)
            AT_TRY_ALLOC(at_vector_push(&reading->inputs, (struct input){side, .path = *path}));
    }
    at_vector_for_each (input, &reading->inputs) {
        AT_TRY(open_input(input));
        if (input->baseline.name)
            AT_TRY_ALLOC(at_vector_push(&reading->baselines, &input->baseline));
    }
    return at_baselines_share_filter(reading->baselines.items, reading->baselines.count,
                                     reading->inputs.count, &reading->invocation->filter);
}

static size_t count_runs(const struct input *input)
{
    return input->baseline.name && !input->is_pooled ? input->baseline.runs : 1;
}

/* Where a side has no room for all the runs of its baselines, each baseline counts as one. */
static struct at_error *add_runs(struct reading *reading)
{
    size_t wanted[AT_SIDES] = {0};
    at_vector_for_each (input, &reading->inputs)
        wanted[input->side] += count_runs(input);
    at_vector_for_each (input, &reading->inputs) {
        input->is_pooled = wanted[input->side] > AT_MOST_RUNS;
        input->first_run = reading->diff->runs[input->side].count;
        struct at_stats *stats;
        for (size_t i = 0; i < count_runs(input); i++)
            AT_TRY(at_diff_add_run(reading->diff, input->side, &stats));
    }
    return NULL;
}

static struct at_stats *run_of(const struct reading *reading, const struct input *input, size_t run)
{
    return reading->diff->runs[input->side].items[input->first_run + run];
}

static struct at_error *measure_records(struct at_session *session, double *ret_size)
{
    AT_AUTO(at_pass_account_deinit) struct at_pass_account pass = {0};
    AT_TRY(at_session_check(session, &pass));
    if (pass.total.records)
        *ret_size = (double)pass.total.decoded_bytes / (double)pass.total.records;
    return NULL;
}

/* Allows for baselines that do not tell their filter. `session` is the first capture, or NULL. */
static struct at_error *settle_filter(struct reading *reading, struct at_session *session)
{
    struct invocation *invocation = reading->invocation;
    if (reading->is_filter_settled)
        return NULL;
    reading->is_filter_settled = true;
    at_vector_for_each (baseline, &reading->baselines) {
        double record_size = 0;
        if (session && at_filter_is_empty(&invocation->filter) &&
            at_baseline_may_be_filtered(*baseline))
            AT_TRY(measure_records(session, &record_size));
        AT_TRY(at_baseline_infer_filter(*baseline, record_size, &invocation->filter,
                                        &reading->diff->warnings));
    }
    return at_names_want(&invocation->names, &invocation->filter);
}

static struct at_error *add_capture(struct invocation *invocation, struct at_session *session,
                                    void *context)
{
    (void)invocation;
    struct reading *reading = context;
    const struct input *input = reading->current;
    AT_TRY(settle_filter(reading, session));
    bool named = reading->sides->of[input->side].paths.count > 1;
    return at_stats_add(run_of(reading, input, 0), session, named);
}

static struct at_error *load_baseline(struct reading *reading, const struct input *input)
{
    struct invocation *invocation = reading->invocation;
    AT_TRY(settle_filter(reading, NULL));
    for (size_t i = 0; i < count_runs(input); i++)
        AT_TRY(at_baseline_load(&input->baseline, input->is_pooled ? AT_ALL_RUNS : i,
                                &invocation->filter, run_of(reading, input, i)));
    at_baseline_search(&input->baseline, &invocation->names);
    return NULL;
}

struct at_error *sides_read_runs(struct invocation *invocation, const struct sides *sides,
                                 struct at_diff *diff)
{
    diff->request.with_reference = true;
    AT_AUTO(reading_deinit) struct reading reading = {invocation, sides, .diff = diff};
    AT_TRY(open_inputs(&reading));
    AT_TRY(add_runs(&reading));
    at_vector_for_each (input, &reading.inputs) {
        reading.current = input;
        if (!input->baseline.name)
            AT_TRY(sides_on_capture(invocation, &sides->of[input->side], input->path, &input->file,
                                    add_capture, &reading));
    }
    at_vector_for_each (input, &reading.inputs) {
        if (input->baseline.name)
            AT_TRY(load_baseline(&reading, input));
    }
    diff->unknown_name = invocation_check_names(invocation, &diff->warnings);
    return at_diff_check_addresses(diff, &invocation->filter);
}
