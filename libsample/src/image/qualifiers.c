#include "sample/qualifiers.h"

#include <libiberty/demangle.h>

#include "support/short_names.h"
#include "support/text.h"

enum {
    MOST_FRAMES = 64 /* at a function's first instruction */
};

void at_append_full_parameters(struct at_buffer *out, const char *linkage_name)
{
    if (!at_starts_with(linkage_name, "_Z"))
        return;
    const int with_parameters = DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP;
    AT_AUTO_FREE char *plain = cplus_demangle(linkage_name, DMGL_AUTO | DMGL_ANSI);
    AT_AUTO_FREE char *full = cplus_demangle(linkage_name, with_parameters);
    if (plain && full && at_starts_with(full, plain))
        at_buffer_text(out, full + strlen(plain));
}

void at_append_parameters(struct at_buffer *out, const char *linkage_name)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer full = {0};
    at_append_full_parameters(&full, linkage_name);
    at_append_short_parameters(out, at_buffer_string(&full));
    out->failed |= full.failed;
}

/* A function can start with inlined code, so its first line need not be in its own file. */
void at_append_file_qualifier(struct at_buffer *out, struct at_image *image, uint64_t start)
{
    struct at_frame frames[MOST_FRAMES];
    size_t count = image ? at_image_call_lines(image, start, frames, MOST_FRAMES) : 0;
    if (count && frames[count - 1].file)
        at_buffer_printf(out, " (%s)", at_basename(frames[count - 1].file));
}

bool at_has_parameters(const char *linkage_name, const char *qualifier)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer full = {0};
    AT_AUTO(at_buffer_deinit) struct at_buffer brief = {0};
    at_append_full_parameters(&full, linkage_name);
    at_append_short_parameters(&brief, at_buffer_string(&full));
    return strcmp(qualifier, at_buffer_string(&brief)) == 0 ||
           strcmp(qualifier, at_buffer_string(&full)) == 0;
}

bool at_function_is_named(struct at_image *image, const struct at_symbol *function,
                          const char *word)
{
    if (strcmp(word, function->linkage_name) == 0)
        return true;
    const char *qualifier = at_name_qualifier(word, function->name);
    if (!qualifier || !*qualifier)
        return qualifier != NULL;
    if (*qualifier == '(')
        return at_has_parameters(function->linkage_name, qualifier);
    uint64_t start;
    if (at_qualifier_address(qualifier, &start))
        return start == function->address;
    AT_AUTO(at_buffer_deinit) struct at_buffer file = {0};
    at_append_file_qualifier(&file, image, function->address);
    return strcmp(qualifier, at_buffer_string(&file)) == 0;
}
