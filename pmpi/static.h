/* static.h - recognising a program that has MPI linked into it, where no wrapper can reach */
#ifndef GW_PMPI_STATIC_H
#define GW_PMPI_STATIC_H

/* The sentence for the summary if the executable has an MPI of its own, else NULL. It reads the
 * whole file, so ask only about a program that recorded no MPI call. */
const char *gw_mpi_static_advice(const char *program_path);

#endif
