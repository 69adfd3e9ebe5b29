! Included at the top of each program, so that no module file is shared between their builds.
module checks
  implicit none
  integer, private :: passed = 0, failed = 0
contains
  subroutine check(condition, what)
    use iso_fortran_env, only: error_unit
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (condition) then
      passed = passed + 1
    else
      failed = failed + 1
      write (error_unit, '(2a)') 'FAIL ', what
    end if
  end subroutine

  subroutine finish()
    print '(i0, a, i0, a)', passed, ' passed, ', failed, ' failed'
    if (failed > 0 .or. passed == 0) error stop 1
  end subroutine
end module
