/* ptracer.h - giving the recorder leave to read this process's stacks, where Yama asks for that
 *
 * A process has one ptracer, and MPI names its own for copies between ranks. So the leave is given
 * only at a process's start, and never once the program has chosen. */
#ifndef GW_PROBE_PTRACER_H
#define GW_PROBE_PTRACER_H

void gw_ptracer_is_chosen(void);

/* A filter of system calls is about to forbid it, for the programs that follow too. */
void gw_ptracer_forgo(void);

#endif
