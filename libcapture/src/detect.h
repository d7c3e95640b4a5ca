/* Telling what a file is from its bytes. */
#pragma once

#include "capture/capture.h"
#include "signatures.h"

/*
 * AT_INPUT_AUTO when the bytes are no capture that can be recognised. Where a topology has
 * `described` trace units, any bytes that could be their trace are taken for it.
 */
enum at_input_type at_detect_type(struct at_span bytes, bool described);

/* In UTF-8 or the like, or in UTF-16 with a byte-order mark. */
bool at_is_text(struct at_span bytes);

/* Says what such a file is instead, and what to do. */
AT_NEW_ERROR struct at_error *at_error_no_capture(const char *name, struct at_span bytes);
