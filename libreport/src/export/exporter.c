#include "export/exporter.h"

#include "support/text.h"

struct walk {
    struct at_exporter *exporter;
    at_step_fn *take;
    void *context;
};

/* Between ranges, an export needs only the exceptions and the ends of the path. */
static struct at_error *take_step(void *context, const struct at_step *step)
{
    const struct walk *walk = context;
    if (step->is_range || !at_session_gives(walk->exporter->session, AT_GIVES_PATH))
        walk->exporter->saw_code = true;
    else if (step->kind != AT_KIND_EXCEPTION && !(step->flags & AT_FLAG_TRACE_END))
        return NULL;
    return walk->take(walk->context, step);
}

struct at_error *at_exporter_walk(struct at_exporter *exporter, at_step_fn *take, void *context)
{
    return at_session_walk(exporter->session, take_step, &(struct walk){exporter, take, context},
                           exporter->account);
}

const char *at_exporter_name(struct at_exporter *exporter, const char *name)
{
    name = name && *name ? name : "[unknown]";
    return at_strings_intern(&exporter->names, name, strlen(name));
}

static struct at_error *make_label(struct at_exporter *exporter, struct at_place place,
                                   struct at_label *ret)
{
    struct at_site site;
    AT_TRY(at_session_site(exporter->session, place, AT_DETAIL_FUNCTION, &site));
    ret->selected = at_filter_keeps_site(exporter->request->code, &site);
    const char *file = site.dso ? at_basename(site.dso) : NULL;
    AT_AUTO(at_buffer_deinit) struct at_buffer name = {0};
    if (site.function)
        at_buffer_text(&name, site.function->name);
    else if (file)
        at_buffer_printf(&name, *file == '[' ? "%s" : "[%s]", file);
    ret->binary = at_exporter_name(exporter, file);
    ret->function = at_exporter_name(exporter, at_buffer_string(&name));
    AT_TRY_ALLOC(ret->binary && ret->function);
    return at_buffer_check(&name);
}

struct at_error *at_exporter_label(struct at_exporter *exporter, struct at_place place,
                                   struct at_label *ret)
{
    uint64_t key[2] = {place.offset, place.binary};
    struct at_known_label *known = at_map_get(&exporter->labels, &key);
    AT_TRY_ALLOC(known);
    if (!known->label.function)
        AT_TRY(make_label(exporter, place, &known->label));
    *ret = known->label;
    return NULL;
}

struct at_error *at_exporter_empty(const struct at_exporter *exporter, const char *reason)
{
    const struct at_session *session = exporter->session;
    bool has_path = at_session_gives(session, AT_GIVES_PATH);
    if (!exporter->saw_code && !at_filter_is_empty(session->options.filter))
        reason = "no sample passes the filters";
    else if (!exporter->saw_code)
        reason = has_path ? "no path could be followed" : "it has no retired records";
    return at_error_with_hint(
        at_error_create("%s: the export would be empty: %s", session->capture->name, reason),
        "`armtrace info` shows what was recorded, and `armtrace stats --by dso,function` shows "
        "which code ran");
}
