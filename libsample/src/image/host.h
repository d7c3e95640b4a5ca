/* What this machine knows of the files and the kernel that a capture names. */
#pragma once

#include "sample/image.h"

bool at_host_runs_kernel(const struct at_build_id *id);

/* The running kernel's vDSO; empty unless that is for AArch64. */
struct at_span at_host_vdso(void);

enum at_file_match {
    AT_FILE_UNKNOWN, /* the capture is from elsewhere, or has no inode */
    AT_FILE_SAME,
    AT_FILE_CHANGED,
};

/* Compares the file at a path with the inode that was recorded. */
enum at_file_match at_host_match_file(const struct at_image_request *request, const char *path);
