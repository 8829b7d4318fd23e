/* fortran.h - what differs when a call comes from Fortran: sentinels, strings and indices */
#ifndef GW_PMPI_FORTRAN_H
#define GW_PMPI_FORTRAN_H

#include "pmpi/call.h"

#pragma GCC visibility push(hidden)

/* Gets ready for calls through an entry. Returns false, with a note, if they can't be read. */
bool gw_fortran_adopt(struct gw_mpi_entry *entry, const char *symbol,
                      const struct gw_module *binding);

bool gw_fortran_ignores_status(const void *status);
bool gw_fortran_in_place(const struct gw_mpi_call *call);

/* The `text` argument, without Fortran's blanks. It is not terminated. */
const char *gw_text_of(const struct gw_mpi_call *call, size_t *length);

GW_INLINE bool gw_in_place(const struct gw_mpi_call *call)
{
    if (!gw_has(call, GW_ARG_inplace))
        return false;
    return call->fortran ? gw_fortran_in_place(call)
                         : gw_pointer(call, GW_ARG_inplace) == MPI_IN_PLACE;
}

GW_INLINE bool gw_ignores_status(const struct gw_mpi_call *call)
{
    const void *status = gw_pointer(call, GW_ARG_status);
    return call->fortran ? gw_fortran_ignores_status(status) : status == MPI_STATUS_IGNORE;
}

/* Makes the call fill in `spare` if the program ignores its status or statuses. */
GW_INLINE void gw_keep_status(struct gw_mpi_call *call, MPI_Status *spare)
{
    if (gw_ignores_status(call))
        *gw_argument(call, GW_ARG_status) = (uintptr_t)spare;
}

/* Open MPI and MPICH lay a status out alike in C and Fortran, but Fortran's may be too little
 * aligned. It is then copied to `spare`. */
GW_INLINE const MPI_Status *gw_status_at(const struct gw_mpi_call *call, size_t index,
                                         MPI_Status *spare)
{
    const void *status = (const char *)gw_pointer(call, GW_ARG_status) + index * sizeof *spare;
    bool aligned = !call->fortran || (uintptr_t)status % _Alignof(MPI_Status) == 0;
    return aligned ? status : memcpy(spare, status, sizeof *spare);
}

#pragma GCC visibility pop

#endif
