#include "opencsd/driver.h"

enum {
    LARGEST_PIECE = 1 << 20,
    /* Output without end and without input is a loop in the decoder. */
    MOST_WAITS = 1 << 16,
};

static ocsd_datapath_resp_t signal_only(struct at_driver *driver, ocsd_datapath_op_t operation)
{
    return driver->send(driver->tree, operation, 0, 0, NULL, NULL);
}

static void reset_decoder(struct at_driver *driver)
{
    signal_only(driver, OCSD_OP_RESET);
    driver->waits = 0;
    driver->end_sent = false;
}

void at_driver_reset(struct at_driver *driver)
{
    reset_decoder(driver);
    driver->input = (struct at_span){0};
    driver->position = 0;
    driver->finishing = false;
}

static ocsd_datapath_resp_t send_input(struct at_driver *driver)
{
    uint32_t size = (uint32_t)AT_MIN(driver->input.size, LARGEST_PIECE), used = 0;
    ocsd_datapath_resp_t answer = driver->send(
        driver->tree, OCSD_OP_DATA, (uint32_t)driver->position, size, driver->input.data, &used);
    if (!used && !OCSD_DATA_RESP_IS_WAIT(answer)) {
        answer = OCSD_RESP_FATAL_INVALID_DATA;
        used = 1;
    }
    used = AT_MIN(used, size);
    driver->waits = used ? 0 : driver->waits;
    driver->input = (struct at_span){driver->input.data + used, driver->input.size - used};
    driver->position += used;
    return answer;
}

/*
 * OpenCSD can hold output even after it has answered CONT to the last byte. So a block ends with:
 * flushes for as long as it waits; end-of-trace, once; and flushes again.
 */
enum at_driver_status at_driver_step(struct at_driver *driver)
{
    ocsd_datapath_resp_t answer;
    if (driver->waits) {
        answer = signal_only(driver, OCSD_OP_FLUSH);
    } else if (driver->input.size) {
        answer = send_input(driver);
    } else if (driver->finishing && !driver->end_sent) {
        driver->end_sent = true;
        answer = signal_only(driver, OCSD_OP_EOT);
    } else {
        return AT_DRIVER_IDLE;
    }
    driver->waits = OCSD_DATA_RESP_IS_WAIT(answer) ? driver->waits + 1 : 0;
    if (!OCSD_DATA_RESP_IS_FATAL(answer) && driver->waits < MOST_WAITS)
        return AT_DRIVER_STEPPED;
    /* A failure while draining ends the block, which would otherwise be ended over and over. */
    driver->finishing &= !driver->end_sent;
    reset_decoder(driver);
    return AT_DRIVER_FAILED;
}
