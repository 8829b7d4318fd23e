/* text.h - users' text, made fit for where it goes. The caller owns each result. */
#ifndef GW_TEXT_H
#define GW_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Valid UTF-8: other bytes become \xNN, and so do control characters if `one_line`. */
char *gw_text_valid(const char *text, bool one_line);

/* Valid too, and different for texts that differ: a backslash that would read as an escape is \x5c.
 */
char *gw_text_distinct(const char *text);

/* A word that a shell reads back as `text`. */
char *gw_text_quoted(const char *text);

/* A command line from arguments that each end in a NUL. */
char *gw_text_command(const char *arguments, size_t size);

/* "rank 3" or "ranks 0-3,17", cut if it is long. Sorts the list, which may repeat a rank. */
char *gw_text_ranks(int32_t *ranks, size_t count);

/* Replaces `*text`, which may be NULL. */
void gw_text_append(char **text, const char *more);

#endif
