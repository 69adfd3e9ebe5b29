! Each check stops with its own code. Several loops depend on the order of a thread's iterations.
program main
  use omp_lib
  use steps
  implicit none
  integer, parameter :: n = 1003
  real(8), allocatable :: x(:), z(:)
  real(8) :: total
  integer :: i, j, count, owner(n), each(0:255), chain(0:n), grid(7, 13)
  integer(8) :: wide
  logical :: on_host
  character(8) :: text

  allocate (x(n), z(n))
  x = [(i, i=1, n)]
  factor = 5
  !$omp target update to(factor)
  factor = -1
  !$omp target teams distribute parallel do map(from: on_host)
  do i = 1, n
    z(i) = scaled(x(i))
    if (i == 1) on_host = omp_is_initial_device()
  end do
  if (on_host .or. any(z /= 5 * x + 2)) error stop 1
  call triad(x, z)
  if (any(z /= 8 * x + 2)) error stop 2

  each = 0
  !$omp target parallel do num_threads(3)
  do i = 1, n
    each(omp_get_thread_num()) = each(omp_get_thread_num()) + 1
    owner(i) = omp_get_thread_num()
  end do
  if (sum(each) /= n .or. any(owner(2:) < owner(:n - 1))) error stop 3

  chain = 1
  !$omp target parallel do num_threads(1)
  do i = 1, n
    chain(i) = chain(i) + chain(i - 1)
  end do
  if (chain(n) /= n + 1) error stop 4

  count = 0
  !$omp target parallel do ordered num_threads(3) map(tofrom: count)
  do i = n, 1, -2
    !$omp ordered
    count = count + 1
    chain(count) = i
    !$omp end ordered
  end do
  if (any(chain(1:count) /= [(i, i=n, 1, -2)])) error stop 5

  count = 0
  !$omp target teams distribute parallel do map(tofrom: count)
  do wide = 2_8**33, 2_8**33 + 99
    !$omp atomic
    count = count + int(wide - 2_8**33)
  end do
  if (count /= 4950) error stop 6

  grid = 0
  !$omp target teams distribute num_teams(3)
  do j = 1, 13
    !$omp parallel do
    do i = 1, j / 2
      grid(i, j) = i + j
    end do
  end do
  if (any(grid /= reshape([((merge(i + j, 0, i <= j / 2), i=1, 7), j=1, 13)], [7, 13]))) error stop 7

  grid = 0
  !$omp target teams distribute parallel do collapse(2) num_teams(4)
  do j = 2, 13, 3
    do i = 7, 2, -1
      grid(i, j) = grid(i, j) + 100 * i + j
    end do
  end do
  if (any(grid /= reshape([((merge(100 * i + j, 0, i > 1 .and. mod(j, 3) == 2), i=1, 7), j=1, 13)], [7, 13]))) &
    error stop 8

  total = 0
  !$omp target teams distribute parallel do reduction(+: total) num_teams(5)
  do i = 1, n
    total = total + (1 / x(i)) * (1 / z(i))
  end do

  print '(a)', 'before'
  !$omp target map(from: text)
  write (text, '(i0)') sum(table)
  print '(a, 1x, a)', 'inside', trim(text)
  !$omp end target
  print '(z16, *(1x, i0))', total, each(0:2)
end program
