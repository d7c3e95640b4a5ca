#include "listing/code_texts.h"

struct instruction {
    struct instruction_key {
        uint64_t offset;
        uint32_t binary, isa;
    } key;
    const char *text;
};

void at_code_texts_init(struct at_code_texts *texts, const struct at_session *session)
{
    *texts = (struct at_code_texts){
        .session = session,
        .instructions = AT_MAP_INIT(struct instruction_key, struct instruction),
    };
    pthread_mutex_init(&texts->lock, NULL);
    at_source_lines_init(&texts->lines);
}

void at_code_texts_deinit(struct at_code_texts *texts)
{
    at_error_destroy(texts->error);
    at_warnings_deinit(&texts->warnings);
    at_arena_deinit(&texts->arena);
    at_source_lines_deinit(&texts->lines);
    at_map_deinit(&texts->instructions);
    at_disassembler_destroy(texts->disassembler);
    pthread_mutex_destroy(&texts->lock);
}

struct at_error *at_code_texts_finish(struct at_code_texts *texts, struct at_warnings *warnings)
{
    AT_TRY(AT_TAKE(texts->error));
    AT_TRY_ALLOC(!texts->warnings.failed);
    if (warnings)
        at_warnings_append(warnings, &texts->warnings, NULL);
    return NULL;
}

/* An exception has the instruction set of the range before it, so a symbol is a better guide. */
static enum at_isa isa_of(const struct at_sample *sample, const struct at_code_point *point)
{
    if (!point->image || sample->kind != AT_KIND_EXCEPTION)
        return sample->range.isa;
    if (at_image_is_64_bit(point->image))
        return AT_ISA_A64;
    const struct at_mark *mark = at_image_mark(point->image, point->address);
    if (!mark || mark->content == AT_CONTENT_DATA)
        return sample->range.isa;
    return mark->content == AT_CONTENT_T32 ? AT_ISA_T32 : AT_ISA_A32;
}

static struct at_error *disassemble(struct at_code_texts *texts, const struct at_code_point *point,
                                    const char **ret)
{
    if (!texts->disassembler) {
        AT_TRY(at_disassembler_create(texts->session->capture, &texts->disassembler));
        at_disassembler_warn(texts->disassembler, &texts->warnings);
    }
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    at_disassemble(texts->disassembler, &text, point);
    AT_TRY(at_buffer_check(&text));
    AT_TRY_ALLOC(*ret = at_arena_string(&texts->arena, text.data, text.size));
    return NULL;
}

static struct at_error *find_instruction(struct at_code_texts *texts,
                                         const struct at_sample *sample, const char **ret)
{
    /* Faults are kept apart, so that a guess at their instruction set reaches no other row. */
    uint32_t is_guess = sample->kind == AT_KIND_EXCEPTION;
    struct instruction_key key = {sample->place.offset, sample->place.binary,
                                  2U * sample->range.isa + is_guess};
    struct instruction *known = at_map_find(&texts->instructions, &key);
    if (!known) {
        AT_TRY_ALLOC(known = at_map_add(&texts->instructions, &key));
        struct at_code_point point = at_session_code(texts->session, sample->place, sample->ip);
        point.isa = isa_of(sample, &point);
        if (point.after >= at_code_size(&point))
            AT_TRY(disassemble(texts, &point, &known->text));
    }
    *ret = known->text;
    return NULL;
}

const char *at_code_texts_instruction(struct at_code_texts *texts, const struct at_sample *sample)
{
    if (!sample->has_ip || (sample->exception && !at_exception_is_fault(sample->exception)))
        return NULL;
    const char *text = NULL;
    pthread_mutex_lock(&texts->lock);
    if (!texts->error)
        texts->error = find_instruction(texts, sample, &text);
    pthread_mutex_unlock(&texts->lock);
    return text;
}

const char *at_code_texts_line(struct at_code_texts *texts, struct at_image *image,
                               const char *file, uint32_t line)
{
    if (!file || !line || texts->session->options.search->no_source)
        return NULL;
    const char *text = NULL;
    pthread_mutex_lock(&texts->lock);
    if (!texts->error)
        texts->error = at_source_lines_get(&texts->lines, image, file, line, &text);
    if (!text)
        at_warn_of_source(&texts->warnings, image, file);
    pthread_mutex_unlock(&texts->lock);
    return text ? text + strspn(text, " ") : NULL;
}
