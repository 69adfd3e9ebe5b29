! Fortran's kinds of data in map clauses. The host's copy is changed while the device holds its own,
! so a kernel that reached the host's would be noticed.
include 'checks.inc'

module device_data
  implicit none
  integer :: counter = 5, table(4) = [1, 2, 3, 4], linked(3) = 7
  real, allocatable :: field(:)
  !$omp declare target enter(counter, table, field) link(linked)

  type :: bag
    integer :: tag = 0
    integer, allocatable :: values(:)
  end type
  type :: shelf
    type(bag) :: top
    type(bag), allocatable :: bags(:)
  end type
  type :: view
    integer :: length
    integer, pointer :: values(:)
  end type
  !$omp declare mapper(whole: view :: v) map(v, v%values(1:v%length))
contains
  integer function next_count()
    !$omp declare target
    counter = counter + 1
    next_count = counter + sum(table)
  end function

  subroutine scale_field(factor)
    !$omp declare target
    real, intent(in) :: factor
    field = field * factor
  end subroutine
end module

program mapping
  use checks
  use device_data
  use iso_c_binding
  use omp_lib
  implicit none
  call allocatables()
  call reallocation()
  call unallocated()
  call pointers()
  call dummy_arguments()
  call strided_arguments()
  call components()
  call nested_components()
  call mappers()
  call neighbour_of_mapper()
  call characters()
  call common_block()
  call module_variables()
  call device_addresses()
  call device_pointers()
  call deferred()
  call finish()
contains
  logical function is_mapped(first)
    integer, target :: first
    is_mapped = omp_target_is_present(c_loc(first), omp_get_default_device()) /= 0
  end function

  subroutine allocatables()
    integer, allocatable, target :: a(:, :), scalar
    integer :: bounds(4)
    allocate (a(-1:2, 3:5), scalar)
    a = 1
    scalar = 2
    !$omp target data map(to: a) map(tofrom: scalar)
    a = 9
    !$omp target map(from: bounds)
    bounds = [lbound(a, 1), lbound(a, 2), ubound(a, 1), ubound(a, 2)]
    scalar = scalar + sum(a)
    a = 4
    !$omp end target
    !$omp target update from(a(:, 4))
    !$omp end target data
    call check(all(bounds == [-1, 3, 2, 5]) .and. scalar == 14, 'allocatable: bounds and values')
    call check(all(a(:, 4) == 4) .and. all(a(:, 3:5:2) == 9), 'allocatable: update of a column')
    !$omp target map(a(:, 5))
    a(:, 5) = a(:, 5) + 1
    !$omp end target
    call check(all(a(:, 5) == 10) .and. .not. is_mapped(a(-1, 5)), 'allocatable: section')
  end subroutine

  subroutine reallocation()
    integer, allocatable, target :: a(:)
    integer :: round, total
    do round = 1, 3
      allocate (a(round:round * 100))
      a = round
      !$omp target enter data map(to: a)
      a = 0
      !$omp target map(from: total)
      total = sum(a)
      a = lbound(a, 1)
      !$omp end target
      !$omp target exit data map(from: a)
      call check(total == round * size(a) .and. all(a == round), 'reallocation')
      call check(.not. is_mapped(a(round)), 'reallocation: released')
      deallocate (a)
    end do
  end subroutine

  subroutine unallocated()
    integer, allocatable :: a(:), empty(:)
    logical :: seen(2)
    allocate (empty(0))
    !$omp target map(a, empty) map(from: seen)
    seen(1) = allocated(a)
    seen(2) = allocated(empty) .and. size(empty) == 0
    !$omp end target
    call check(.not. seen(1) .and. seen(2) .and. .not. allocated(a), 'unallocated and empty')

    ! The descriptor stays on the device while the array comes and goes.
    !$omp target data map(a)
    allocate (a(3))
    !$omp target map(a) map(from: seen)
    seen(1) = allocated(a)
    a(:) = 3
    !$omp end target
    call check(seen(1) .and. all(a == 3), 'allocated under a mapped descriptor')
    deallocate (a)
    !$omp target map(a) map(from: seen)
    seen(1) = allocated(a)
    !$omp end target
    !$omp end target data
    call check(.not. seen(1) .and. .not. allocated(a), 'deallocated under a mapped descriptor')
  end subroutine

  subroutine pointers()
    integer, target :: a(6), b(6)
    integer, pointer :: p(:)
    a = 1
    b = 2
    p => a
    !$omp target data map(a, b) map(to: p)
    a = 0
    b = 0
    !$omp target
    p = p + 10
    !$omp end target
    p => b(3:4)
    !$omp target
    p = p + 20
    !$omp end target
    p => a
    !$omp end target data
    call check(all(a == 11) .and. all(b == [2, 2, 22, 22, 2, 2]), 'pointer: follows its target')
    call check(associated(p, a) .and. .not. is_mapped(b(3)), 'pointer: intact and released')
  end subroutine

  subroutine put(a)
    integer :: a(:)
    !$omp target enter data map(to: a)
  end subroutine

  subroutine take(a)
    integer :: a(:)
    !$omp target exit data map(from: a)
  end subroutine

  subroutine add(a, amount)
    integer :: a(0:), amount, i
    !$omp target teams distribute parallel do map(present, alloc: a)
    do i = 0, size(a) - 1
      a(i) = a(i) + amount
    end do
  end subroutine

  subroutine add_to_assumed_size(a, n)
    integer :: n, a(*)
    !$omp target map(a(2:n))
    a(2:n) = a(2:n) + 100
    !$omp end target
  end subroutine

  subroutine dummy_arguments()
    integer, target :: a(8), b(8)
    a = 1
    b = 2
    call put(a)
    call put(b)
    a = 0
    b = 0
    call add(a, 1)
    call add(b(3:5), 12)
    call add_to_assumed_size(a, 3)
    call take(b)
    call take(a)
    call check(all(a == [2, 102, 102, 2, 2, 2, 2, 2]), 'assumed shape and size')
    call check(all(b == [2, 2, 14, 14, 14, 2, 2, 2]), 'section as an argument')
    call check(.not. (is_mapped(a(1)) .or. is_mapped(b(4))), 'dummy arguments: released')
  end subroutine

  subroutine count_up(a)
    integer :: a(:), i
    !$omp target teams distribute parallel do
    do i = 1, size(a)
      a(i) = a(i) + i
    end do
  end subroutine

  subroutine strided_arguments()
    integer, target :: a(3, 3)
    a = 0
    call count_up(a(2, :))
    call count_up(a(3:1:-2, 3))
    call check(all(reshape(a, [9]) == [0, 1, 0, 0, 2, 0, 2, 3, 1]), 'strided arguments')
    call check(.not. is_mapped(a(2, 3)), 'strided arguments: released')
    a = 7
    call clear(a(1, :))
    call check(all(a(1, :) == 0) .and. all(a(2:, :) == 7), 'strided arguments: from')
  end subroutine

  subroutine clear(row)
    integer :: row(:), i
    !$omp target map(from: row)
    do i = 1, size(row)
      row(i) = 0
    end do
    !$omp end target
  end subroutine

  subroutine components()
    type(bag), target :: b
    b%values = [1, 2, 3]
    !$omp target map(b)
    b%values(:) = b%values * 2
    b%tag = size(b%values)
    !$omp end target
    call check(all(b%values == [2, 4, 6]) .and. b%tag == 3, 'component: with its parent')
    !$omp target enter data map(to: b)
    !$omp target enter data map(to: b%values)
    b%values(:) = 0
    !$omp target
    b%tag = sum(b%values)
    b%values(2) = 40
    !$omp end target
    !$omp target update from(b%tag)
    !$omp target exit data map(from: b%values)
    !$omp target exit data map(delete: b)
    call check(b%tag == 12, 'component: updated')
    call check(.not. (is_mapped(b%tag) .or. is_mapped(b%values(1))), 'component: released')
    !$omp target map(b%values)
    b%values(:) = 5
    !$omp end target
    call check(all(b%values == 5), 'component: alone')
  end subroutine

  subroutine nested_components()
    type(shelf), target :: s
    integer :: i, total
    allocate (s%bags(3))
    s%top%values = [1, 2]
    do i = 1, 3
      s%bags(i)%values = [i, i, i]
    end do
    !$omp target map(to: s) map(from: total)
    total = sum(s%top%values) + sum(s%bags(3)%values)
    s%top%values(:) = 0
    s%bags(3)%values(:) = 0
    !$omp end target
    call check(total == 12 .and. all(s%top%values == [1, 2]) .and. all(s%bags(3)%values == 3), &
               'nested components: to')
    !$omp target map(s%bags(2)%values)
    s%bags(2)%values(:) = s%bags(2)%values + 5
    !$omp end target
    call check(all(s%bags(2)%values == 7), 'nested components: one element')
    call check(.not. is_mapped(s%bags(2)%values(1)), 'nested components: released')
  end subroutine

  subroutine mappers()
    integer, target :: storage(5)
    type(view) :: v
    storage = 1
    v = view(3, storage)
    !$omp target data map(mapper(whole), tofrom: v)
    call check(is_mapped(storage(3)) .and. .not. is_mapped(storage(4)), 'mapper: extent')
    storage = 0
    !$omp target
    v%values(1:v%length) = v%values(1:v%length) + 1
    !$omp end target
    !$omp end target data
    call check(all(storage == [2, 2, 2, 0, 0]) .and. associated(v%values, storage), 'mapper')
  end subroutine

  ! flang names the empty rest of a type, whose address is that of the next variable.
  subroutine neighbour_of_mapper()
    type(view), target :: pair(2)
    integer, target :: storage(2)
    pair(1) = view(2, storage)
    associate (first => pair(1), next => pair(2)%length)
      !$omp target enter data map(mapper(whole), to: first)
      !$omp target enter data map(to: next)
      !$omp target exit data map(mapper(whole), release: first)
      call check(is_mapped(next) .and. .not. is_mapped(storage(1)), 'mapper: neighbour stays')
      !$omp target exit data map(release: next)
    end associate
  end subroutine

  subroutine characters()
    character(5) :: word, words(2)
    character(:), allocatable :: text, lines(:)
    type :: person
      character(:), allocatable :: name
    end type
    type(person) :: someone
    word = 'hello'
    words = ['one  ', 'two  ']
    text = 'deferred'
    lines = ['abc', 'def']
    someone%name = 'name'
    !$omp target map(word, words, text, lines, someone)
    lines(2) (3:3) = lines(1) (2:2)
    someone%name(4:4) = 's'
    word(1:1) = 'j'
    words(2) = words(1)
    text(len(text):) = '!'
    !$omp end target
    call check(word == 'jello' .and. words(2) == 'one' .and. text == 'deferre!', 'characters')
    call check(lines(2) == 'deb' .and. someone%name == 'nams', 'deferred lengths')
  end subroutine

  subroutine common_block()
    integer :: first, rest(3)
    common /block/ first, rest
    first = 1
    rest = 2
    !$omp target data map(/block/)
    first = 0
    !$omp target map(first, rest)
    rest = rest + first
    !$omp end target
    !$omp end target data
    call check(first == 1 .and. all(rest == 3), 'common block')
  end subroutine

  subroutine module_variables()
    integer :: got, round
    counter = 100
    table = 10
    !$omp target update to(table)
    !$omp target map(from: got) map(linked)
    got = next_count()
    linked = linked + 1
    !$omp end target
    call check(got == 46 .and. counter == 100 .and. all(linked == 8), 'declare target')
    !$omp target update from(counter)
    call check(counter == 6, 'declare target: update')
    do round = 1, 2
      allocate (field(round * 50), source=1.0)
      !$omp target enter data map(to: field)
      field(:) = 0
      !$omp target
      call scale_field(3.0)
      !$omp end target
      !$omp target exit data map(from: field)
      call check(all(field == 3), 'declare target: allocatable')
      deallocate (field)
    end do
  end subroutine

  subroutine fill_on_device(a)
    integer :: a(:)
    !$omp target has_device_addr(a)
    a = size(a)
    !$omp end target
  end subroutine

  subroutine device_addresses()
    integer, allocatable, target :: a(:)
    integer, allocatable, target, save :: kept(:)
    integer, target :: fixed(4)
    type(c_ptr) :: host, mapped, used
    allocate (a(6), source=0)
    fixed = 0
    host = c_loc(a)
    !$omp target data map(a, fixed)
    mapped = omp_get_mapped_ptr(host, omp_get_default_device())
    !$omp target data use_device_addr(a, fixed)
    used = c_loc(a)
    call fill_on_device(a)
    call fill_on_device(fixed)
    !$omp end target data
    call check(c_associated(used, mapped) .and. .not. c_associated(used, host), 'use_device_addr')
    call check(all(a == 0) .and. all(fixed == 0), 'has_device_addr: leaves the host alone')
    !$omp end target data
    call check(all(a == 6) .and. all(fixed == 4), 'has_device_addr')
    allocate (kept(3), source=1)
    !$omp target data map(kept)
    !$omp target data use_device_addr(kept)
    !$omp target has_device_addr(kept)
    kept(2) = 5
    !$omp end target
    !$omp end target data
    !$omp end target data
    call check(all(kept == [1, 5, 1]), 'has_device_addr of the allocatable itself')
  end subroutine

  type(c_ptr) function address_on_device(a)
    integer, target :: a(:)
    !$omp target data use_device_addr(a)
    address_on_device = c_loc(a)
    !$omp end target data
  end function

  subroutine fill_through(address)
    type(c_ptr) :: address
    integer, pointer :: values(:)
    nullify (values)
    !$omp target is_device_ptr(address)
    call c_f_pointer(address, values, [4])
    values = 8
    !$omp end target
  end subroutine

  subroutine device_pointers()
    integer, target :: a(4)
    integer, pointer :: p(:)
    type(c_ptr) :: address, mapped
    a = 0
    p => a
    address = c_loc(a)
    !$omp target data map(a)
    mapped = omp_get_mapped_ptr(address, omp_get_default_device())
    call check(c_associated(address_on_device(a), mapped), 'use_device_addr: assumed shape')
    !$omp target data use_device_addr(p)
    call check(c_associated(c_loc(p), mapped) .and. size(p) == 4, 'use_device_addr: pointer')
    !$omp end target data
    !$omp target data use_device_ptr(address)
    call check(c_associated(address, mapped), 'use_device_ptr')
    !$omp end target data
    call fill_through(mapped)
    !$omp end target data
    call check(all(a == 8), 'is_device_ptr')
  end subroutine

  subroutine deferred()
    integer :: a(100), i
    a = 1
    !$omp target teams distribute parallel do nowait depend(inout: a) map(a)
    do i = 1, 100
      a(i) = a(i) + i
    end do
    !$omp target teams distribute num_teams(3) nowait depend(inout: a) map(a)
    do i = 1, 100
      a(i) = a(i) * 2
    end do
    !$omp taskwait
    call check(all(a == [(2 * (i + 1), i=1, 100)]), 'nowait')
  end subroutine
end program
