/* What the binaries say of a place. */
#include "sample/qualifiers.h"
#include "sample/session.h"
#include "sample/system_headers.h"
#include "support/text.h"

enum {
    USUAL_FRAMES = 32
};

static struct at_error *consult(struct at_session *session, struct at_binary *binary,
                                struct at_site *site)
{
    const struct at_build_id *id = &at_image_status(binary->image)->build_id;
    pthread_mutex_lock(&session->lock);
    if (id->size && !binary->build_id) {
        char *text = at_arena_alloc(&session->arena, AT_BUILD_ID_TEXT);
        binary->build_id = text ? at_build_id_format(id, text) : NULL;
    }
    binary->consulted = true;
    binary->lacks_names |= !site->function;
    site->build_id = binary->build_id;
    pthread_mutex_unlock(&session->lock);
    return id->size && !site->build_id ? at_error_no_memory() : NULL;
}

static void take_call_lines(const struct at_frame *frames, size_t count, struct at_site *site)
{
    const struct at_frame *outer = &frames[count - 1], *own = frames;
    while (own < outer && (!own->file || at_is_system_header(own->file)))
        own++;
    site->outer_file = outer->file;
    site->outer_line = outer->line;
    site->own_file = own->file;
    site->own_line = own->line;
}

static struct at_error *read_call_lines(struct at_site *site)
{
    struct at_frame usual[USUAL_FRAMES], *frames = usual;
    AT_AUTO_FREE struct at_frame *deep = NULL;
    size_t room = USUAL_FRAMES, count;
    while ((count = at_image_call_lines(site->image, site->address, frames, room)) == room) {
        room *= 2;
        free(deep);
        AT_TRY_ALLOC(frames = deep = calloc(room, sizeof(*deep)));
    }
    if (count)
        take_call_lines(frames, count, site);
    return NULL;
}

static struct at_error *look_up(struct at_image *image, uint64_t offset, enum at_detail detail,
                                struct at_site *site)
{
    struct at_span code = at_image_code(image, offset);
    if (code.size >= sizeof(uint32_t))
        site->opcode = at_kind_of_a64(at_a64_classify(at_load32(code.data)).type);
    if (code.size >= sizeof(uint32_t) && at_image_is_64_bit(image))
        site->a64_word = at_load32(code.data);
    uint64_t address;
    if (!at_image_address(image, offset, &address))
        return NULL;
    site->address = address;
    site->function = at_image_function(image, address);
    struct at_frame frame;
    if (detail >= AT_DETAIL_LINE && at_image_line(image, address, &frame)) {
        site->file = frame.file;
        site->line = frame.line;
    }
    struct at_frame frames[2];
    if (detail >= AT_DETAIL_INLINED && at_image_frames(image, address, frames, 2) > 1)
        site->inlined = frames[0].function;
    return detail >= AT_DETAIL_CALL_LINES ? read_call_lines(site) : NULL;
}

static bool keeps_function(const struct at_filter *filter, const struct at_site *site)
{
    at_vector_for_each (term, &filter->terms[AT_DIM_SYMBOL]) {
        if (site->function && at_function_is_named(site->image, site->function, term->name))
            return true;
    }
    return !at_filter_has(filter, AT_DIM_SYMBOL);
}

bool at_filter_keeps_site(const struct at_filter *filter, const struct at_site *site)
{
    return at_filter_keeps_address(filter, site->address) &&
           at_filter_keeps_name(filter, AT_DIM_DSO, site->dso,
                                site->dso ? at_basename(site->dso) : NULL) &&
           keeps_function(filter, site);
}

struct at_error *at_session_site(struct at_session *session, struct at_place place,
                                 enum at_detail detail, struct at_site *ret)
{
    *ret = (struct at_site){.address = place.offset};
    if (place.binary != AT_NO_BINARY) {
        struct at_binary *binary = &session->binaries.items[place.binary];
        ret->dso = binary->path;
        ret->image = binary->image;
        if (binary->image) {
            AT_TRY(look_up(binary->image, place.offset, detail, ret));
            AT_TRY(consult(session, binary, ret));
        }
    }
    ret->selected = at_filter_keeps_site(session->options.filter, ret);
    return NULL;
}
