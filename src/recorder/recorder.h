/* recorder.h - the process that records one rank */
#ifndef GW_RECORDER_H
#define GW_RECORDER_H

/* `arguments` are the wrapper's own. Returns the exit status. */
int gw_recorder_run(char **arguments);

#endif
