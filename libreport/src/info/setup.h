/* How a capture was recorded: the part of its description that needs no decoding. */
#pragma once

#include "capture/capture.h"
#include "info/sections.h"

void at_info_add_setup(struct at_writer *writer, const struct at_capture *capture);

/* "r3p1", or unknown for a MIDR of 0. */
struct at_value at_info_revision(struct at_writer *writer, uint32_t midr);
