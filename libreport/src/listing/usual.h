/* The fields that `decode` shows unless it is told otherwise. */
#pragma once

#include "report/listing.h"

/* As a comma list. People get fewer than scripts, and none that the capture cannot fill. */
void at_append_usual_fields(struct at_buffer *list, const struct at_session *session,
                            const struct at_decode_request *request, bool for_people);
