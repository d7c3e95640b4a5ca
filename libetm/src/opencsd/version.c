#include "opencsd/version.h"

#include <opencsd/c_api/opencsd_c_api.h>

#include "etm/engine.h"

const char *at_opencsd_version(void)
{
    return ocsd_get_version_str();
}

bool at_opencsd_before(unsigned major, unsigned minor, unsigned patch)
{
    /* OpenCSD gives its version as one number, 0xMMMMnnpp. */
    uint32_t release = major << 16 | minor << 8 | patch;
    return ocsd_get_version() < release;
}
