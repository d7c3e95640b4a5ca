/* perf.data, as Linux perf and Android's simpleperf write it. */
#pragma once

#include "capture/capture.h"

/* `directory` holds the file, if the capture is in that form; else NULL. */
AT_MUST_USE struct at_error *at_perf_read(struct at_capture *capture, struct at_span bytes,
                                          const char *directory);
