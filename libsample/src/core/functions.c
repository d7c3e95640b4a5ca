#include "core/functions.h"

/* No span crosses a multiple of this, so that its size fits 32 bits. */
static const uint64_t longest_span = 1ULL << 31;

struct at_function_span at_function_span_of(const struct at_session *session, struct at_place place)
{
    uint64_t first = place.offset - place.offset % longest_span;
    uint64_t last = first + (longest_span - 1);
    struct at_image *image =
        place.binary == AT_NO_BINARY ? NULL : session->binaries.items[place.binary].image;
    if (image)
        at_image_clip_to_function(image, place.offset, &first, &last);
    return (struct at_function_span){first, (uint32_t)(last - first + 1), place.binary};
}
