! Mistakes in Fortran, marked as in cases.h.
program arrays
  implicit none
  type holder
    real(8), pointer :: values(:)
  end type
  character(len=64) :: name
  real(8), allocatable :: a(:)
  real(8), target :: kept(100) = 0
  real(8) :: total
  type(holder) :: h
  integer :: i, n

  call get_command_argument(1, name)
  n = 100 * command_argument_count()
  allocate(a(2 * n), source=1d0)
  total = 0
  select case (name)
  case ('past_a_section') ! CASE(past_a_section)
    !$omp target map(to: a(1:n)) map(tofrom: total)
    total = a(n + 1) ! finds: out-of-bounds a
    !$omp end target
  case ('a_component') ! CASE(a_component)
    h%values => kept
    !$omp target map(to: h) map(tofrom: total)
    total = h%values(n) ! finds: unmapped-access h
    !$omp end target
  case ('from_where_tofrom_was_meant') ! CASE(from_where_tofrom_was_meant)
    !$omp target teams distribute parallel do map(from: a)
    do i = 1, n
      a(i) = a(i) + 1 ! finds: uninitialized-read a
    end do
  case ('to_where_tofrom_was_meant') ! CASE(to_where_tofrom_was_meant)
    !$omp target map(to: a) ! finds: dropped-result a
    a(3) = 5
    !$omp end target
  case ('correct_in_a_data_region') ! CASE(correct_in_a_data_region)
    !$omp target enter data map(to: a)
    call add_one(a)
    call add_one(a)
    !$omp target exit data map(from: a)
    if (a(n) /= 3) stop 3
  end select
  print '(a)', 'went on'
contains
  subroutine add_one(x)
    real(8) :: x(:)
    integer :: j
    !$omp target teams distribute parallel do
    do j = 1, size(x)
      x(j) = x(j) + 1
    end do
  end subroutine
end program
