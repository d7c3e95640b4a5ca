#include "brackets.h"

#include "support/text.h"

size_t at_operator_length(const char *text)
{
    /* The longer ones come first. */
    static const char *const signs[] = {
        "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "()", "[]", "<", ">"};
    if (text[0] == '-' && text[1] == '>')
        return strlen("->");
    if (text[0] != 'o' || !at_starts_with(text, "operator"))
        return 0;
    size_t word = strlen("operator");
    for (size_t i = 0; i < AT_COUNT(signs); i++) {
        if (at_starts_with(text + word, signs[i]))
            return word + strlen(signs[i]);
    }
    return 0;
}

/* Within parentheses, an angle bracket can be a comparison, so only the same kind is counted. */
static size_t plain_group_length(const char *text, char closer)
{
    size_t depth = 0;
    for (const char *at = text; *at; at++) {
        if (*at == *text)
            depth++;
        else if (*at == closer && --depth == 0)
            return (size_t)(at - text) + 1;
    }
    return 0;
}

static size_t angle_group_length(const char *text)
{
    size_t depth = 0;
    /* Only a bracket, an arrow or the word "operator" matters. */
    for (const char *at = text; *(at += strcspn(at, "<>(-o"));) {
        if (*at == '<')
            depth++;
        else if (*at == '>' && --depth == 0)
            return (size_t)(at - text) + 1;
        size_t skipped = *at == '(' ? plain_group_length(at, ')') : at_operator_length(at);
        at += AT_MAX(skipped, 1);
    }
    return 0;
}

size_t at_group_length(const char *text)
{
    switch (*text) {
    case '<':
        return angle_group_length(text);
    case '(':
        return plain_group_length(text, ')');
    case '[':
        return plain_group_length(text, ']');
    case '{':
        return plain_group_length(text, '}');
    default:
        return 0;
    }
}

size_t at_token_length(const char *text)
{
    return at_operator_length(text) ?: at_group_length(text) ?: 1;
}
