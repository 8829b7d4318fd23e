/* mixed.c - the C part of mixed.f90 */
#include <mpi.h>
#include <stddef.h>

static int on_delete(MPI_Comm comm, int key, void *inner, void *state)
{
    (void)comm, (void)key, (void)state;
    return MPI_Comm_free(inner) ? MPI_ERR_OTHER : MPI_SUCCESS;
}

void attach_inner(MPI_Fint outer)
{
    static MPI_Comm inner;
    int key;
    MPI_Comm_dup(MPI_COMM_SELF, &inner);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, NULL);
    MPI_Comm_set_attr(MPI_Comm_f2c(outer), key, &inner);
}
