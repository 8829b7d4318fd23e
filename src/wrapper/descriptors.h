/* descriptors.h - keeping the wrapper's descriptors apart from the program's */
#ifndef GW_DESCRIPTORS_H
#define GW_DESCRIPTORS_H

#include <stdbool.h>
#include <stddef.h>

/* Moves a descriptor clear of the standard ones, which the user may have closed, and of those that
 * the recorder expects. It is then closed on exec. Passes -1 through. */
int gw_lifted(int fd);

/* Both are lifted. The sockets carry whole messages. */
bool gw_socket_pair(int pair[2]);
bool gw_pipe(int ends[2], int flags);

/* Copies to stderr what is in a pipe that does not block. At its end, closes it and sets it to -1.
 */
void gw_relay(int *from);

/* Closes what we inherited for the program, so that when it closes a pipe the other end knows. */
void gw_close_from(int first, const int *keep, size_t count);

/* Points a descriptor at /dev/null. */
void gw_silence(int fd);

#endif
