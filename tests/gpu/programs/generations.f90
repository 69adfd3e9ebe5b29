! What flang's kernels need from the host. It prints a line for each case that passes.
module shared_state
  integer :: offset = 5
  !$omp declare target(offset)
end module

program generations
  use omp_lib
  use shared_state
  implicit none
  call spmd()
  call generic()
  call reduction()
  call variables()
  call devices()
contains
  subroutine check(holds, name)
    logical, intent(in) :: holds
    character(*), intent(in) :: name
    if (.not. holds) error stop name
    print '(a)', name
  end subroutine

  subroutine spmd()
    real(8), allocatable :: values(:, :)
    integer :: i, j
    allocate (values(-3:36, 25), source=0.5d0)
    !$omp target teams distribute parallel do collapse(2) map(values)
    do j = 1, 25
      do i = -3, 36
        values(i, j) = values(i, j) + i + 100*j
      end do
    end do
    call check(all([((values(i, j) == 0.5d0 + i + 100*j, i=-3, 36), j=1, 25)]), 'spmd')
  end subroutine

  ! flang 22 runs its parallel regions only because the optimizer makes it SPMD.
  subroutine generic()
    integer :: visits(200), rounds, i
    visits = 0
    rounds = 0
    !$omp target map(visits, rounds)
    !$omp parallel do
    do i = 1, 200
      visits(i) = visits(i) + 1
    end do
    rounds = rounds + 2
    !$omp parallel do
    do i = 1, 200
      visits(i) = visits(i) + rounds
    end do
    !$omp end target
    call check(rounds == 2 .and. all(visits == 3), 'generic')
  end subroutine

  subroutine reduction()
    integer(8) :: total
    integer :: i
    total = 5
    !$omp target teams distribute parallel do reduction(+:total) map(total)
    do i = 1, 5000
      total = total + i
    end do
    call check(total == 5 + 2500*5001, 'reduction')
  end subroutine

  subroutine variables()
    integer :: seen
    offset = 10
    !$omp target update to(offset)
    !$omp target map(from: seen)
    seen = offset
    offset = offset + 1
    !$omp end target
    !$omp target update from(offset)
    call check(seen == 10 .and. offset == 11, 'variables')
  end subroutine

  subroutine devices()
    integer :: number, count
    !$omp target device(1) map(from: number, count)
    number = omp_get_device_num()
    count = omp_get_num_devices()
    !$omp end target
    call check(number == 1 .and. count == 2, 'devices')
  end subroutine
end program
