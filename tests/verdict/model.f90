! model.f90 - faults of a Fortran model, run as `model SCENE fault|twin`. cases.txt has the expected answers.
module physics
  implicit none
contains
  ! Each takes about this many milliseconds of a core at 2.6 GHz.
  subroutine dynamics(ms)
    integer, intent(in) :: ms
    real(8), volatile :: kept
    real(8) :: x
    integer :: i
    x = 1
    do i = 1, ms * 450000
      x = x * 0.999d0 + 0.5d0
    end do
    kept = x
  end subroutine

  subroutine microphysics(ms)
    integer, intent(in) :: ms
    real(8), volatile :: kept
    real(8) :: x
    integer :: i
    x = 1
    do i = 1, ms * 40000
      x = exp(-x) + 0.1d0 * sin(x)
    end do
    kept = x
  end subroutine

  subroutine write_history(unit, records)
    integer, intent(in) :: unit, records
    integer :: i
    do i = 1, records
      open (unit, file='history.txt', position='append')
      write (unit, '(a)') 'a record'
      close (unit)
    end do
  end subroutine

  subroutine archive_output()
    call execute_command_line('seq 200000 | gzip > output.gz')
  end subroutine
end module

program model
  use mpi_f08
  use physics
  implicit none
  character(32) :: scene, variant
  integer :: rank, step
  logical :: faulty
  real(8) :: start, total

  call get_command_argument(1, scene)
  call get_command_argument(2, variant)
  faulty = variant == 'fault'
  total = 0
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Barrier(MPI_COMM_WORLD)
  start = MPI_Wtime()
  do step = 1, 40
    select case (scene)
    case ('storm')
      call dynamics(10)
      call microphysics(merge(merge(30, 0, rank == 0), 15, faulty))
    case ('serial')
      !$omp parallel num_threads(2)
      call dynamics(10)
      if (.not. faulty) call microphysics(15)
      !$omp end parallel
      if (faulty) call microphysics(30)
    case ('reopen')
      call dynamics(25)
      if (rank == 0) call write_history(20, merge(2000, 1, faulty))
    case ('archive')
      call dynamics(25)
      if (faulty .and. rank == 1 .and. mod(step, 3) == 0) call archive_output()
    case ('mismatch')
      call sleep_between_steps()
    case default
      error stop 'no such scene'
    end select
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD)
  end do
  if (rank == 0) print '(a, f12.6)', 'Loop time of ', MPI_Wtime() - start
  call MPI_Finalize()
contains
  ! In the fault, rank 1 alone enters a barrier, and an alarm ends the job as a time limit would.
  subroutine sleep_between_steps()
    use iso_c_binding
    interface
      subroutine usleep(microseconds) bind(c)
        import
        integer(c_int), value :: microseconds
      end subroutine
      subroutine set_alarm(seconds) bind(c, name='alarm')
        import
        integer(c_int), value :: seconds
      end subroutine
    end interface
    call usleep(25000)
    if (.not. faulty .or. step /= 15) return
    call set_alarm(2)
    if (rank == 1) call MPI_Barrier(MPI_COMM_WORLD)
  end subroutine
end program
