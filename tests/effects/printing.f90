! Prints from the host and from kernels. With an argument, it then makes a fatal mistake.
subroutine work(fails)
  implicit none
  logical :: fails
  integer :: absent(4), i
  open (10, file='host.txt')
  write (10, '(a)') 'from the host'
  do i = 1, 2
    print '(a, i0)', 'host ', i
    !$omp target
    print '(a, i0)', 'kernel ', i
    !$omp end target
  end do
  write (*, '(a)', advance='no') 'one '
  !$omp target
  write (*, '(a)') 'line'
  open (11, file='kernel.txt')
  write (11, '(a)') 'from a kernel'
  !$omp end target
  print '(a)', 'end'
  if (fails) then
    !$omp target update from(present: absent)
  end if
end subroutine
