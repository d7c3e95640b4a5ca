#include "destination.h"
#include "help.h"
#include "pages.h"
#include "report/view.h"
#include "support/text.h"

/* What an option's value can be completed from. */
enum value {
    VALUE_NONE, /* a flag */
    VALUE_FREE,
    VALUE_FILE,
    VALUE_FOLDER,
    VALUE_WORD,
    VALUE_WORDS, /* with commas between them */
};

/* A test has each command accept every word that it is offered. */
static const char *const choices[OPTION_COUNT] = {
    [OPTION_TO] = "bolt llvm autofdo pprof perfetto folded lcov archive",
    [OPTION_SORT] = "misses branches taken miss_rate instructions",
    [OPTION_PREDICTOR] = "gshare tage",
    [OPTION_INPUT_TYPE] = "auto perf snapshot spe etm",
    [OPTION_ENGINE] = "auto fast opencsd",
};

static enum value value_of(enum option_id id)
{
    const char *argument = option_table[id].argument;
    if (!argument)
        return VALUE_NONE;
    if (choices[id] || id == OPTION_FORMAT || id == OPTION_VIEW || id == OPTION_BY)
        return strcmp(argument, "KEYS") == 0 ? VALUE_WORDS : VALUE_WORD;
    if (at_starts_with(argument, "FILE") || strcmp(argument, "CAPTURE") == 0)
        return VALUE_FILE;
    return strcmp(argument, "DIR") == 0 ? VALUE_FOLDER : VALUE_FREE;
}

/* With a space between them. */
static void append_choices(struct at_buffer *out, enum option_id id, enum command_id command)
{
    const char *space = "";
    for (size_t i = 0; id == OPTION_VIEW && at_views[i]; i++) {
        if (command != COMMAND_DIFF || at_views[i]->metrics) {
            at_buffer_printf(out, "%s%s", space, at_views[i]->name);
            space = " ";
        }
    }
    for (enum at_dimension key = 0; id == OPTION_BY && key < AT_DIMENSIONS; key++) {
        const char *word = at_keys_word(key, at_views[0]->scopes);
        if (word) {
            at_buffer_printf(out, "%s%s", space, word);
            space = " ";
        }
    }
    if (id != OPTION_FORMAT) {
        at_buffer_text(out, choices[id] ? choices[id] : "");
        return;
    }
    AT_AUTO(at_buffer_deinit) struct at_buffer names = {0};
    format_names_append(&names, commands[command].writes);
    for (const char *text = at_buffer_string(&names); *text; text++) {
        if (*text != ',')
            at_buffer_char(out, *text);
    }
}

static void append_programs(struct at_buffer *out)
{
    at_buffer_text(out, "armtrace");
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        at_buffer_printf(out, " armtrace-%s", commands[i].name);
    at_buffer_char(out, '\n');
}

static const char bash_body[] =
    "_armtrace() {\n"
    "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
    "    local command=${COMP_WORDS[0]##*/} options='' value=file choices='' before=''\n"
    "    # bash makes three words of --option=value.\n"
    "    if [[ $current == = ]]; then\n"
    "        current=\n"
    "    elif [[ $previous == = ]]; then\n"
    "        previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
    "    fi\n"
    "    if [[ $command == armtrace-* ]]; then\n"
    "        command=${command#armtrace-}\n"
    "    elif ((COMP_CWORD > 1)); then\n"
    "        command=${COMP_WORDS[1]}\n"
    "    fi\n"
    "    _armtrace_describe\n"
    "    if [[ $value == file && $current == -* ]]; then\n"
    "        value=word choices=$options\n"
    "    elif [[ $value == words && $current == *,* ]]; then\n"
    "        before=${current%,*}, current=${current##*,}\n"
    "    fi\n"
    "    COMPREPLY=()\n"
    "    case $value in\n"
    "    word*) mapfile -t COMPREPLY < <(compgen -P \"$before\" -W \"$choices\" -- \"$current\") "
    ";;\n"
    "    file) mapfile -t COMPREPLY < <(compgen -f -- \"$current\") ;;\n"
    "    folder) mapfile -t COMPREPLY < <(compgen -d -- \"$current\") ;;\n"
    "    esac\n"
    "    [[ $value != f* ]] || compopt -o filenames 2>/dev/null || true\n"
    "}\n\n";

static void append_bash_value(struct at_buffer *out, enum option_id id, enum command_id command)
{
    static const char *const names[] = {
        [VALUE_FREE] = "any",  [VALUE_FILE] = "file",   [VALUE_FOLDER] = "folder",
        [VALUE_WORD] = "word", [VALUE_WORDS] = "words",
    };
    const struct option_spec *spec = &option_table[id];
    at_buffer_printf(out, "        --%s", spec->name);
    if (spec->letter)
        at_buffer_printf(out, " | -%c", spec->letter);
    at_buffer_printf(out, ") value='%s' choices='", names[value_of(id)]);
    append_choices(out, id, command);
    at_buffer_text(out, "' ;;\n");
}

static void append_bash_command(struct at_buffer *out, enum command_id command)
{
    at_buffer_printf(out, "    %s)\n        options='", commands[command].name);
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        if (option_table[id].commands >> command & 1)
            at_buffer_printf(out, " --%s", option_table[id].name);
    }
    at_buffer_text(out, "'\n        case $previous in\n");
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        if (option_table[id].commands >> command & 1 && option_table[id].argument)
            append_bash_value(out, id, command);
    }
    at_buffer_text(out, "        esac\n        ;;\n");
}

void completion_append_bash(struct at_buffer *out)
{
    at_buffer_text(out, "# bash completion for armtrace, written by its build.\n\n"
                        "# Sets the command's options, and what may follow the previous word.\n"
                        "_armtrace_describe() {\n    case $command in\n");
    for (enum command_id command = 0; command < COMMAND_COUNT; command++)
        append_bash_command(out, command);
    at_buffer_text(out, "    *) value=word choices='");
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        at_buffer_printf(out, "%s ", commands[i].name);
    at_buffer_printf(out, "help --help --version' ;;\n    esac\n}\n\n%scomplete -F _armtrace ",
                     bash_body);
    append_programs(out);
}

/* For the inside of single quotes, in a specification of _arguments or _describe. */
static void append_zsh_text(struct at_buffer *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '\'')
            at_buffer_text(out, "'\\'");
        else if (strchr("[]:\\", *text))
            at_buffer_char(out, '\\');
        at_buffer_char(out, *text);
    }
}

static void append_zsh_option(struct at_buffer *out, enum option_id id, enum command_id command)
{
    static const char *const actions[] = {
        [VALUE_FREE] = " ",
        [VALUE_FILE] = "_files",
        [VALUE_FOLDER] = "_files -/",
        [VALUE_WORD] = "(",
        [VALUE_WORDS] = "_values -s , key ",
    };
    const struct option_spec *spec = &option_table[id];
    const char *joined = spec->argument ? "=" : "";
    if (spec->letter)
        at_buffer_printf(out, "        '*'{-%c%s,--%s%s}'[", spec->letter, *joined ? "+" : "",
                         spec->name, joined);
    else
        at_buffer_printf(out, "        '*--%s%s[", spec->name, joined);
    AT_AUTO(at_buffer_deinit) struct at_buffer meaning = {0};
    help_append_meaning(&meaning, id, &commands[command]);
    /* A menu of completions has one line for each option, so it gets the first sentence. */
    const char *text = at_buffer_string(&meaning), *stop = strstr(text, ". ");
    if (stop)
        meaning.size = (size_t)(stop - text);
    append_zsh_text(out, at_buffer_string(&meaning));
    at_buffer_char(out, ']');
    if (spec->argument) {
        at_buffer_printf(out, ":%s:%s", spec->argument, actions[value_of(id)]);
        append_choices(out, id, command);
    }
    at_buffer_text(out, value_of(id) == VALUE_WORD ? ")' \\\n" : "' \\\n");
}

void completion_append_zsh(struct at_buffer *out)
{
    at_buffer_text(out, "#compdef ");
    append_programs(out);
    at_buffer_text(out, "\nlocal command=${service#armtrace-}\n"
                        "if [[ $service == armtrace ]] && ((CURRENT > 2)); then\n"
                        "    command=$words[2]\n    shift words\n    ((CURRENT--))\nfi\n\n"
                        "case $command in\n");
    for (enum command_id command = 0; command < COMMAND_COUNT; command++) {
        at_buffer_printf(out, "%s)\n    _arguments -S \\\n", commands[command].name);
        for (enum option_id id = 0; id < OPTION_COUNT; id++) {
            if (option_table[id].commands >> command & 1)
                append_zsh_option(out, id, command);
        }
        at_buffer_text(out, "        '*:capture:_files'\n    ;;\n");
    }
    at_buffer_text(out, "*)\n    local -a names=(\n");
    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        at_buffer_printf(out, "        '%s:", commands[i].name);
        append_zsh_text(out, commands[i].summary);
        at_buffer_text(out, "'\n");
    }
    at_buffer_text(out, "    )\n    _describe command names\n    ;;\nesac\n");
}
