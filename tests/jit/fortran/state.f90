module state
  implicit none
  real(8) :: factor = 2
  integer :: table(4) = [1, 2, 3, 4]
  !$omp declare target(factor, table)
end module
