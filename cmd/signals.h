/* Ending cleanly on Ctrl-C, on a crash, without memory, and when a mapped input shrinks. */
#pragma once

void signals_install(void);

/* The unfinished file to remove when a signal ends the program, or NULL. */
void signals_set_draft(const char *path);

/* Removes that file, says that memory ran out, and exits with an error. It allocates nothing. */
_Noreturn void signals_exit_without_memory(void);
