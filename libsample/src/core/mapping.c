#include "core/mapping.h"

_Static_assert(AT_NO_MODULE == AT_NO_BINARY, "a mapping's module is used as a binary");

/* Narrows a window around an address, to leave out another that does not hold the address. */
static void exclude(struct at_window *window, struct at_window other, uint64_t address)
{
    if (other.start > address)
        window->end = AT_MIN(window->end, other.start);
    else
        window->start = AT_MAX(window->start, other.end);
}

static struct at_mapping placed(const struct at_placement *placement)
{
    return (struct at_mapping){.module = placement->binary,
                               .bias = placement->bias,
                               .addresses = placement->addresses,
                               .times = {0, UINT64_MAX}};
}

/* The history counts offsets from the start of a zip file, and an image from its library's. */
static struct at_mapping enter_zip(const struct at_session *session, struct at_mapping mapping)
{
    mapping.bias += session->binaries.items[mapping.module].zip_start;
    return mapping;
}

/* Anonymous code stands for a file only over its text. In its data, the code is generated. */
static struct at_mapping trace_origin(const struct at_session *session, struct at_mapping anonymous,
                                      uint64_t address)
{
    struct at_mapping file =
        enter_zip(session, at_history_origin(session->capture->history, anonymous));
    const struct at_segment *segments;
    size_t count = at_image_segments(at_session_image(session, file.module), &segments);
    for (size_t i = 0; i < count; i++) {
        if (!segments[i].executable)
            continue;
        uint64_t start = segments[i].offset + file.bias;
        struct at_window text = {start,
                                 start + AT_MIN(segments[i].memory_size, UINT64_MAX - start)};
        if (at_window_holds(text, address)) {
            file.addresses = at_window_intersect(file.addresses, text);
            return file;
        }
        exclude(&anonymous.addresses, text, address);
    }
    /* If the file is missing, it is still what the user should be asked for. */
    return count ? anonymous : file;
}

struct at_mapping at_session_mapping(const struct at_session *session, int32_t pid,
                                     uint64_t address, uint64_t time)
{
    struct at_mapping mapping = at_history_mapping(session->capture->history, pid, address, time);
    if (mapping.origin)
        mapping = trace_origin(session, mapping, address);
    else if (mapping.module != AT_NO_MODULE)
        mapping = enter_zip(session, mapping);
    struct at_window clear = {0, UINT64_MAX}; /* of the placements that come before the answer */
    at_vector_for_each (placement, &session->placements) {
        if (!placement->overrides && mapping.module != AT_NO_MODULE)
            break;
        if (at_window_holds(placement->addresses, address)) {
            struct at_mapping file = placed(placement);
            if (!placement->overrides) {
                clear = at_window_intersect(clear, mapping.addresses);
                file.times = mapping.times;
            }
            mapping = file;
            break;
        }
        exclude(&clear, placement->addresses, address);
    }
    mapping.addresses = at_window_intersect(mapping.addresses, clear);
    return mapping;
}
