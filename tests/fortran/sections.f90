! Arrays that are not contiguous move their own elements and no others. With an argument, this does
! one thing that must be refused; CMakeLists.txt has the messages.
include 'checks.inc'

program sections
  use checks
  use iso_c_binding
  use omp_lib
  implicit none
  type :: point
    integer :: x, y, z
  end type
  type, extends(point) :: heavy_point
    integer :: mass
  end type
  type :: bag
    integer :: tag
    integer, allocatable :: values(:)
  end type
  type :: view
    integer, pointer :: values(:)
  end type
  !$omp declare mapper(through: view :: v) map(v, v%values)
  integer, target :: a(4, 6)
  integer :: want(4, 6), numbered(4, 6), k
  character(16) :: refusal

  numbered = reshape([(k, k=1, 24)], [4, 6])
  call get_command_argument(1, refusal)
  if (refusal /= '') then
    call refuse()
    stop
  end if
  call dummy_arguments()
  call rows_with_lives_of_their_own()
  call rows_in_one_kernel()
  call pointers()
  call part_of_a_pointer()
  call components()
  call components_in_clauses()
  call components_of_elements()
  call elements_with_mappers()
  call pointer_in_a_mapper()
  call sections_of_an_allocatable()
  call rows_of_what_is_present()
  call polymorphic()
  call device_addresses()
  call finish()
contains
  logical function is_mapped(element)
    integer, target :: element
    is_mapped = omp_target_is_present(c_loc(element), omp_get_default_device()) /= 0
  end function

  subroutine start()
    a = numbered
    want = numbered
  end subroutine

  subroutine expect(what)
    character(*) :: what
    integer :: i, j
    call check(all(a == want), what)
    call check(.not. any([((is_mapped(a(i, j)), i=1, 4), j=1, 6)]), what//': released')
  end subroutine

  subroutine add(v, amount)
    integer :: v(:), amount, i
    !$omp target
    do i = 1, size(v)
      v(i) = v(i) + amount * i
    end do
    !$omp end target
  end subroutine

  subroutine add_beside_host(on_device, on_host)
    integer :: on_device(:), on_host(:)
    !$omp target data map(on_device)
    call add(on_device, 100)
    on_host = -1
    !$omp end target data
  end subroutine

  subroutine fetch(other)
    integer :: other(:)
    !$omp target update from(other)
  end subroutine

  ! flang passes these updates no descriptor.
  subroutine update(v, through_another_name)
    integer :: v(:)
    logical :: through_another_name
    !$omp target data map(alloc: v)
    !$omp target update to(v)
    call add(v, 100)
    v = 0
    !$omp target update from(v(2:3))
    call check(count(v /= 0) == 2 .and. v(2) > 200 .and. v(3) > 300, 'update of a part')
    if (through_another_name) then
      call fetch(v)
    else
      !$omp target update from(v)
    end if
    !$omp end target data
  end subroutine

  subroutine negate(block)
    integer :: block(:, :), i, j
    !$omp target data map(block)
    a(1, :) = 0
    !$omp target
    do j = 1, size(block, 2)
      do i = 1, size(block, 1)
        block(i, j) = -block(i, j)
      end do
    end do
    !$omp end target
    !$omp end target data
  end subroutine

  subroutine dummy_arguments()
    call start()
    call add_beside_host(a(2, :), a(1, :))
    call add_beside_host(a(4, 6:1:-2), a(3, :))
    want(2, :) = want(2, :) + [(100 * k, k=1, 6)]
    want(4, 6:1:-2) = want(4, 6:1:-2) + [100, 200, 300]
    want(1:3:2, :) = -1
    call expect('rows')
    call start()
    call negate(a(2:3, 5:2:-1))
    call negate(a(4:2:-2, ::5))
    want(2:3, 2:5) = -want(2:3, 2:5)
    want(2:4:2, ::5) = -want(2:4:2, ::5)
    want(1, :) = 0
    call expect('blocks')
    call start()
    call update(a(2, :), .true.)
    call update(a(3, 6:1:-1), .false.)
    !$omp target data map(alloc: a)
    call update(a(1, :), .false.)
    !$omp end target data
    want(1:2, :) = want(1:2, :) + spread([(100 * k, k=1, 6)], 1, 2)
    want(3, 6:1:-1) = want(3, 6:1:-1) + [(100 * k, k=1, 6)]
    call expect('updates of a dummy argument')
  end subroutine

  subroutine rows_with_lives_of_their_own()
    integer, pointer :: first(:), second(:)
    call start()
    first => a(1, :)
    second => a(2, 2:5)
    !$omp target enter data map(to: first)
    call check(is_mapped(a(1, 6)) .and. .not. is_mapped(a(2, 2)), 'a gap is not present')
    second = 50
    !$omp target enter data map(to: second) map(to: a(3:4, 3))
    a = 0
    call add(first, 1)
    call add(second, 2)
    !$omp target exit data map(from: first)
    call check(all(a(2:, :) == 0) .and. is_mapped(a(2, 2)), 'one row leaves alone')
    !$omp target exit data map(from: second) map(from: a(3:4, 3))
    want = 0
    want(1, :) = numbered(1, :) + [(k, k=1, 6)]
    want(2, 2:5) = [52, 54, 56, 58]
    want(3:4, 3) = numbered(3:4, 3)
    call expect('interleaved mappings')
  end subroutine

  subroutine combine(result, row, column)
    integer :: result(:), row(:), column(:), i
    !$omp target map(from: result) map(to: row, column)
    do i = 1, size(result)
      result(i) = row(i) * column(i)
    end do
    !$omp end target
  end subroutine

  subroutine rows_in_one_kernel()
    call start()
    call combine(a(4, 1:4), a(2, :), a(:, 5))
    call combine(a(1, 1:3), a(3, :), a(2:4, 6))
    want(4, 1:4) = numbered(2, 1:4) * numbered(:, 5)
    want(1, 1:3) = numbered(3, 1:3) * numbered(2:4, 6)
    call expect('a row and a column that cross')
  end subroutine

  subroutine pointers()
    integer, pointer :: p(:)
    call start()
    p => a(3, 6:1:-1)
    !$omp target data map(to: a)
    a = 0
    !$omp target update from(p(2:4))
    want = 0
    want(3, 3:5) = numbered(3, 3:5)
    call check(all(a == want), 'pointer: update of a part')
    p = 7
    a(2, :) = 8
    !$omp target update to(p)
    a(2, :) = 9
    !$omp target map(always, from: p)
    p(1) = 6
    !$omp end target
    call check(all(p == [6, 7, 7, 7, 7, 7]) .and. all(a(2, :) == 9), 'pointer: always')
    !$omp target update from(a)
    !$omp end target data
    want = numbered
    want(3, :) = [7, 7, 7, 7, 7, 6]
    call expect('pointer: update')

    call start()
    !$omp target data map(to: a, p)
    p => a(1:2, 1)
    !$omp target update from(p)
    call check(size(p) == 2, 'pointer: an update leaves its bounds')
    p => a(3, 6:1:-1)
    !$omp end target data
  end subroutine

  subroutine part_of_a_pointer()
    integer, pointer :: p(:)
    call start()
    p => a(2, :)
    !$omp target data map(p(3:5))
    call check(is_mapped(p(5)) .and. .not. is_mapped(p(2)), 'part of a pointer: extent')
    !$omp target
    p(3) = p(5)
    !$omp end target
    a(3, :) = 0
    !$omp end target data
    want(2, 3) = want(2, 5)
    want(3, :) = 0
    call expect('part of a pointer')
  end subroutine

  subroutine components()
    type(point), target :: points(5)
    integer, pointer :: z(:)
    points = point(1, 2, 3)
    call add_beside_host(points%y, points%x)
    call check(all(points%x == -1) .and. all(points%y == [(2 + 100 * k, k=1, 5)]), 'component')
    z => points%z
    !$omp target data map(to: points)
    points = point(0, 0, 0)
    !$omp target update from(points(2:3)%x, z)
    !$omp end target data
    call check(all(points%x == [0, -1, -1, 0, 0]) .and. all(points%y == 0) .and. all(z == 3), &
               'component: update')
  end subroutine

  subroutine double_y(points)
    type(point) :: points(:)
    integer :: i
    !$omp target data map(points%y)
    !$omp target map(points%y)
    do i = 1, size(points)
      points(i)%y = 2 * points(i)%y
    end do
    !$omp end target
    points%x = -1
    !$omp target update from(points%y)
    !$omp end target data
  end subroutine

  subroutine components_in_clauses()
    type(point), target :: points(5)
    points = point(1, 2, 3)
    !$omp target map(points%y)
    points(5)%y = points(1)%y + 1
    !$omp end target
    !$omp target map(to: points%y) map(points%z)
    points(5)%z = points(5)%y + 1
    !$omp end target
    call check(points(5)%y == 3 .and. points(5)%z == 4, 'components on target')
    !$omp target enter data map(to: points%y, points%z)
    points = point(9, 0, 0)
    !$omp target
    points(1)%y = points(5)%z
    !$omp end target
    !$omp target exit data map(from: points%y, points%z)
    call check(all(points%x == 9) .and. all(points%y == [4, 2, 2, 2, 3]), 'components: enter data')
    call double_y(points)
    call check(all(points%x == -1) .and. all(points%y == [8, 4, 4, 4, 6]), 'component of a dummy')
    call check(.not. is_mapped(points(2)%y), 'components: released')
  end subroutine

  subroutine components_of_elements()
    type(point), allocatable :: points(:)
    type(bag), allocatable :: bags(:)
    points = [point(1, 2, 3), point(4, 5, 6)]
    !$omp target data map(to: points)
    points(:) = point(0, 0, 0)
    !$omp target update from(points(2)%y)
    !$omp end target data
    call check(all(points%x == 0) .and. all(points%y == [0, 5]), 'component of an element')
    allocate (bags(2))
    bags(2)%values = [1, 2]
    !$omp target data map(bags(2)%values)
    bags(2)%tag = 7
    bags(2)%values(:) = 0
    !$omp end target data
    call check(bags(2)%tag == 7 .and. all(bags(2)%values == [1, 2]), 'array in an element')
  end subroutine

  subroutine total_up(bags, others)
    type(bag) :: bags(:), others(:)
    integer :: i
    !$omp target data map(bags)
    !$omp target map(bags)
    do i = 1, size(bags)
      bags(i)%tag = bags(i)%values(1) + bags(i)%values(2)
      bags(i)%values(1) = 0
    end do
    !$omp end target
    others%tag = -1
    !$omp end target data
  end subroutine

  subroutine elements_with_mappers()
    type(bag), target :: bags(4)
    do k = 1, 4
      bags(k) = bag(0, [k, 10])
    end do
    call total_up(bags(1::2), bags(2::2))
    call check(all(bags%tag == [11, -1, 13, -1]), 'mapper for each element')
    call check(bags(3)%values(1) == 0 .and. bags(2)%values(1) == 2, 'mapper: components')
    call check(.not. (is_mapped(bags(3)%tag) .or. is_mapped(bags(3)%values(1))), 'mapper: released')
  end subroutine

  subroutine pointer_in_a_mapper()
    type(view) :: v
    call start()
    v%values => a(2, :)
    !$omp target data map(mapper(through), tofrom: v)
    !$omp target
    v%values(6) = v%values(5)
    !$omp end target
    a(3, :) = 0
    !$omp end target data
    want(2, 6) = want(2, 5)
    want(3, :) = 0
    call expect('pointer in a mapper')
  end subroutine

  subroutine sections_of_an_allocatable()
    integer, allocatable :: b(:, :, :)
    integer :: all_of_it(0:3, 5, 6), moved(0:3, 5, 6), i, j
    all_of_it = reshape([(k, k=1, 120)], [4, 5, 6])
    b = all_of_it
    i = 2
    j = 4
    !$omp target data map(to: b)
    b = 0
    !$omp target update from(b(i, :, 1))
    !$omp target update from(b(1:2, 2, 3))
    !$omp target update from(b(3, 4, 5))
    !$omp target update from(b(1:2, i:j, 6))
    !$omp target update from(b(0:0, j:j, i:j))
    !$omp target update from(b(:, 5, j))
    !$omp end target data
    moved = 0
    moved(i, :, 1) = 1
    moved(1:2, 2, 3) = 1
    moved(3, 4, 5) = 1
    moved(1:2, i:j, 6) = 1
    moved(0, j, i:j) = 1
    moved(:, 5, j) = 1
    call check(all(b == all_of_it * moved), 'sections of an allocatable')
    b = all_of_it
    !$omp target map(b(1:2, 2, 3))
    b(1, 2, 3) = b(2, 2, 3)
    !$omp end target
    all_of_it(1, 2, 3) = all_of_it(2, 2, 3)
    call check(all(b == all_of_it), 'a section past the first plane')
  end subroutine

  ! flang loses the stride of these, but nothing moves.
  subroutine rows_of_what_is_present()
    call start()
    !$omp target data map(a)
    !$omp target data map(a(2, :))
    !$omp target map(a(2, :))
    a(2, 6) = 0
    !$omp end target
    !$omp end target data
    !$omp end target data
    want(2, 6) = 0
    call expect('row of a matrix that is present')
  end subroutine

  subroutine polymorphic()
    class(point), allocatable :: points(:)
    allocate (points(4), source=heavy_point(1, 2, 3, 4))
    !$omp target map(points)
    points(4)%z = points(4)%x
    !$omp end target
    select type (points)
    type is (heavy_point)
      call check(points(4)%z == 1 .and. all(points%mass == 4), 'polymorphic array')
    end select
  end subroutine

  subroutine triple_second(v)
    integer, target :: v(:)
    type(c_ptr) :: host
    host = c_loc(v(1))
    !$omp target data map(v) use_device_addr(v)
    call check(c_associated(c_loc(v(1)), omp_get_mapped_ptr(host, omp_get_default_device())), &
               'use_device_addr beside map: address')
    !$omp target has_device_addr(v)
    v(2) = 3 * v(2)
    !$omp end target
    !$omp end target data
  end subroutine

  subroutine device_addresses()
    integer, allocatable, target :: b(:)
    type(c_ptr) :: host
    call start()
    call triple_second(a(:, 1))
    call triple_second(a(3, 6:1:-1))
    want(2, 1) = 3 * want(2, 1)
    want(3, 5) = 3 * want(3, 5)
    call expect('use_device_addr beside map')
    b = [1, 2, 3]
    host = c_loc(b)
    !$omp target data map(to: b) use_device_addr(b)
    call check(size(b) == 3 .and. .not. c_associated(c_loc(b), host), 'the same of an allocatable')
    !$omp end target data
  end subroutine

  subroutine enter_and_add(v)
    integer :: v(:)
    !$omp target enter data map(to: v)
    !$omp target map(v)
    v(6) = 0
    !$omp end target
  end subroutine

  subroutine refuse()
    integer, allocatable :: heap(:, :)
    integer, pointer :: row(:), column(:)
    type(point), allocatable :: points(:)
    integer :: i, j
    call start()
    heap = a
    allocate (points(3))
    row => a(1, :)
    column => a(:, 2)
    i = 2
    j = 3
    if (refusal == 'entered') call enter_and_add(row)
    if (refusal == 'crossing') then
      !$omp target enter data map(to: row)
      !$omp target enter data map(to: column)
    end if
    !$omp target data map(a, heap, row)
    if (refusal == 'row') then
      !$omp target update from(a(2, :))
    else if (refusal == 'block') then
      !$omp target update from(a(2:3, 2:4))
    else if (refusal == 'element') then
      !$omp target update from(heap(i, j))
    else if (refusal == 'component') then
      !$omp target update from(points%y)
    else if (refusal == 'unsure') then
      call fetch(row)
    end if
    !$omp end target data
  end subroutine
end program
