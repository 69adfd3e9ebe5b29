program main
  implicit none
  open (12, file='main.txt')
  write (12, '(a)') 'from main'
  print '(a)', 'start'
  call work(command_argument_count() > 0)
  print '(a)', 'done'
end program
