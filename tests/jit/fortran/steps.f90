module steps
  use state
  implicit none
contains
  real(8) function scaled(x)
    !$omp declare target
    real(8), intent(in) :: x
    scaled = factor * x + table(2)
  end function

  subroutine triad(x, z)
    real(8), allocatable :: x(:), z(:)
    integer :: i
    !$omp target teams distribute parallel do
    do i = 1, size(x)
      z(i) = z(i) + 3 * x(i)
    end do
  end subroutine
end module
