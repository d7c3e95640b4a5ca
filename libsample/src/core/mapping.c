#include "core/mapping.h"

_Static_assert(AT_NO_MODULE == AT_NO_BINARY, "a mapping's module is used as a binary");

static struct at_mapping placed(const struct at_placement *placement)
{
    return (struct at_mapping){
        placement->binary, placement->bias, placement->addresses, {0, UINT64_MAX}};
}

struct at_mapping at_session_mapping(const struct at_session *session, int32_t pid,
                                     uint64_t address, uint64_t time)
{
    struct at_mapping mapping = at_history_mapping(session->capture->history, pid, address, time);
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
        if (placement->addresses.start > address)
            clear.end = AT_MIN(clear.end, placement->addresses.start);
        else
            clear.start = AT_MAX(clear.start, placement->addresses.end);
    }
    mapping.addresses = at_window_intersect(mapping.addresses, clear);
    return mapping;
}
