#include "annotate/survey.h"

#include "sample/walk.h"

struct seen_range {
    struct range_key {
        uint64_t offset;
        uint32_t binary, size;
    } key;
    enum at_isa isa;
};

static struct at_error *take_step(void *context, const struct at_step *step)
{
    if (!step->is_range || step->place.binary == AT_NO_BINARY)
        return NULL;
    struct range_key key = {step->place.offset, step->place.binary, step->range.size};
    struct seen_range *seen = at_map_get(context, &key);
    AT_TRY_ALLOC(seen);
    seen->isa = step->range.isa;
    return NULL;
}

static struct at_error *add_landmark(const struct at_annotation *annotation,
                                     const struct at_binary *binary, const struct seen_range *seen,
                                     at_landmarks *landmarks)
{
    if (!at_annotation_is_of(annotation, binary))
        return NULL;
    uint64_t start = at_binary_code(binary, seen->key.offset).address;
    if (start < annotation->addresses.end && start + seen->key.size > annotation->addresses.start)
        AT_TRY_ALLOC(at_vector_push(landmarks, (struct at_landmark){start, seen->isa, true}));
    return NULL;
}

struct at_error *at_annotations_survey(const struct at_annotations *annotations,
                                       struct at_session *session, at_landmarks *landmarks)
{
    AT_AUTO(at_map_deinit) struct at_map ranges = AT_MAP_INIT(struct range_key, struct seen_range);
    AT_TRY(at_session_walk(session, take_step, &ranges, NULL));
    at_map_for_each (const struct seen_range, seen, &ranges) {
        const struct at_binary *binary = &session->binaries.items[seen->key.binary];
        for (size_t i = 0; i < annotations->list.count; i++)
            AT_TRY(add_landmark(&annotations->list.items[i], binary, seen, &landmarks[i]));
    }
    return NULL;
}
