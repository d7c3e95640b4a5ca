/* Options that were given and did nothing. Each gets a warning that says why. */
#pragma once

#include "options.h"
#include "sample/session.h"

/* What a command's captures had for its options to act on. A zeroed one has seen none. */
struct effects {
    bool has_capture;  /* as opposed to saved reports, or --host */
    bool has_samples;  /* SPE's */
    bool has_paths;    /* CoreSight's */
    bool has_mappings; /* that name binaries to look for */
    bool has_raw_buffer;
    bool needs_kernel, needs_kallsyms;
    bool has_read_source;
    bool has_side_capture[2];           /* of diff's old and new side */
    AT_VECTOR(const char *) used_files; /* of --elf */
    struct at_warnings warnings;
};

void effects_deinit(struct effects *effects);

/* Notes what a capture gave, once the command is done with it. */
AT_MUST_USE struct at_error *effects_observe(struct effects *effects, const struct options *options,
                                             const struct at_session *session);

/* Warns that an option has no effect, if it was given. `reason` completes the sentence. */
void effects_ignore(struct effects *effects, const struct options *options, enum option_id id,
                    const char *reason);

/* Once all input is read: adds the warnings that follow from the options and the captures. */
void effects_check(struct effects *effects, const struct options *options,
                   const struct at_image_search *search, bool writes_page);
