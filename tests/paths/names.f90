! Fortran's kinds of procedure, and an OpenMP region, on the way to one MPI call.
module chemistry
contains
  subroutine react(n)
    integer :: n
    real(8) :: work(n)
    call random_number(work)
    !$omp parallel num_threads(1)
    call contained
    !$omp end parallel
    if (sum(work) < 0) print *, work
  contains
    subroutine contained
      use mpi
      integer :: ierror
      call MPI_Barrier(MPI_COMM_WORLD, ierror)
    end subroutine
  end subroutine
end module

subroutine advance(n)
  use chemistry
  integer :: n
  call react(n)
  if (n < 0) print *, n
end subroutine

program model
  use mpi
  integer :: ierror
  call MPI_Init(ierror)
  call advance(100 + command_argument_count())
  call MPI_Finalize(ierror)
end program
