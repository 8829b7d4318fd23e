! shares.f90 - as the scene "shares" of scenes.c, with automatic arrays: shares SECONDS
module phases
    use iso_c_binding
    implicit none
    real(8), volatile :: sink
    integer(c_long) :: semaphore(8)
    interface
        integer(c_int) function usleep(microseconds) bind(c)
            import
            integer(c_int), value :: microseconds
        end function
        integer(c_int) function sem_init(semaphore, shared, count) bind(c)
            import
            integer(c_long) :: semaphore(8)
            integer(c_int), value :: shared, count
        end function
        integer(c_int) function sem_timedwait(semaphore, deadline) bind(c)
            import
            integer(c_long) :: semaphore(8), deadline(2)
        end function
        integer(c_int) function clock_gettime(clock, time) bind(c)
            import
            integer(c_int), value :: clock
            integer(c_long) :: time(2)
        end function
    end interface
contains
    real(8) function now()
        integer(8) :: count, rate
        call system_clock(count, rate)
        now = real(count, 8) / rate
    end function

    subroutine computing(seconds, n)
        real(8) :: seconds, until, work(n)
        integer :: n
        work = 1
        until = now() + seconds
        do while (now() < until)
            work = sqrt(work + seconds)
            sink = sum(work)
        end do
    end subroutine

    subroutine sleeping(seconds, n)
        real(8) :: seconds
        integer :: n
        real(8), volatile :: work(n)
        work(1) = usleep(int(seconds * 1e6))
        sink = work(1)
    end subroutine

    subroutine locked(seconds, n)
        real(8) :: seconds
        integer :: n
        real(8), volatile :: work(n)
        integer(c_long) :: time(2)
        work(1) = clock_gettime(0, time)
        time(2) = time(2) + int(seconds * 1e9, 8)
        time = [time(1) + time(2) / 1000000000, mod(time(2), 1000000000_8)]
        work(1) = sem_timedwait(semaphore, time)
        sink = work(1)
    end subroutine

    subroutine writing(seconds, n)
        real(8) :: seconds, until
        real(8), save :: block(32768) = 0
        integer :: n, i
        until = now() + seconds
        do while (now() < until)
            write (10, pos=1) block(1)
            do i = 1, n / 1000
                write (10) block
            end do
        end do
    end subroutine
end module

program shares
    use phases
    implicit none
    character(9), parameter :: names(4) = ['computing', 'sleeping ', 'locked   ', 'writing  ']
    real(8), parameter :: parts(4) = [0.4, 0.25, 0.15, 0.2]
    character(20) :: text
    real(8) :: length, until, start, seconds, taken(4) = 0
    integer :: i
    integer, volatile :: n = 2000
    call get_command_argument(1, text)
    read (text, *) length
    i = sem_init(semaphore, 0, 0)
    open (10, file='written.dat', access='stream')
    until = now() + length
    do while (now() < until)
        do i = 1, 4
            call random_number(seconds)
            seconds = parts(i) * (0.5 + seconds) / 10
            start = now()
            if (i == 1) call computing(seconds, n)
            if (i == 2) call sleeping(seconds, n)
            if (i == 3) call locked(seconds, n)
            if (i == 4) call writing(seconds, n)
            taken(i) = taken(i) + now() - start
        end do
    end do
    print '(a, f10.4)', (names(i), taken(i), i=1, 4)
end program
