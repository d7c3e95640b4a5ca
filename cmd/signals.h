/* Ending cleanly on Ctrl-C, and when a mapped input shrinks. */
#pragma once

void signals_install(void);

/* The unfinished file to remove when a signal ends the program, or NULL. */
void signals_set_draft(const char *path);
