#include "stats/saved.h"

#include <jansson.h>
#include <math.h>

#include "support/text.h"

uint64_t at_saved_count(const json_t *object, const char *name, uint64_t otherwise)
{
    const json_t *value = json_object_get(object, name);
    if (json_is_boolean(value))
        return json_is_true(value);
    /* A tool that rewrites JSON may turn 3 into 3.0. */
    double real = json_real_value(value);
    if (json_is_real(value) && real >= 0 && real <= AT_LARGEST_SAVED_COUNT && real == floor(real))
        return (uint64_t)real;
    bool is_count = json_is_integer(value) && json_integer_value(value) >= 0;
    return is_count ? (uint64_t)json_integer_value(value) : otherwise;
}

struct at_sampling at_saved_sampling(const json_t *row)
{
    struct at_spe_event event = {.interval = at_saved_count(row, "sampling_interval", 0)};
    return at_sampling_of(&event, at_saved_count(row, "biased", false));
}

struct at_error *at_saved_text(struct at_strings *strings, const json_t *object, const char *name,
                               const char **ret)
{
    const json_t *value = json_object_get(object, name);
    *ret = NULL;
    if (!value || json_is_null(value))
        return NULL;
    if (!json_is_string(value))
        return at_error_create("'%s' is not a string", name);
    *ret = at_strings_intern(strings, json_string_value(value), json_string_length(value));
    return *ret ? NULL : at_error_no_memory();
}

const char *at_saved_warning(const json_t *report, const char *code)
{
    const json_t *warnings = json_object_get(json_object_get(report, "health"), "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        const json_t *warning = json_array_get(warnings, i);
        if (at_compare_strings(json_string_value(json_object_get(warning, "code")), code) == 0)
            return json_string_value(json_object_get(warning, "message"));
    }
    return NULL;
}
