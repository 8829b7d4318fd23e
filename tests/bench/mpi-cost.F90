! The Fortran loops of mpi-cost.c. It is compiled once for each MODULE and for each way of calling,
! which define the names in capitals.
subroutine IPROBE_LOOP(n) bind(C, name=IPROBE_NAME)
    use iso_c_binding
    use MODULE
    implicit none
    integer(c_int), value :: n
    integer :: i, ierror
    logical :: found
    do i = 1, n
        call IPROBE(MPI_ANY_SOURCE, 2, MPI_COMM_WORLD, found, MPI_STATUS_IGNORE, ierror)
    end do
end subroutine

subroutine SELF_P2P_LOOP(n) bind(C, name=SELF_P2P_NAME)
    use iso_c_binding
    use MODULE
    implicit none
    integer(c_int), value :: n
    integer :: i, ierror
    REQUEST_TYPE :: request
    double precision, save :: in, out = 1
    do i = 1, n
        call IRECV(in, 1, MPI_DOUBLE_PRECISION, 0, 1, MPI_COMM_WORLD, request, ierror)
        call SEND(out, 1, MPI_DOUBLE_PRECISION, 0, 1, MPI_COMM_WORLD, ierror)
        call WAIT(request, MPI_STATUS_IGNORE, ierror)
    end do
end subroutine
