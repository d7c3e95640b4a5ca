/* Which functions a user means by a word of --symbol. */
#include <ctype.h>

#include "brackets.h"
#include "support/short_names.h"
#include "support/text.h"

/* How far a pattern and a name have been found to agree. */
struct position {
    const char *pattern, *name;
    int depth; /* of the pattern's brackets */
};

static bool follows(const char *start, const char *at, const char *word)
{
    size_t length = strlen(word);
    return (size_t)(at - start) >= length && memcmp(at - length, word, length) == 0;
}

/* A star is itself in operator*, and in a pointer's type such as the one of f<char*>. */
static bool is_literal_star(const char *pattern, struct position at)
{
    if (follows(pattern, at.pattern, "operator") || follows(pattern, at.pattern, "operator->"))
        return true;
    const char *conversion = strstr(pattern, "operator ");
    bool is_in_type = at.depth > 0 || (conversion && conversion < at.pattern);
    return is_in_type && !strchr("<(, ", at.pattern[-1]);
}

/* The length of what stands for any text here: a star, or the dots of a shortened name. */
static size_t wildcard_length(const char *pattern, struct position at)
{
    if (*at.pattern == '*')
        return !is_literal_star(pattern, at);
    size_t dots = strspn(at.pattern, ".");
    return dots > 1 ? dots : 0;
}

/* "[a-c]" or "[!a-c]". Neither "[abi:cxx11]" nor a whole name such as "[irq]" is one. */
static size_t set_length(const char *pattern, const char *at)
{
    size_t length = *at == '[' ? strcspn(at, "]: ") + 1 : 0;
    bool is_set = length > strlen("[]") && at[length - 1] == ']';
    return is_set && (at > pattern || at[length]) ? length : 0;
}

static bool is_in_set(const char *set, char c)
{
    bool negated = set[1] == '!' || set[1] == '^';
    for (const char *at = set + 1 + negated; *at != ']'; at++) {
        char first = *at;
        if (at[1] == '-' && at[2] != ']')
            at += 2;
        if (c >= first && c <= *at)
            return !negated;
    }
    return negated;
}

/* The length of what a pattern may leave out here: template arguments, or an ABI tag. */
static size_t optional_length(struct position at)
{
    size_t lead = at_starts_with(at.name, "::<") ? strlen("::") : at_starts_with(at.name, " <");
    const char *group = at.name + lead;
    if (*group != '<' && !at_starts_with(group, "[abi:"))
        return 0;
    size_t length = at_group_length(group);
    bool is_given = strncmp(at.pattern, at.name, lead + 1) == 0;
    return length && !is_given ? lead + length : 0;
}

/* Within brackets, text shows "vector" for "std::vector". */
static size_t inner_scope_length(struct position at)
{
    const char *end = at.name;
    if (at.depth <= 0 || !strchr("<(, &*:", at.name[-1]))
        return 0;
    if (at_starts_with(end, "(anonymous namespace)"))
        end += at_group_length(end);
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    if (end == at.name || !at_starts_with(end, "::"))
        return 0;
    size_t length = (size_t)(end - at.name) + strlen("::");
    return strncmp(at.pattern, at.name, length) == 0 ? 0 : length;
}

static bool is_collapsed(const char *text)
{
    return (*text == '<' || *text == '(') && at_starts_with(text + 1, AT_ELLIPSIS) &&
           at_group_length(text) == strlen("<" AT_ELLIPSIS ">");
}

static bool advance(struct position *at, size_t in_pattern, size_t in_name)
{
    at->pattern += in_pattern;
    at->name += in_name;
    return true;
}

/* Takes one step through a name that has not ended. False if the two differ here. */
static bool step(const char *pattern, struct position *at)
{
    size_t omitted = optional_length(*at) ?: inner_scope_length(*at);
    if (omitted)
        return advance(at, 0, omitted);
    if (*at->pattern == *at->name && is_collapsed(at->pattern) && at_group_length(at->name))
        return advance(at, at_group_length(at->pattern), at_group_length(at->name));
    size_t sign = at_operator_length(at->pattern);
    if (sign && strncmp(at->pattern, at->name, sign) == 0)
        return advance(at, sign, sign);
    if (*at->pattern == *at->name || *at->pattern == '?') {
        at->depth += strchr("<(", *at->pattern) != NULL;
        at->depth -= strchr(">)", *at->pattern) != NULL;
        return advance(at, 1, 1);
    }
    size_t set = set_length(pattern, at->pattern);
    return set && is_in_set(at->pattern, *at->name) && advance(at, set, 1);
}

/* What text puts after a name to tell it from its namesakes. */
static bool is_qualifier(const char *pattern, const char *rest)
{
    if (*rest == '(' && follows(pattern, rest, "operator"))
        return false;
    if (at_starts_with(rest, " at 0x"))
        return true;
    const char *group = rest + (*rest == ' ');
    return rest > pattern && *group == '(' && at_group_length(group) &&
           !strstr(group + at_group_length(group), "::");
}

const char *at_name_qualifier(const char *pattern, const char *name)
{
    if (strcmp(pattern, name) == 0)
        return "";
    /* Only the latest wildcard ever needs to take more of the name. */
    struct position at = {pattern, name, 0}, retry = {0};
    for (;;) {
        size_t wildcard = wildcard_length(pattern, at);
        if (wildcard) {
            at.pattern += wildcard;
            retry = at;
        } else if (!*at.name && (!*at.pattern || is_qualifier(pattern, at.pattern))) {
            return at.pattern;
        } else if (!*at.name || !step(pattern, &at)) {
            if (!retry.name || !*retry.name)
                return NULL;
            retry.name++;
            at = retry;
        }
    }
}

bool at_name_matches(const char *pattern, const char *name)
{
    const char *qualifier = at_name_qualifier(pattern, name);
    return qualifier && !*qualifier;
}

bool at_qualifier_address(const char *qualifier, uint64_t *ret)
{
    return at_starts_with(qualifier, " at 0x") && at_parse_u64(qualifier + strlen(" at "), ret);
}
