// The worker's instruction decoder, against what the assembler makes.
#include "backend/remote/access.h"
#include "unit.h"

enum { READS_ONLY = 0, UPDATES = 1, RAX = 0x1000, RCX = 0x20, R9 = 0x300, R12 = 0x50000 };
enum { NO_ADDRESS = -1 };

static void expect(const unsigned char *code, const char *text, const long wanted[3]) {
  greg_t registers[NGREG] = {[REG_RAX] = RAX, [REG_RCX] = RCX, [REG_R9] = R9, [REG_R12] = R12};
  lt_access got = lt_access_decode(code, registers);
  long address = got.has_address ? (long)got.address : NO_ADDRESS;
  if ((long)got.width != wanted[0] || got.updates != wanted[1] || address != wanted[2])
    fail_msg("%s: width %zu, updates %d, address %#lx", text, got.width, got.updates, address);
}

// The width, whether it updates, and the address.
#define EXPECT(text, ...)                                                                          \
  do {                                                                                             \
    const unsigned char *code;                                                                     \
    __asm__(".pushsection .rodata\n1: " text "\n.popsection\nlea 1b(%%rip), %0" : "=r"(code));     \
    expect(code, text, (const long[]){__VA_ARGS__});                                               \
  } while (0)

UNIT_TEST(integers) {
  EXPECT("movb (%%rax), %%dl", 1, READS_ONLY, RAX);
  EXPECT("movw %%dx, -2(%%rax)", 2, READS_ONLY, RAX - 2);
  EXPECT("movl $1, 0x400(%%rax,%%rcx,4)", 4, READS_ONLY, RAX + 0x400 + 4 * RCX);
  EXPECT("movq (%%r12,%%r9,8), %%rdx", 8, READS_ONLY, R12 + 8 * R9);
  EXPECT("movq 16(,%%r12,2), %%rdx", 8, READS_ONLY, 16 + 2 * R12);
  EXPECT("movzwq (%%r12), %%rdx", 2, READS_ONLY, R12);
  EXPECT("movslq (%%r9), %%rdx", 4, READS_ONLY, R9);
  EXPECT("imul (%%rax), %%edx", 4, READS_ONLY, RAX);
  EXPECT("call *8(%%rax)", 8, READS_ONLY, RAX + 8);
  EXPECT("movl 64(%%rip), %%edx", 4, READS_ONLY, NO_ADDRESS);
  EXPECT("movq %%fs:(%%rax), %%rdx", 8, READS_ONLY, NO_ADDRESS);
}

UNIT_TEST(updates) {
  EXPECT("addl %%edx, (%%rax)", 4, UPDATES, RAX);
  EXPECT("addb %%dl, (%%rax)", 1, UPDATES, RAX);
  EXPECT("subq $3, (%%rax)", 8, UPDATES, RAX);
  EXPECT("incw (%%rax)", 2, UPDATES, RAX);
  EXPECT("lock xaddq %%rdx, (%%rax)", 8, UPDATES, RAX);
  EXPECT("lock cmpxchgl %%edx, (%%rax)", 4, UPDATES, RAX);
  EXPECT("addl (%%rax), %%edx", 4, READS_ONLY, RAX);
  EXPECT("orb $4, (%%rax)", 1, READS_ONLY, RAX);
  EXPECT("andl $0, (%%rax)", 4, READS_ONLY, RAX);
}

UNIT_TEST(floating_point_and_vectors) {
  EXPECT("movss (%%rax), %%xmm0", 4, READS_ONLY, RAX);
  EXPECT("addsd (%%r9), %%xmm9", 8, READS_ONLY, R9);
  EXPECT("mulpd (%%rax), %%xmm0", 16, READS_ONLY, RAX);
  EXPECT("movdqu %%xmm0, (%%rax,%%r9)", 16, READS_ONLY, RAX + R9);
  EXPECT("movq (%%rax), %%xmm0", 8, READS_ONLY, RAX);
  EXPECT("movd %%xmm0, (%%rax)", 4, READS_ONLY, RAX);
  EXPECT("movhps (%%rax), %%xmm0", 8, READS_ONLY, RAX);
  EXPECT("cvtps2pd (%%rax), %%xmm0", 8, READS_ONLY, RAX);
  EXPECT("cvtsi2sdl (%%rax), %%xmm0", 4, READS_ONLY, RAX);
  EXPECT("ucomiss (%%rax), %%xmm0", 4, READS_ONLY, RAX);
  EXPECT("pmaxsd (%%rax), %%xmm0", 16, READS_ONLY, RAX);
  EXPECT("vmovups (%%rax), %%ymm0", 32, READS_ONLY, RAX);
  EXPECT("vpaddd 32(%%r12,%%r9,4), %%ymm1, %%ymm0", 32, READS_ONLY, R12 + 32 + 4 * R9);
  EXPECT("vmulsd (%%rax), %%xmm1, %%xmm0", 8, READS_ONLY, RAX);
  EXPECT("vfmadd213sd (%%rax), %%xmm1, %%xmm0", 8, READS_ONLY, RAX);
  EXPECT("vfmadd231ss (%%rax), %%xmm1, %%xmm0", 4, READS_ONLY, RAX);
  EXPECT("vfmadd213pd (%%rax), %%ymm1, %%ymm0", 32, READS_ONLY, RAX);
  EXPECT("vbroadcastsd (%%rax), %%ymm0", 8, READS_ONLY, RAX);
}

// These touch less than their operand's width, or other addresses than it.
UNIT_TEST(the_rest_touch_one_byte) {
  EXPECT("vmaskmovps (%%rax), %%ymm1, %%ymm0", 1, READS_ONLY, NO_ADDRESS);
  EXPECT("vgatherdps %%ymm2, (%%rax,%%ymm1,4), %%ymm0", 1, READS_ONLY, NO_ADDRESS);
  EXPECT("vmovups (%%rax), %%zmm0%{%%k1%}", 1, READS_ONLY, NO_ADDRESS);
  EXPECT("pinsrd $1, (%%rax), %%xmm0", 1, READS_ONLY, NO_ADDRESS);
  EXPECT("pmovzxbd (%%rax), %%xmm0", 1, READS_ONLY, NO_ADDRESS);
  EXPECT("rep movsb", 1, READS_ONLY, NO_ADDRESS);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(integers), cmocka_unit_test(updates),
                                     cmocka_unit_test(floating_point_and_vectors),
                                     cmocka_unit_test(the_rest_touch_one_byte)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
