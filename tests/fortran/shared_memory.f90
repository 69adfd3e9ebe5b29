! Under unified_shared_memory a kernel works on the host's own data.
include 'checks.inc'

module shared_data
  implicit none
  !$omp requires unified_shared_memory
  integer :: counter = 1
  !$omp declare target link(counter)
  type :: node
    integer :: value
    type(node), pointer :: next => null()
  end type
end module

program shared_memory
  use checks
  use omp_lib
  use shared_data
  implicit none
  !$omp requires unified_shared_memory
  integer, allocatable :: a(:)
  type(node) :: list
  integer :: i
  logical :: is_host
  allocate (a(100), source=1)
  !$omp target data map(to: a)
  a(:) = 2
  !$omp target teams distribute parallel do
  do i = 1, 100
    a(i) = a(i) + i
  end do
  call check(all(a == [(i + 2, i=1, 100)]), 'no copy is made')
  !$omp end target data

  allocate (list%next)
  allocate (list%next%next)
  list%next%next%value = 5
  counter = 7
  !$omp target map(from: is_host)
  is_host = omp_is_initial_device()
  list%next%next%value = list%next%next%value + counter
  counter = 8
  !$omp end target
  call check(.not. is_host, 'it runs on a device')
  call check(list%next%next%value == 12 .and. counter == 8, 'unmapped pointers and globals')
  call finish()
end program
