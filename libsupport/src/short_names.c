#include "support/short_names.h"

#include <ctype.h>

#include "brackets.h"
#include "support/text.h"

enum {
    DEEPEST_ARGUMENTS = 3, /* the levels of template arguments that a shortened name can keep */
    LONGEST_PARAMETERS = 48,
};

/* How much of a name to keep. */
struct style {
    unsigned levels;       /* of template arguments */
    bool inner_scopes;     /* those of the names within brackets */
    bool scope_parameters; /* as in f(int)::{lambda(char)#1}::operator() */
};

/* From the fullest to the briefest. */
static const struct style styles[] = {
    {DEEPEST_ARGUMENTS, true, true},
    {2, true, true},
    {1, true, true},
    {1, false, true},
    {0, true, true},
    {0, false, true},
    {0, false, false},
};

static const char anonymous_namespace[] = "(anonymous namespace)";

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* The length of the scope that starts here, with its "::"; 0 if this is a name's last part. */
static size_t scope_length(const char *text)
{
    for (const char *at = text; *at; at += at_token_length(at)) {
        /* A conversion names a type, whose scopes are not the function's. */
        if (at == text && at_starts_with(at, "operator "))
            return 0;
        /* Rust writes a function's arguments as f::<T>. */
        if (at_starts_with(at, "::") && (at[2] != '<' || at_starts_with(at, "::<impl ")))
            return (size_t)(at - text) + strlen("::");
    }
    return 0;
}

/* Rust's <T as Trait> and <impl Trait for T> are names, and not the arguments of one. */
static bool opens_arguments(const char *name, const char *at)
{
    return *at == '<' && at > name + strspn(name, "<&") && !at_starts_with(at, "<impl ");
}

/* Whether the group here is followed by more of the name, and so belongs to a scope. */
static bool opens_scope_parameters(const char *at)
{
    if (*at != '(' || at_starts_with(at, anonymous_namespace))
        return false;
    const char *after = at + at_group_length(at);
    return *after == '#' || scope_length(after);
}

/* The length of a plain scope such as "std::" that starts a word here; else 0. */
static size_t plain_scope_length(const char *name, const char *at)
{
    const char *end = at;
    if (at_starts_with(at, anonymous_namespace))
        end += strlen(anonymous_namespace);
    else if (at == name || !is_in_word(at[-1]))
        while (is_in_word(*end))
            end++;
    return end > at && at_starts_with(end, "::") ? (size_t)(end - at) + strlen("::") : 0;
}

static void append_collapsed(struct at_buffer *out, const char *group, size_t length)
{
    if (length <= strlen("<" AT_ELLIPSIS ">"))
        at_buffer_append(out, group, length);
    else
        at_buffer_printf(out, "%c" AT_ELLIPSIS "%c", group[0], group[length - 1]);
}

/* It gives up once the buffer is longer than `limit`. */
static void append_styled(struct at_buffer *out, const char *name, struct style style, size_t limit)
{
    /* Where the lists of arguments that are open end, and the outermost group of any kind. */
    const char *ends[DEEPEST_ARGUMENTS], *group_end = name;
    unsigned level = 0;
    for (const char *at = name; *at && out->size <= limit;) {
        while (level && at >= ends[level - 1])
            level--;
        size_t scope = at < group_end && !style.inner_scopes ? plain_scope_length(name, at) : 0;
        if (scope) {
            at += scope;
            continue;
        }
        size_t group = at_group_length(at), step = at_operator_length(at) ?: 1;
        bool is_arguments = group && opens_arguments(name, at);
        if (is_arguments ? level == style.levels
                         : group && !style.scope_parameters && opens_scope_parameters(at)) {
            append_collapsed(out, at, group);
            at += group;
            continue;
        }
        if (is_arguments)
            ends[level++] = at + group;
        if (group && at + group > group_end)
            group_end = at + group;
        at_buffer_append(out, at, step);
        at += step;
    }
}

/* Whether a part of a name means nothing without the part before it. */
static bool leans_on(const char *part, const char *before)
{
    bool is_rust_closure = at_starts_with(part, "{{") || at_starts_with(part, "{closure");
    bool follows_nameless = *before == '<' || at_starts_with(before, "{lambda") ||
                            at_starts_with(before, "{impl#") || at_starts_with(before, "$_");
    return is_rust_closure || (follows_nameless && !at_starts_with(part, "{lambda"));
}

/* Where a name's own part starts, which is its last with any that it leans on. */
static const char *own_name(const char *name)
{
    const char *own = name;
    for (size_t scope; (scope = scope_length(name)); name += scope) {
        if (!leans_on(name + scope, name))
            own = name + scope;
    }
    return own;
}

static void append_without_scopes(struct at_buffer *out, const char *name, size_t width)
{
    const char *own = own_name(name), *kept = name;
    const char *end = name + strlen(name);
    const size_t mark = strlen(AT_ELLIPSIS "::");
    while (kept < own && mark + (size_t)(end - kept) > width)
        kept += scope_length(kept);
    if ((size_t)(kept - name) > mark)
        at_buffer_printf(out, AT_ELLIPSIS "::%s", kept);
    else
        at_buffer_text(out, name);
}

void at_append_short_name(struct at_buffer *out, const char *name, size_t width)
{
    if (strlen(name) <= width) {
        at_buffer_text(out, name);
        return;
    }
    AT_AUTO(at_buffer_deinit) struct at_buffer styled = {0};
    for (size_t i = 0; i < AT_COUNT(styles) && (!i || styled.size > width); i++) {
        styled.size = 0;
        bool is_briefest = i + 1 == AT_COUNT(styles);
        append_styled(&styled, name, styles[i], is_briefest ? SIZE_MAX : width);
    }
    if (styled.size <= width)
        at_buffer_text(out, at_buffer_string(&styled));
    else
        append_without_scopes(out, at_buffer_string(&styled), width);
    out->failed |= styled.failed;
}

size_t at_shortest_name_length(const char *name)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer shortest = {0};
    at_append_short_name(&shortest, name, 0);
    return shortest.size;
}

void at_append_short_parameters(struct at_buffer *out, const char *parameters)
{
    size_t start = out->size, length = at_group_length(parameters);
    const char *rest = parameters + length;
    append_styled(out, parameters, (struct style){.scope_parameters = true}, SIZE_MAX);
    if (!length || out->size - start <= LONGEST_PARAMETERS + strlen(rest))
        return;
    out->size = start;
    at_buffer_printf(out, "(" AT_ELLIPSIS ")%s", rest);
}
