! Waste in Fortran, marked as in profile_waste.c. Descriptors add nothing to it.
module kernels
  implicit none
contains
  subroutine bump(values)
    integer, intent(inout) :: values(:)
    !$omp target map(tofrom: values)
    values(1) = values(1) + 1
    !$omp end target
  end subroutine
end module

program waste
  use kernels
  implicit none
  integer, allocatable :: a(:), kept(:), idle(:), only_read(:)
  integer :: fixed(1000), i
  allocate(a(1000), kept(1000), idle(1000), only_read(1000), source=0)
  fixed = 0

  do i = 1, 10
    ! finds: duplicate-transfer a 9 36000
    ! finds: repeated-allocation a 10 40000
    ! finds: duplicate-transfer fixed 9 36000
    ! finds: repeated-allocation fixed 10 40000
    !$omp target map(to: a, fixed)
    a(1) = fixed(2)
    !$omp end target
  end do

  !$omp target data map(tofrom: kept)
  do i = 1, 10
    call bump(kept)
    !$omp target
    kept(2) = kept(2) + 1
    !$omp end target
  end do
  !$omp end target data

  ! finds: round-trip only_read 1 4000
  !$omp target map(tofrom: only_read)
  only_read(1) = 0
  !$omp end target

  ! finds: unused-allocation idle 1 4000
  ! finds: unused-transfer idle 1 4000
  !$omp target enter data map(to: idle)
  !$omp target exit data map(delete: idle)
end program
