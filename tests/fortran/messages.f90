! Prints from a kernel and then makes a mistake; CMakeLists.txt has the text to expect.
program messages
  implicit none
  integer, allocatable :: grid(:)
  allocate (grid(3))
  print '(a)', 'before'
  flush (6)
  !$omp target
  print '(a, f4.1)', 'inside', 1.5
  flush (6)
  !$omp end target
  print '(a)', 'after'
  flush (6)
  !$omp target data map(grid(1:2))
  !$omp target map(grid(1:3))
  grid = 1
  !$omp end target
  !$omp end target data
end program
