// Every kind of entry. It prints what it prints only if each of them was registered.
extern "C" int printf(const char *, ...);

#ifdef SHARED
#pragma omp requires unified_shared_memory
#endif

#pragma omp declare target
int plain = 1;
static int internal = 2;
int constructed;

struct ticket {
  int number;
  ticket() noexcept : number(++constructed) {}
};

#ifndef SHARED
// Their names sort against the order in which they must be constructed.
ticket zebra;
ticket aardvark;
#endif
#pragma omp end declare target

int linked[2] = {3, 4};
#pragma omp declare target link(linked)

#if __clang_major__ >= 18
#pragma omp begin declare target indirect
int twice_plain() { return 2 * plain; }
#pragma omp end declare target
#endif

int main() {
  int local = 5, *unmapped = &local, seen[6] = {};
#ifndef HIDDEN
  plain = 10;
#pragma omp target update to(plain)
#endif
  plain = 100;
  linked[1] = 40;
#pragma omp target map(seen) map(to : linked, local)
  {
    seen[0] = plain;
    seen[1] = internal++;
    seen[2] = linked[1];
    local++;
#ifndef SHARED
    seen[3] = 10 * zebra.number + aardvark.number;
#endif
  }
  seen[4] = *unmapped;
#if __clang_major__ >= 18
  int (*function)() = twice_plain;
#pragma omp target map(seen)
  seen[5] = function();
#endif
  printf("%d %d %d %d %d %d\n", seen[0], seen[1], seen[2], seen[3], seen[4], seen[5]);
}
