#include "stats/saved_health.h"

#include <jansson.h>

#include "stats/saved.h"
#include "support/text.h"

enum {
    MOST_WARNINGS = 1000
};

static struct at_error *read_warning(struct at_stats *stats, const json_t *object)
{
    struct at_warning warning;
    AT_TRY(at_saved_text(&stats->strings, object, "code", &warning.code));
    AT_TRY(at_saved_text(&stats->strings, object, "message", &warning.message));
    AT_TRY(at_saved_text(&stats->strings, object, "hint", &warning.hint));
    /* A comparison seeks its filter's names anew, since the other side may have them. */
    if (warning.code && warning.message && strcmp(warning.code, "unknown-name") != 0)
        at_warn(&stats->health.warnings, warning.code, warning.hint, "%s", warning.message);
    return NULL;
}

struct at_error *at_saved_health_read(struct at_stats *stats, const json_t *report)
{
    const json_t *object = json_object_get(report, "health");
    struct at_health *health = &stats->health;
    health->bytes = at_saved_count(object, "bytes", 0);
    health->decoded_bytes = at_saved_count(object, "decoded_bytes", 0);
    health->padding_bytes = at_saved_count(object, "padding_bytes", 0);
    health->skipped_bytes = at_saved_count(object, "skipped_bytes", 0);
    health->lossy = at_saved_count(object, "lossy", false);
    const json_t *warnings = json_object_get(object, "warnings");
    for (size_t i = 0; i < AT_MIN(json_array_size(warnings), MOST_WARNINGS); i++)
        AT_TRY(read_warning(stats, json_array_get(warnings, i)));
    return NULL;
}

/* The size that a message gives directly ahead of some words, as in "1.5 MiB of trace"; or 0. */
static double size_ahead_of(const char *message, const char *words)
{
    static const char units[] = "KMGT";
    const char *start = message ? strstr(message, words) : NULL;
    if (!start)
        return 0;
    for (unsigned spaces = 0; start > message; start--) {
        spaces += start[-1] == ' ';
        if (spaces == 2)
            break;
    }
    char *end;
    double size = strtod(start, &end);
    const char *unit = end[0] == ' ' && end[1] ? strchr(units, end[1]) : NULL;
    return unit ? size * (double)(1ULL << 10 * (unit - units + 1)) : size;
}

/* From a message that lists the streams, each with "(3 of 40 buffers)". */
static double share_of_buffers(const char *message)
{
    double flagged = 0, buffers = 0;
    for (const char *at = message; at && (at = strchr(at, '(')); at++) {
        char *end;
        double count = strtod(at + 1, &end);
        if (!at_starts_with(end, " of "))
            continue;
        flagged += count;
        buffers += strtod(end + strlen(" of "), NULL);
    }
    return buffers > 0 ? flagged / buffers : 0;
}

/* The first release gave the amounts only in the words of its warnings. */
static double lost_share_from_warnings(const json_t *report)
{
    const json_t *health = json_object_get(report, "health");
    double lost = size_ahead_of(at_saved_warning(report, "damaged-trace"), " of damaged trace") +
                  size_ahead_of(at_saved_warning(report, "missing-trace"), " of trace that");
    double whole = lost + (double)at_saved_count(health, "decoded_bytes", 0);
    double measured = lost > 0 ? lost / whole : 0;
    double flagged = share_of_buffers(at_saved_warning(report, "truncated-trace"));
    return measured + (1 - measured) * flagged;
}

void at_saved_loss_read(struct at_stats *stats, const json_t *report, const json_t *run)
{
    const json_t *object = run ?: json_object_get(report, "health");
    const json_t *saved_share = json_object_get(object, "lost_share");
    double share = saved_share ? json_number_value(saved_share) : lost_share_from_warnings(report);
    bool was_incomplete = at_saved_warning(report, "incomplete-file");
    stats->cut_off = at_saved_count(object, "cut_off", was_incomplete);
    stats->lost_share = share > 0 ? AT_MIN(share, 1.0) : 0;
    stats->health.cut_off = stats->cut_off;
    stats->health.lost_share = stats->lost_share;
}
