! A common block whose first values come from the program, though the library is loaded first.
#ifdef LIBRARY
subroutine add_in_library(amount)
  integer :: amount, table(4)
  common /shared/ table
  !$omp declare target(/shared/)
  !$omp target
  table(2) = table(2) + amount
  !$omp end target
end subroutine
#else
block data
  integer :: table(4)
  common /shared/ table
  data table /1, 2, 3, 4/
end block data

program main
  integer :: table(4), seen
  common /shared/ table
  !$omp declare target(/shared/)
  call add_in_library(10)
  !$omp target map(from: seen)
  seen = table(2) + table(4)
  !$omp end target
  if (seen /= 16) print *, seen
end program
#endif
