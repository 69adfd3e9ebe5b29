// Targets, and the order in which a device prefers images.
#include "base/list_text.h"
#include "image/choice.h"
#include "random.h"
#include "unit.h"

#include <stdio.h>

enum { MOST = 12 };

static lt_target parsed(const char *text) {
  lt_target target = {0};
  assert_ok(lt_target_parse(text, &target));
  return target;
}

static size_t make_images(const char *names, lt_image images[MOST]) {
  char words[256], *rest = NULL;
  size_t count = 0;
  snprintf(words, sizeof words, "%s", names);
  for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
    images[count++] = (lt_image){.target = parsed(word)};
  return count;
}

// In several orders of the images.
static void assert_ranking(const char *device, const char *held, const char *wanted) {
  lt_image images[MOST];
  size_t count = make_images(held, images);
  uint64_t dice = test_seed();
  for (int round = 0; round < 20; round++) {
    for (size_t i = count; i > 1; i--) {
      size_t other = random_below(&dice, i);
      lt_image swapped = images[i - 1];
      images[i - 1] = images[other];
      images[other] = swapped;
    }
    lt_list_text got = {.separator = " "};
    for (const lt_image *image = NULL;
         (image = lt_choice_next((lt_images){images, count}, parsed(device), image));)
      lt_list_add(&got, "%s", lt_target_name(image->target).text);
    assert_string_equal(got.text, wanted);
  }
}

UNIT_TEST(nvidia_takes_the_exact_gpu_then_older_ones_then_ptx) {
  const char *held = "sm_75 sm_80 sm_86 sm_87 sm_89 sm_90 compute_75 compute_80 compute_90 gfx942";
  assert_ranking("sm_89", held, "sm_89 sm_86 sm_80 compute_80 compute_75");
  assert_ranking("sm_87", held, "sm_87 sm_86 sm_80 compute_80 compute_75");
  assert_ranking("sm_90", held, "sm_90 compute_90 compute_80 compute_75");
  assert_ranking("sm_120", held, "compute_90 compute_80 compute_75");
  assert_ranking("sm_70", held, "");
}

UNIT_TEST(nvidias_suffixes_narrow_the_range_and_raise_the_rank) {
  const char *held = "sm_100 sm_100f sm_100a sm_103 compute_100f compute_90a compute_90";
  assert_ranking("sm_100", held, "sm_100a sm_100f sm_100 compute_100f compute_90");
  assert_ranking("sm_103", held, "sm_103 sm_100f sm_100 compute_100f compute_90");
  assert_ranking("sm_120", held, "compute_90");
  assert_ranking("sm_90", held, "compute_90a compute_90");
}

UNIT_TEST(amd_takes_the_processor_before_a_generic_isa_and_features_before_any) {
  const char *held = "gfx942 gfx942:xnack+ gfx942:xnack- gfx942:sramecc+:xnack+ gfx942:sramecc- "
                     "gfx9-4-generic gfx9-4-generic:xnack+ gfx9-generic gfx908";
  assert_ranking(
      "gfx942:sramecc+:xnack+", held,
      "gfx942:sramecc+:xnack+ gfx942:xnack+ gfx942 gfx9-4-generic:xnack+ gfx9-4-generic");
  assert_ranking("gfx942:xnack-:sramecc-", held,
                 "gfx942:xnack- gfx942:sramecc- gfx942 gfx9-4-generic");
  assert_ranking("gfx950", held, "gfx9-4-generic");
  assert_ranking("gfx906", held, "gfx9-generic");
  assert_ranking("gfx90a", held, "");
}

UNIT_TEST(a_processor_takes_the_highest_level_that_it_has) {
  const char *held = "x86-64 nehalem x86-64-v3 znver4 aarch64";
  assert_ranking("x86-64-v3", held, "x86-64-v3 x86-64-v2 x86-64");
  assert_ranking("x86-64", held, "x86-64");
  assert_ranking("aarch64", held, "aarch64");
}

UNIT_TEST(an_arm_processor_takes_the_most_extensions_that_it_has) {
  const char *held = "cortex-a72 armv8.2-a+crypto a64fx neoverse-v2 x86-64";
  assert_ranking("Grace", held, "aarch64+sve2 aarch64+sve aarch64+lse aarch64");
  assert_ranking("armv8.2-a+sve", held, "aarch64+sve aarch64+lse aarch64");
  assert_ranking("armv9-a+nosve", held, "aarch64+lse aarch64");
  assert_ranking("aarch64+lse", held, "aarch64+lse aarch64");
  lt_target plain = lt_target_of_triple("aarch64-linux-gnu");
  assert_string_equal(lt_target_flag(plain, (lt_target){0}).text,
                      "-fopenmp-targets=aarch64-unknown-linux-gnu");
  assert_string_equal(lt_target_flag(plain, parsed("grace")).text,
                      "-fopenmp-targets=aarch64-unknown-linux-gnu --offload-arch=generic");
}

UNIT_TEST(equal_images_are_each_tried_once) {
  lt_image images[MOST];
  lt_images all = {images, make_images("sm_80 sm_80", images)};
  assert_ptr_equal(lt_choice_next(all, parsed("sm_80"), NULL), &images[0]);
  assert_ptr_equal(lt_choice_next(all, parsed("sm_80"), &images[0]), &images[1]);
  assert_null(lt_choice_next(all, parsed("sm_80"), &images[1]));
}

UNIT_TEST(names_are_read_as_people_type_them) {
  assert_string_equal(lt_target_name(parsed(" SM_90A\r\n")).text, "sm_90a");
  assert_string_equal(lt_target_name(parsed("amdgcn-amd-amdhsa--gfx90a:xnack-:sramecc+")).text,
                      "gfx90a:sramecc+:xnack-");
  static const char *const wrong[] = {"",
                                      "sm_",
                                      "sm_8",
                                      "sm_90b",
                                      "gfx",
                                      "gfx942:xnack",
                                      "x86-64-v5",
                                      "gfx942:xnack+:xnack-",
                                      "x86-64 x86_64"};
  for (size_t i = 0; i < LT_COUNT_OF(wrong); i++)
    assert_fails_with(lt_target_parse(wrong[i], &(lt_target){0}), "is not an architecture");
}

// CUDA 13 writes only the newer of the two layouts.
UNIT_TEST(an_older_cubin_has_its_gpu_in_the_low_byte) {
  lt_elf cubin = {.header = {.e_machine = EM_CUDA, .e_flags = 0x5a0d5a}};
  cubin.header.e_ident[EI_ABIVERSION] = 7;
  assert_string_equal(lt_target_name(lt_target_of_elf(&cubin)).text, "sm_90a");
  cubin.header.e_flags = 0x500550;
  assert_string_equal(lt_target_name(lt_target_of_elf(&cubin)).text, "sm_80");
}

UNIT_TEST(a_cubins_kernel_environment_tells_23_from_earlier_compilers) {
  struct {
    Elf64_Ehdr header;
    Elf64_Shdr sections[3];
    Elf64_Sym symbol;
    char names[40];
  } cubin = {{{0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB},
              .e_machine = EM_CUDA,
              .e_shoff = 64,
              .e_shentsize = 64,
              .e_shnum = 3,
              .e_shstrndx = 2},
             {{0},
              {1, SHT_SYMTAB, .sh_offset = 256, .sh_size = 24},
              {9, SHT_STRTAB, .sh_offset = 280, .sh_size = 40}},
             {.st_name = 17, .st_size = 40},
             "\0.symtab\0.strtab\0k_kernel_environment"};
  lt_bytes bytes = {(const unsigned char *)&cubin, sizeof cubin};
  lt_image image;
  assert_ok(lt_image_open(bytes, bytes, &image));
  assert_int_equal(image.implied_versions, LT_CLANG(23, 23));
  cubin.symbol.st_size = 48;
  assert_ok(lt_image_open(bytes, bytes, &image));
  assert_int_equal(image.implied_versions, LT_CLANG(18, 22));
}

UNIT_TEST(ptx_names_its_target) {
  static const char text[] = "//\n// .target sm_10\n\n.version 8.0\n.target sm_90a, debug\n";
  lt_bytes bytes = {(const unsigned char *)text, sizeof text};
  lt_image image;
  assert_ok(lt_image_open(bytes, bytes, &image));
  assert_string_equal(lt_target_name(image.target).text, "compute_90a");
}

UNIT_TEST(a_misfit_names_both_sides_and_a_flag_that_clang_accepts) {
  lt_image images[MOST];
  lt_images all = {images, make_images("sm_90 gfx942:xnack+ x86-64-v4", images)};
  lt_target devices[] = {parsed("sm_86"), parsed("sm_86"), parsed("gfx942:sramecc+:xnack-"),
                         parsed("gfx90a:xnack-"), parsed("x86-64-v3")};
  assert_fails_with(
      lt_choice_explain_misfit(all, devices, LT_COUNT_OF(devices)),
      "it was built for sm_90, gfx942:xnack+, x86-64-v4, and the machine has sm_86, "
      "gfx942:sramecc+:xnack-, gfx90a:xnack-, x86-64-v3; build it with --offload-arch=sm_86 or "
      "--offload-arch=gfx942:xnack- or --offload-arch=gfx90a or "
      "-Xopenmp-target=x86_64-pc-linux-gnu -march=x86-64-v3");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(nvidia_takes_the_exact_gpu_then_older_ones_then_ptx),
      cmocka_unit_test(nvidias_suffixes_narrow_the_range_and_raise_the_rank),
      cmocka_unit_test(amd_takes_the_processor_before_a_generic_isa_and_features_before_any),
      cmocka_unit_test(a_processor_takes_the_highest_level_that_it_has),
      cmocka_unit_test(an_arm_processor_takes_the_most_extensions_that_it_has),
      cmocka_unit_test(equal_images_are_each_tried_once),
      cmocka_unit_test(names_are_read_as_people_type_them),
      cmocka_unit_test(an_older_cubin_has_its_gpu_in_the_low_byte),
      cmocka_unit_test(a_cubins_kernel_environment_tells_23_from_earlier_compilers),
      cmocka_unit_test(ptx_names_its_target),
      cmocka_unit_test(a_misfit_names_both_sides_and_a_flag_that_clang_accepts)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
