/* A capture's health as a section of a report. */
#include "report/health.h"

#define MEMBER(type, member) #member, AT_MEMBER(type, struct at_health, member)

const struct at_column at_warning_columns[] = {
    {"code", AT_MEMBER(TEXT, struct at_warning, code)},
    {"message", AT_MEMBER(TEXT, struct at_warning, message)},
    {"hint", AT_MEMBER(TEXT, struct at_warning, hint)},
    {0},
};

static const struct at_column columns[] = {
    {MEMBER(COUNT, bytes)},
    {MEMBER(COUNT, decoded_bytes)},
    {MEMBER(COUNT, padding_bytes)},
    {MEMBER(COUNT, skipped_bytes)},
    {MEMBER(BOOL, lossy)},
    {MEMBER(BOOL, cut_off)},
    {MEMBER(REAL, lost_share)},
    {"warnings", .get = at_get_vector, .offset = offsetof(struct at_health, warnings.list),
     .members = at_warning_columns, .stride = sizeof(struct at_warning)},
    {0},
};

static void write_warnings(struct at_writer *writer, const struct at_health *health,
                           const char *side)
{
    at_vector_for_each (warning, &health->warnings.list)
        at_write_prose(writer, AT_ROLE_WARNING, "`%s`: %s%s%s%s", warning->code, side,
                       warning->message, warning->hint ? ". Hint: " : "", warning->hint ?: "");
}

void at_health_write(struct at_writer *writer, const struct at_health *health)
{
    write_warnings(writer, health, "");
    at_write_row(writer, AT_SHAPE_FACTS, "health", columns, health);
}

void at_health_write_pair(struct at_writer *writer, const struct at_health *old,
                          const struct at_health *new)
{
    write_warnings(writer, old, "old: ");
    write_warnings(writer, new, "new: ");
    at_write_row(writer, AT_SHAPE_FACTS, "health",
                 AT_COLUMNS({"old", .value = at_object(old), .members = columns},
                            {"new", .value = at_object(new), .members = columns}),
                 NULL);
}
