/*
 * Writes every known field of each sample as JSON Lines, and then the warnings' codes.
 * usage: read-fields CAPTURE MOST_ROWS [OPTION VALUE]...
 */
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

#include "armtrace/reader.h"
#include "support/error.h"

static const char *const numbers[] = {
    "time", "ticks",  "cpu",   "pid",          "tid",     "el",      "ip",           "address",
    "line", "target", "taken", "mispredicted", "retired", "latency", "data_address", "future"};
static const char *const texts[] = {"comm", "dso", "symbol", "file", "kind", "event", "future"};

static bool write_row(void *rows_left, const struct at_reader_sample *sample)
{
    static atomic_flag busy = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&busy))
        abort();
    printf("{\"row\":true");
    for (unsigned i = 0; i < AT_COUNT(numbers); i++) {
        uint64_t number;
        if (at_sample_get_number(sample, i, &number))
            printf(",\"%s\":%" PRIu64, numbers[i], number);
    }
    for (unsigned i = 0; i < AT_COUNT(texts); i++) {
        const char *text = at_sample_get_text(sample, i);
        if (text)
            printf(",\"%s\":\"%s\"", texts[i], text);
    }
    puts("}");
    atomic_flag_clear(&busy);
    return --*(long *)rows_left != 0;
}

static struct at_error *set_option(struct at_reader *reader, const char *name, char *value)
{
    if (strcmp(name, "--jobs") == 0)
        return at_reader_set_threads(reader, (unsigned)strtoul(value, NULL, 0));
    if (strcmp(name, "--symfs") == 0)
        return at_reader_set_symfs(reader, value);
    if (strcmp(name, "--itrace") == 0)
        return at_reader_set_itrace(reader, value);
    if (strcmp(name, "--config") == 0)
        return at_reader_add_config(reader, value);
    const char *path = strsep(&value, "@");
    uint64_t bias = value ? strtoull(value, NULL, 0) : 0;
    return at_reader_add_elf(reader, path, value ? &bias : NULL);
}

static struct at_error *read_all(struct at_reader *reader, char **arguments)
{
    for (char **option = arguments + 2; option[0] && option[1]; option += 2)
        AT_TRY(set_option(reader, option[0], option[1]));
    long rows_left = strtol(arguments[1], NULL, 0);
    AT_TRY(at_reader_read(reader, arguments[0], write_row, &rows_left));
    const char *code;
    for (size_t i = 0; at_reader_warning(reader, i, &code); i++)
        fprintf(stderr, "%s\n", code);
    return NULL;
}

int main(int count, char **arguments)
{
    struct at_reader *reader = NULL;
    struct at_error *error =
        count < 3 ? at_error_create("too few arguments") : at_reader_create(&reader);
    if (!error)
        error = read_all(reader, arguments + 1);
    at_reader_destroy(reader);
    if (!error)
        return 0;
    fprintf(stderr, "%s\n", at_error_message(error));
    at_error_destroy(error);
    return 2;
}
