/* command.h - commands, without what may be secret
 *
 * Only what is known to be harmless stays: the program, options' names, plain numbers, and files
 * that exist. All else becomes GW_HIDDEN. The caller owns each result. */
#ifndef GW_COMMAND_H
#define GW_COMMAND_H

#include "util/map.h"

#define GW_HIDDEN "..."

/* --keep-commands: the functions below then hide nothing. */
extern bool gw_keep_commands;

/* `words` each end in a NUL, and one more follows them. Relative paths start at `folder`. If the
 * first word is not a program's name, as when a process has set its title, `program` replaces it.
 * Either may be NULL. */
struct gw_bytes gw_command_screen(struct gw_bytes words, const char *folder, const char *program);

/* The same for a line from gw_text_command(), which may have been cut short. */
char *gw_command_screen_line(const char *line, size_t length);

#endif
