// The small parsers of src/binary. tests/image/test_inspect.py tries whole files.
#include "binary/calls.h"
#include "binary/image_names.h"
#include "binary/loader_cache.h"
#include "unit.h"

static void assert_name(const lt_names *names, const char *text, uint64_t size,
                        lt_name_evidence evidence) {
  const lt_name *name = lt_names_find(names, text);
  if (!name) fail_msg("%s is missing", text);
  else assert_true(name->size == size && name->evidence == evidence);
}

UNIT_TEST(ptx_declarations_give_names_and_sizes) {
  static const char text[] = ".version 8.0\n"
                             ".extern .global .u32 imported;\n"
                             ".visible .global .align 16 .v4 .f32 grid[2][3] = {0};\n"
                             ".weak .const .u64 x_decl_tgt_ref_ptr;\n"
                             ".global .u16 internal;\n"
                             ".visible .shared .b8 scratch[64];\n"
                             ".visible .func helper()\n"
                             ".weak .global .u8 __omp_offloading_1_2_f_l3_exec_mode = 2;\n"
                             ".weak .entry __omp_offloading_1_2_f_l3(";
  lt_names names = {0};
  lt_budget budget = lt_budget_for(sizeof text);
  assert_ok(lt_ptx_read_names(lt_bytes_of_text(text), &budget, &names));
  lt_names_settle(&names);
  assert_int_equal(names.list.count, 4);
  assert_name(&names, "grid", 96, LT_NAME_IS_ENTRY);
  assert_name(&names, "x_decl_tgt_ref_ptr", 8, LT_NAME_IS_ENTRY);
  assert_name(&names, "internal", 2, LT_NAME_PRIVATE);
  assert_name(&names, "__omp_offloading_1_2_f_l3", 0, LT_NAME_IS_ENTRY);
  lt_names_free(&names);
}

UNIT_TEST(a_gpus_symbols_are_told_from_its_runtimes) {
  static const lt_elf_symbol symbols[] = {
      {"__omp_offloading_1_2_f_l3.kd", .size = 64, .type = STT_OBJECT, .binding = STB_WEAK},
      {"__omp_offloading_1_2_f_l3", .size = 260, .type = STT_FUNC, .binding = STB_WEAK},
      {"__omp_offloading_1_2_f_l3_nested_parallelism.7", .size = 1, .type = STT_OBJECT},
      {"__omp_offloading_1_2_x_l1_ctor.kd", .size = 64, .type = STT_OBJECT, .binding = STB_WEAK},
      {"amdgcn.device.init.kd", .size = 64, .type = STT_OBJECT, .binding = STB_WEAK},
      {"__omp_rtl_device_environment", .size = 48, .type = STT_OBJECT, .binding = STB_WEAK},
      {"_Z8variableIiE", .size = 4, .type = STT_OBJECT, .binding = STB_WEAK},
      {"x", .size = 4, .type = STT_OBJECT, .binding = STB_GLOBAL},
  };
  lt_names names = {0};
  lt_budget budget = lt_budget_for(0);
  for (size_t i = 0; i < LT_COUNT_OF(symbols); i++)
    assert_ok(lt_symbol_evidence_add(&symbols[i], (lt_symbol_origin){.machine = EM_AMDGPU}, &names,
                                     &budget));
  lt_names_settle(&names);
  assert_int_equal(names.list.count, 4);
  assert_name(&names, "__omp_offloading_1_2_f_l3", 0, LT_NAME_IS_ENTRY);
  assert_true(lt_name_is_routine(lt_names_find(&names, "__omp_offloading_1_2_x_l1_ctor")));
  assert_name(&names, "_Z8variableIiE", 4, LT_NAME_MAY_BE_ENTRY);
  assert_name(&names, "x", 4, LT_NAME_IS_ENTRY);
  lt_names_free(&names);
}

typedef struct {
  char older_table[16], magic[20];
  uint32_t count, unused[6], entries[3][6];
  char name[8], paths[2][8];
} cache;

#define AT(field) (offsetof(cache, field) - offsetof(cache, magic))

UNIT_TEST(the_loaders_cache_gives_each_plain_path_of_a_name) {
  cache stored = {.older_table = "ld.so-1.7.0",
                  .count = UINT32_MAX,
                  .entries = {{0, AT(name), AT(paths[0]), 0, 1},
                              {0, 1000, AT(paths[0])},
                              {0, AT(name), AT(paths[1])}},
                  .name = "libx.so",
                  .paths = {"/tuned", "/plain"}};
  memcpy(stored.magic, "glibc-ld.so.cache1.1", sizeof stored.magic);
  lt_bytes bytes = {(const unsigned char *)&stored, sizeof stored};
  size_t position = 0;
  assert_string_equal(lt_loader_cache_next(bytes, "libx.so", &position), "/plain");
  assert_null(lt_loader_cache_next(bytes, "libx.so", &position));
  assert_null(lt_loader_cache_next(bytes, "liby.so", &(size_t){0}));
  for (bytes.size -= 2; bytes.size; bytes.size--)
    assert_null(lt_loader_cache_next(bytes, "libx.so", &(size_t){0}));
}

UNIT_TEST(an_arm_calls_constant_is_read_through_its_stub) {
  static const struct {
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    uint32_t code[12];
  } file = {{{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
             .e_type = ET_DYN,
             .e_machine = EM_AARCH64,
             .e_version = EV_CURRENT,
             .e_phoff = sizeof file.header,
             .e_phentsize = sizeof file.segment,
             .e_phnum = 1},
            {PT_LOAD, PF_R | PF_X, .p_filesz = sizeof file, .p_memsz = sizeof file},
            {
                0xd503245f, // stub: bti c
                0xb0000110, // adrp x16, 0x21000
                0xf9400e11, // ldr x17, [x16, #0x18]
                0x52800108, // mov w8, #8
                0x2a0803e0, // mov w0, w8
                0x97fffffb, // bl stub
                0x52800020, // mov w0, #1
                0x17fffff9, // b stub
                0x52800040, // mov w0, #2
                0x17fffffa, // b elsewhere
            }};
  lt_space space = {0};
  assert_ok(lt_elf_open(&file, sizeof file, &space.elf));
  lt_bytes code = {(const unsigned char *)&file, sizeof file};
  assert_int_equal(lt_arm_call_sites.search(&space, code, 0, (lt_call_slots){{0x21018}}), 8 | 1);
  assert_int_equal(lt_arm_call_sites.search(&space, code, 0, (lt_call_slots){{0x21020}}), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(an_arm_calls_constant_is_read_through_its_stub),

      cmocka_unit_test(ptx_declarations_give_names_and_sizes),
      cmocka_unit_test(a_gpus_symbols_are_told_from_its_runtimes),
      cmocka_unit_test(the_loaders_cache_gives_each_plain_path_of_a_name),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
