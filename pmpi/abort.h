/* abort.h - saying where the records are before a job is aborted
 *
 * Once hydra has been told to abort, it passes on no more output, and kills every rank at once. */
#ifndef GW_PMPI_ABORT_H
#define GW_PMPI_ABORT_H

/* For the aborts that MPI makes itself, as after a fatal error. */
void gw_abort_watch(void);

#endif
