/* Not getopt_long: it accepts abbreviations, which a later option could make ambiguous. */
#include "options.h"

#include <inttypes.h>

#include "support/text.h"

static bool applies(const struct option_spec *spec, enum command_id command)
{
    return spec->commands >> command & 1;
}

static bool is_named(const char *name, const char *typed)
{
    return name && strcmp(name, typed) == 0;
}

/* `typed` has its dashes, and no value. */
static const struct option_spec *find(const char *typed)
{
    for (const struct option_spec *spec = option_table; spec < option_table + OPTION_COUNT;
         spec++) {
        if (typed[1] == '-' ? is_named(spec->name, typed + 2) || is_named(spec->alias, typed + 2)
                            : spec->letter == typed[1])
            return spec;
    }
    return NULL;
}

static struct at_error *with_help_hint(struct at_error *error, enum command_id command)
{
    return at_error_with_hint(error, "see `armtrace %s --help`", commands[command].name);
}

static struct at_error *unknown_option(const char *argument, enum command_id command)
{
    AT_AUTO_FREE char *typed = strndup(argument, strcspn(argument, "="));
    AT_TRY_ALLOC(typed);
    struct at_nearest nearest = {.word = typed + strspn(typed, "-")};
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        if (applies(&option_table[i], command))
            at_nearest_offer(&nearest, option_table[i].name);
    }
    struct at_error *error = at_error_create("unknown option '%s'", typed);
    return nearest.best ? at_error_with_hint(error, "did you mean '--%s'?", nearest.best)
                        : with_help_hint(error, command);
}

/* Reads the option at `**cursor`, and moves on to its value if that is an argument of its own. */
static struct at_error *read_option(struct options *options, char ***cursor)
{
    const char *argument = **cursor;
    bool is_long = argument[1] == '-';
    size_t length = is_long ? strcspn(argument, "=") : 2;
    AT_AUTO_FREE char *typed = strndup(argument, length);
    AT_TRY_ALLOC(typed);
    const struct option_spec *spec = find(typed);
    if (!spec)
        return unknown_option(argument, options->command);
    if (!applies(spec, options->command))
        return with_help_hint(
            at_error_create("%s has no option '%s'", commands[options->command].name, typed),
            options->command);

    const char *value = argument[length] ? argument + length + is_long : NULL;
    if (value && !spec->argument)
        return with_help_hint(at_error_create("%s takes no value", typed), options->command);
    if (!value)
        value = spec->argument ? *++*cursor : "";
    if (!value)
        return with_help_hint(at_error_create("%s needs a value: %s", typed, spec->argument),
                              options->command);
    AT_TRY_ALLOC(at_vector_push(&options->values[spec - option_table], value));
    return NULL;
}

struct at_error *options_init(struct options *options, enum command_id command, char **arguments)
{
    *options = (struct options){.command = command};
    option_values *operands = &options->values[OPTION_INPUT];
    for (bool only_operands = false; *arguments; arguments++) {
        const char *argument = *arguments;
        if (only_operands || argument[0] != '-' || !argument[1])
            AT_TRY_ALLOC(at_vector_push(operands, argument));
        else if (strcmp(argument, "--") == 0)
            only_operands = true;
        else
            AT_TRY(read_option(options, &arguments));
    }
    const struct command *spec = &commands[command];
    if (operands->count > spec->most_operands)
        return at_error_with_hint(at_error_create("too many captures, starting with '%s'",
                                                  operands->items[spec->most_operands]),
                                  "usage: armtrace %s %s", spec->name, spec->operands);
    return NULL;
}

void options_deinit(struct options *options)
{
    for (size_t i = 0; i < OPTION_COUNT; i++)
        at_vector_deinit(&options->values[i]);
}

const char *option_value(const struct options *options, enum option_id id)
{
    return options->values[id].count ? *at_vector_last(&options->values[id]) : NULL;
}

struct at_error *option_number(const struct options *options, enum option_id id, uint64_t least,
                               uint64_t most, uint64_t *ret)
{
    const char *text = option_value(options, id);
    if (!text || (at_parse_u64(text, ret) && *ret >= least && *ret <= most))
        return NULL;
    struct at_error *error = option_blame(id, at_error_create("cannot use '%s'", text));
    if (most == UINT64_MAX)
        return at_error_with_hint(error, "give a whole number, %" PRIu64 " or more", least);
    return at_error_with_hint(error, "give a whole number from %" PRIu64 " to %" PRIu64, least,
                              most);
}

struct at_error *option_choice(const struct options *options, enum option_id id,
                               struct at_choices choices, size_t *ret)
{
    const char *word = option_value(options, id);
    return word ? option_blame(id, at_choose(choices, word, strlen(word), ret)) : NULL;
}

struct at_error *option_blame(enum option_id id, struct at_error *error)
{
    return error ? at_error_with_place(error, "--%s", option_table[id].name) : NULL;
}

/* Quotes the word if a shell would not take it as it is. */
static void append_word(struct at_buffer *out, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
                                "%+,-./:@_";
    if (*word && !word[strspn(word, plain)]) {
        at_buffer_printf(out, " %s", word);
        return;
    }
    at_buffer_text(out, " '");
    for (; *word; word++) {
        if (*word == '\'')
            at_buffer_text(out, "'\\''");
        else
            at_buffer_char(out, *word);
    }
    at_buffer_char(out, '\'');
}

void options_append_command(const struct options *options, struct at_buffer *out)
{
    at_buffer_printf(out, "armtrace %s", commands[options->command].name);
    at_vector_for_each (path, &options->values[OPTION_INPUT]) {
        at_buffer_text(out, **path == '-' ? " -i" : "");
        append_word(out, *path);
    }
    /* The options from the filters to the binaries say which samples there are, and their names. */
    for (enum option_id id = OPTION_CPU; id < OPTION_FORMAT; id++) {
        if (id == OPTION_INPUT)
            continue;
        at_vector_for_each (value, &options->values[id]) {
            at_buffer_printf(out, " --%s", option_table[id].name);
            if (option_table[id].argument)
                append_word(out, *value);
        }
    }
}
