! Teams, threads and loops in flang's kernels. Run with OMP_NUM_THREADS=4 and OMP_DYNAMIC=false.
include 'checks.inc'

module recording
  use iso_c_binding
  use omp_lib
  implicit none
  integer, parameter :: n = 1003, width = 4

  ! Who ran an iteration, and how often it ran.
  type :: visit
    integer :: count = 0, team = -1, thread = -1
    integer(c_long) :: system_thread = 0
  end type

  interface
    integer(c_long) function pthread_self() bind(c)
      import
    end function
    integer(c_int) function usleep(microseconds) bind(c)
      import
      integer(c_int), value :: microseconds
    end function
  end interface
contains
  subroutine record(seen)
    !$omp declare target
    type(visit) :: seen
    !$omp atomic
    seen%count = seen%count + 1
    seen%team = omp_get_team_num()
    seen%thread = omp_get_thread_num()
    seen%system_thread = pthread_self()
  end subroutine

  subroutine linger()
    !$omp declare target
    if (usleep(20000) /= 0) stop 2
  end subroutine

  ! Each iteration ran once, and the sharers had one block each, in order and of even length.
  logical function is_shared_by(seen, teams, threads)
    type(visit) :: seen(:)
    integer :: teams, threads, sharer(size(seen)), lengths(teams * threads), i
    sharer = seen%team * threads + seen%thread
    lengths = [(count(sharer == i), i=0, teams * threads - 1)]
    is_shared_by = all(seen%count == 1) .and. all(sharer(2:) >= sharer(:size(seen) - 1)) .and. &
                   sum(lengths) == size(seen) .and. maxval(lengths) - minval(lengths) <= 1
  end function

  integer function system_threads(seen)
    type(visit) :: seen(:)
    integer :: i
    system_threads = count([(all(seen(:i - 1)%system_thread /= seen(i)%system_thread), &
                             i=1, size(seen))])
  end function

  subroutine orphaned_loop(seen)
    !$omp declare target
    type(visit) :: seen(n)
    integer :: i
    !$omp do
    do i = 1, n
      call record(seen(i))
    end do
  end subroutine
end module

program kernels
  use checks
  use recording
  implicit none
  call composite_loops()
  call distribute_loops()
  call parallel_clauses()
  call bounds()
  call barrier_after_loop()
  call ordered_loop()
  call reductions()
  call private_allocatables()
  call other_constructs()
  call nested_parallelism()
  call queries()
  call queries_without_module()
  call from_host_threads()
  call finish()
contains
  subroutine composite_loops()
    type(visit) :: seen(n), plane(17, 59)
    integer :: i, j, teams
    !$omp target teams distribute parallel do map(seen)
    do i = 1, n
      call record(seen(i))
    end do
    call check(is_shared_by(seen, width, 1) .and. system_threads(seen) == width, 'composite')
    do teams = 2, 3
      plane = visit()
      !$omp target teams distribute parallel do collapse(2) num_teams(teams) num_threads(3)
      do j = 1, 59
        do i = 1, 17
          call record(plane(i, j))
        end do
      end do
      call check(is_shared_by(reshape(plane, [n]), teams, 3), 'collapse, with teams and threads')
    end do
    seen = visit()
    !$omp target teams loop thread_limit(2) map(seen)
    do i = 1, n
      seen(i)%count = seen(i)%count + 1
    end do
    call check(all(seen%count == 1), 'teams loop')
  end subroutine

  subroutine distribute_loops()
    type(visit) :: seen(n)
    integer :: i
    !$omp target teams distribute map(seen)
    do i = 1, n
      call record(seen(i))
      if (mod(i, 251) == 1) call linger()
    end do
    call check(is_shared_by(seen, width, 1) .and. system_threads(seen) > 1, 'distribute')
    seen = visit()
    !$omp target teams distribute num_teams(100) map(seen)
    do i = 1, n
      call record(seen(i))
    end do
    call check(is_shared_by(seen, 100, 1), 'more teams than threads')
  end subroutine

  subroutine parallel_clauses()
    type(visit) :: seen(n)
    integer :: i, threads
    do threads = 1, 2
      seen = visit()
      !$omp target parallel do num_threads(20) if(parallel: threads == 2) proc_bind(close)
      do i = 1, n
        call record(seen(i))
      end do
      call check(is_shared_by(seen, 1, merge(20, 1, threads == 2)), 'num_threads and if')
    end do
    seen = visit()
    !$omp target teams distribute parallel do num_teams(1) thread_limit(2) num_threads(3)
    do i = 1, n
      call record(seen(i))
    end do
    call check(is_shared_by(seen, 1, 2), 'thread_limit')
    seen = visit()
    !$omp target parallel
    call orphaned_loop(seen)
    !$omp end target parallel
    call check(is_shared_by(seen, 1, width) .and. system_threads(seen) == width, 'orphaned loop')
  end subroutine

  subroutine bounds()
    integer :: i, last, runs
    integer(8) :: k, total
    do last = -1, 2
      runs = 0
      !$omp target teams distribute parallel do num_teams(3) reduction(+: runs)
      do i = 1, last
        runs = runs + 1
      end do
      call check(runs == max(last, 0), 'empty and short loops')
    end do
    total = 0
    !$omp target teams distribute parallel do reduction(+: total)
    do k = huge(k) - 1, huge(k) - 30, -3
      total = total + (huge(k) - k)
    end do
    call check(total == 145, 'wide index, counting down from the limit')
    !$omp target parallel do lastprivate(last) map(from: last)
    do i = 1, n
      last = i * 2
    end do
    call check(last == 2 * n, 'lastprivate')
  end subroutine

  subroutine barrier_after_loop()
    integer :: first(width), second(width), i
    first = 0
    !$omp target parallel map(first, second)
    !$omp do
    do i = 1, width
      if (i == width) call linger()
      first(i) = i
    end do
    !$omp do
    do i = 1, width
      second(i) = first(width + 1 - i)
    end do
    !$omp end do nowait
    !$omp end target parallel
    call check(all(second == [4, 3, 2, 1]), 'barrier after a loop')
  end subroutine

  subroutine ordered_loop()
    integer :: sequence(60), length, round, i
    length = 0
    !$omp target parallel map(sequence, length) private(round)
    do round = 0, 1
      !$omp do ordered
      do i = 1, 40
        if (i == 1) call linger()
        if (i > 10 .and. i <= 20) cycle
        !$omp ordered
        length = length + 1
        sequence(length) = round * 40 + i
        !$omp end ordered
      end do
    end do
    !$omp end target parallel
    call check(length == 60 .and. all(sequence(2:) > sequence(:59)), 'ordered')
  end subroutine

  ! Teams of one thread and of many take different ways through libomp. A long array gives teams
  ! that combine at the same time the chance to collide.
  subroutine reductions()
    integer :: i, threads, round, total, most, counts(20000)
    logical :: is_right
    do threads = 1, 7, 3
      is_right = .true.
      do round = 1, 10
        total = 0
        most = 0
        counts = 0
        !$omp target teams distribute parallel do num_teams(merge(64, 2, threads == 1)) &
        !$omp num_threads(threads) reduction(+: total, counts) reduction(max: most)
        do i = 1, n
          total = total + i
          most = max(most, i)
          counts = counts + 1
        end do
        is_right = is_right .and. total == n * (n + 1) / 2 .and. most == n .and. all(counts == n)
      end do
      call check(is_right, 'reduction over teams and threads')
    end do
    total = 0
    !$omp target teams distribute num_teams(9) reduction(+: total)
    do round = 1, 20
      !$omp parallel do reduction(+: total)
      do i = 1, 10
        total = total + i
      end do
    end do
    call check(total == 1100, 'reduction in a region within teams')
  end subroutine

  subroutine private_allocatables()
    integer, allocatable :: given(:), scratch(:)
    integer :: sums(width)
    given = [1, 2, 3]
    allocate (scratch(5), source=-1)
    !$omp target map(given, scratch, sums)
    !$omp parallel firstprivate(given) private(scratch)
    given(:) = given + omp_get_thread_num()
    scratch(:) = omp_get_thread_num()
    !$omp barrier
    sums(omp_get_thread_num() + 1) = sum(given) + sum(scratch)
    !$omp end parallel
    !$omp end target
    call check(all(sums == [6, 14, 22, 30]) .and. all(given == [1, 2, 3]) .and. &
               all(scratch == -1), 'private allocatables')
  end subroutine

  subroutine other_constructs()
    integer :: runs(5)
    runs = 0
    !$omp target parallel map(runs)
    !$omp sections
    runs(1) = runs(1) + 1
    !$omp section
    runs(2) = runs(2) + 1
    !$omp end sections
    !$omp single
    !$omp task shared(runs)
    runs(3) = runs(3) + 1
    !$omp end task
    !$omp end single
    !$omp masked
    runs(4) = runs(3)
    !$omp end masked
    !$omp critical
    runs(5) = runs(5) + 1
    !$omp end critical
    !$omp end target parallel
    call check(all(runs == [1, 1, 1, 1, width]), 'sections, single, task, masked and critical')
  end subroutine

  subroutine nested_parallelism()
    type(visit) :: seen(n, 2)
    integer :: levels, i, j
    do levels = 1, 2
      seen = visit()
      !$omp target map(seen)
      call omp_set_max_active_levels(levels)
      !$omp parallel do num_threads(2)
      do j = 1, 2
        !$omp parallel do num_threads(3)
        do i = 1, n
          call record(seen(i, j))
        end do
      end do
      !$omp end target
      call check(all([(is_shared_by(seen(:, j), 1, merge(3, 1, levels == 2)), j=1, 2)]), 'nesting')
    end do
  end subroutine

  subroutine queries()
    integer :: got(7)
    logical :: is_host
    !$omp target teams num_teams(3) thread_limit(2) device(1) map(from: got, is_host)
    !$omp parallel num_threads(2)
    if (omp_get_team_num() == 2 .and. omp_get_thread_num() == 1) then
      is_host = omp_is_initial_device()
      got = [omp_get_device_num(), omp_get_num_teams(), omp_get_thread_limit(), omp_get_level(), &
             omp_get_team_size(1), omp_get_ancestor_thread_num(1), merge(1, 0, omp_in_parallel())]
    end if
    !$omp end parallel
    !$omp end target teams
    call check(.not. is_host .and. omp_is_initial_device(), 'omp_is_initial_device')
    call check(all(got == [1, 3, 2, 1, 2, 1, 1]), 'queries')
  end subroutine

  subroutine from_host_threads()
    type(visit) :: seen(n, 2)
    integer :: levels(2), own, i
    !$omp parallel num_threads(2) private(own, i)
    own = omp_get_thread_num() + 1
    call launch_from_team(seen(:, own), levels(own))
    !$omp end parallel
    call check(all([(is_shared_by(seen(:, own), 2, 2), own=1, 2)]), 'from a host team')
    call check(all(levels == 1), 'from a host team: level')
  end subroutine

  subroutine launch_from_team(seen, level)
    type(visit) :: seen(n)
    integer :: level, i
    !$omp target teams distribute parallel do num_teams(2) num_threads(2) map(seen, level)
    do i = 1, n
      call record(seen(i))
      if (i == n) level = omp_get_level()
    end do
  end subroutine
end program

! These names get an underscore, and their arguments go by reference.
subroutine queries_without_module()
  use checks
  implicit none
  integer, external :: omp_get_device_num, omp_get_num_teams, omp_get_team_num, omp_get_level
  integer, external :: omp_get_team_size, omp_get_ancestor_thread_num, omp_get_max_teams
  integer, external :: omp_get_teams_thread_limit
  logical, external :: omp_is_initial_device
  integer :: got(8)
  logical :: is_host
  !$omp target teams num_teams(3) device(1) map(from: got(:6), is_host)
  !$omp parallel num_threads(2)
  if (omp_get_team_num() == 2 .and. omp_get_ancestor_thread_num(1) == 1) then
    is_host = omp_is_initial_device()
    got(:6) = [omp_get_device_num(), omp_get_num_teams(), omp_get_level(), omp_get_team_size(0), &
               omp_get_team_size(1), omp_get_team_size(2)]
  end if
  !$omp end parallel
  !$omp end target teams
  !$omp target device(2) map(from: got(7:))
  call omp_set_num_teams(5)
  call omp_set_teams_thread_limit(6)
  got(7:) = [omp_get_max_teams(), omp_get_teams_thread_limit()]
  !$omp end target
  call check(.not. is_host .and. all(got == [1, 3, 1, 1, 2, -1, 5, 6]), 'queries without omp_lib')
  call check(omp_get_max_teams() == 0, "a kernel's settings stay on its device")
end subroutine
