#include "etm/doubt.h"

static struct at_jump_group *group_of(const struct at_stack_owner *thread, uint32_t doubt)
{
    return at_hindsight_group(thread->model->hindsight, doubt);
}

/* One doubt for the jumps of both. Either may be 0. The outer one's jumps are the earlier. */
static uint32_t merge(const struct at_stack_owner *thread, uint32_t outer, uint32_t inner)
{
    if (!outer || !inner || !thread->model->is_survey)
        return outer ?: inner;
    struct at_jump_group *kept = group_of(thread, outer), *merged = group_of(thread, inner);
    kept->rival = AT_MAX(kept->rival, merged->rival);
    kept->excess += merged->excess;
    kept->is_shared = true;
    merged->merged_into = outer;
    return outer;
}

static uint32_t take_doubt(struct at_stack_owner *thread, size_t index)
{
    struct at_call_frame *frame = &thread->stack.frames.items[index];
    uint32_t doubt = frame->doubt;
    frame->doubt = 0;
    thread->stack.have_doubts_moved |= doubt && !thread->model->is_survey;
    return doubt;
}

/* Whether a frame at that depth is open only if each jump of a doubt went to the innermost. */
static bool bears_out(const struct at_stack_owner *thread, uint32_t doubt, size_t depth)
{
    return doubt && !group_of(thread, doubt)->excess && depth > group_of(thread, doubt)->rival;
}

static void survey_certain_jump(struct at_stack_owner *thread, size_t depth)
{
    for (size_t index = depth; index < thread->stack.frames.count; index++) {
        uint32_t doubt = take_doubt(thread, index);
        if (bears_out(thread, doubt, depth))
            group_of(thread, doubt)->is_proven = true;
    }
}

/* The earlier jumps that this one would bear out share its fate. The others stay unproven. */
static struct at_error *survey_doubtful_jump(struct at_stack_owner *thread,
                                             struct at_landing landing)
{
    uint32_t doubt = 0;
    for (size_t index = landing.depth - 1; index < thread->stack.frames.count; index++) {
        uint32_t earlier = take_doubt(thread, index);
        if (bears_out(thread, earlier, landing.depth))
            doubt = merge(thread, doubt, earlier);
    }
    AT_TRY(at_hindsight_add_jump(thread->model->hindsight, thread->model->point, &doubt));
    struct at_jump_group *group = group_of(thread, doubt);
    group->rival = AT_MAX(group->rival, landing.rival);
    group->is_shared = false;
    thread->stack.frames.items[landing.depth - 1].doubt = doubt;
    return NULL;
}

static void clear_doubts(struct at_stack_owner *thread, size_t first)
{
    for (size_t index = first; index < thread->stack.frames.count; index++)
        take_doubt(thread, index);
}

static size_t depth_in_hindsight(struct at_stack_owner *thread, size_t innermost)
{
    const struct at_call_model *model = thread->model;
    const struct at_call_frame *frames = thread->stack.frames.items;
    size_t excess = 0;
    bool is_proven = at_hindsight_excess(model->hindsight, model->point, &excess) &&
                     excess < innermost &&
                     frames[innermost - excess - 1].function == frames[innermost - 1].function;
    size_t depth = is_proven ? innermost - excess : innermost;
    clear_doubts(thread, depth - 1);
    if (!is_proven)
        at_stack_doubt_frame(&thread->stack, depth - 1);
    return depth;
}

struct at_error *at_doubt_take_jump(struct at_stack_owner *thread, struct at_landing landing,
                                    size_t *ret_depth)
{
    *ret_depth = landing.depth;
    if (!landing.depth)
        return NULL;
    /* The callers that a cut stack lacks may be further rivals. */
    bool is_certain = !landing.rival && thread->stack.is_whole;
    thread->stack.has_jumped = true;
    if (thread->model->is_survey && !is_certain)
        return survey_doubtful_jump(thread, landing);
    if (thread->model->is_survey)
        survey_certain_jump(thread, landing.depth);
    else if (is_certain)
        clear_doubts(thread, landing.depth);
    else
        *ret_depth = depth_in_hindsight(thread, landing.depth);
    return NULL;
}

static bool has_own_return_address(const struct at_call_stack *stack, size_t index)
{
    const struct at_call_frame *frames = stack->frames.items;
    for (size_t outer = index; outer; outer--) {
        if (frames[outer - 1].back.address == frames[index].back.address)
            return false;
    }
    return true;
}

void at_doubt_take_return(struct at_stack_owner *thread, size_t depth)
{
    struct at_call_stack *stack = &thread->stack;
    bool is_top_doubted = at_top_frame(thread)->doubt;
    uint32_t doubt = 0;
    for (size_t index = depth; index < stack->frames.count; index++)
        doubt = merge(thread, doubt, take_doubt(thread, index));
    if (!doubt)
        return;
    /* In a cut stack, any frame may have its like among the callers that are unknown. */
    bool is_settled = stack->is_whole ? has_own_return_address(stack, depth) : depth == 1;
    if (!thread->model->is_survey) {
        if (!is_settled)
            at_stack_doubt_frame(stack, depth - 1);
        return;
    }
    struct at_jump_group *group = group_of(thread, doubt);
    group->excess += stack->frames.count - 1 - depth;
    /* Then something other than a jump has left frames too. */
    group->is_shared |= !is_top_doubted;
    group->is_proven = is_settled;
    struct at_call_frame *caller = &stack->frames.items[depth - 1];
    if (!is_settled)
        caller->doubt = merge(thread, caller->doubt, doubt);
}
