! A Fortran call whose callback makes the same call in C, and a buffer that is not contiguous,
! for which MPICH's binding makes and frees a datatype through the C interface.
program mixed
    use mpi_f08
    implicit none
    interface
        subroutine attach_inner(comm) bind(C)
            use iso_c_binding
            integer(c_int), value :: comm
        end subroutine
    end interface
    type(MPI_Comm) :: outer
    integer :: a(8) = 1, b(8) = 0

    call MPI_Init()
    call MPI_Sendrecv(a(1:8:2), 4, MPI_INTEGER, 0, 0, b, 8, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
    if (sum(b) /= 4) error stop
    call MPI_Comm_dup(MPI_COMM_WORLD, outer)
    call attach_inner(outer%MPI_VAL)
    call MPI_Comm_free(outer)
    call old_barrier()
    call MPI_Finalize()
end program

subroutine old_barrier()
    use mpi
    implicit none
    integer :: ierror
    call MPI_Barrier(MPI_COMM_WORLD, ierror)
end subroutine
