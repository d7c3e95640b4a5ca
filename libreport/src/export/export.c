/* Choosing the export that was asked for. */
#include "export/exporter.h"

static void exporter_deinit(struct at_exporter *exporter)
{
    at_buffer_deinit(&exporter->out);
    at_strings_deinit(&exporter->names);
    at_map_deinit(&exporter->labels);
}

struct at_error *at_export_write(struct at_session *session,
                                 const struct at_export_request *request,
                                 const struct at_output *output, struct at_warnings *notes,
                                 struct at_pass_account *ret_account)
{
    AT_AUTO(exporter_deinit)
    struct at_exporter exporter = {
        session, request,     output,
        notes,   ret_account, .labels = AT_MAP_INIT(uint64_t[2], struct at_known_label)};
    if (request->kind == AT_EXPORT_FOLDED)
        AT_TRY(at_export_folded(&exporter));
    else if (request->kind == AT_EXPORT_PPROF)
        AT_TRY(at_export_pprof(&exporter));
    else if (request->kind == AT_EXPORT_LCOV)
        AT_TRY(at_export_lcov(&exporter));
    else if (request->kind == AT_EXPORT_ARCHIVE)
        AT_TRY(at_export_archive(&exporter));
    else if (request->kind != AT_EXPORT_PERFETTO)
        AT_TRY(at_export_profile(&exporter));
    else if (at_session_gives(session, AT_GIVES_PATH))
        AT_TRY(at_export_timeline(&exporter));
    else
        AT_TRY(at_export_counters(&exporter));
    return at_output_write(output, &exporter.out);
}
