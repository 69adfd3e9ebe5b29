#include "wrap/agreement.h"

#include "image/requirements.h"

#include <inttypes.h>

typedef const lt_bundle_member *member;

static const char *kind_of(const lt_name *name) {
  return lt_name_is_kernel(name) ? "kernel" : name->size ? "global" : "routine";
}

// clang 15 to 18 register no hidden variable and may drop it, but a cubin cannot show it as hidden.
static bool may_be_hidden(member one, const lt_name *name, member other) {
  unsigned clang = lt_agreement_clang_of(other->image);
  return one->image->target.machine == EM_CUDA && other->image->target.machine != EM_CUDA &&
         clang >= 15 && clang <= 18 && name->size && !lt_entry_names_cell(name->text) &&
         !lt_names_find(&one->set->host.names, name->text);
}

static lt_status check_has(member one, const lt_name *name, member other) {
  const lt_name *twin = lt_names_find(other->names, name->text);
  if (!twin && may_be_hidden(one, name, other)) return LT_OK;
  if (!twin)
    return lt_fail("the images' entries differ: '%.200s' has the %s %.300s, and '%.200s' does not; "
                   "build both from the same source files, not from copies",
                   one->file, kind_of(name), name->text, other->file);
  // A vtable's entry has the size of the table, and its symbol that of a pointer.
  if (twin->size == name->size || ((twin->flags | name->flags) & LT_OFFLOAD_VTABLE)) return LT_OK;
  return lt_fail("the images' entries differ: %.300s has %" PRIu64 " bytes in '%.200s' and %" PRIu64
                 " in '%.200s'",
                 name->text, name->size, one->file, twin->size, other->file);
}

// An entry is checked once for each run of like images that have it, not once for each image.
static lt_status check_entries(const lt_bundle *bundle) {
  LT_FOR_EACH(const lt_bundle_member, one, bundle->members) {
    LT_FOR_EACH(const lt_name, name, one->names->list) {
      if (name->evidence != LT_NAME_IS_ENTRY) continue;
      const lt_name *earlier =
          one == bundle->members.at ? NULL : lt_names_find(one[-1].names, name->text);
      if (earlier && earlier->evidence == LT_NAME_IS_ENTRY &&
          one[-1].image->target.machine == one->image->target.machine)
        continue;
      LT_FOR_EACH(const lt_bundle_member, other, bundle->members)
        LT_TRY(check_has(one, name, other));
    }
  }
  return LT_OK;
}

static lt_status check_requirements(member one, member other) {
  uint64_t first = one->set->host.requirements, second = other->set->host.requirements;
  if (!((first ^ second) & LT_REQUIRES_OF_ALL_UNITS)) return LT_OK;
  lt_list_text firsts = lt_requirements_text(first), seconds = lt_requirements_text(second);
  return lt_fail("the images' entries differ: '%.200s' requires %s, and '%.200s' requires %s",
                 one->file, lt_list_or(&firsts, "nothing"), other->file,
                 lt_list_or(&seconds, "nothing"));
}

unsigned lt_agreement_clang_of(const lt_image *image) {
  return image->clang_versions ? 63U - (unsigned)__builtin_clzll(image->clang_versions) : 0;
}

// clang 18 gave kernels another parameter, and clang 23 moved it.
static int convention_of(unsigned clang) { return (clang >= 18) + (clang >= 23); }

static lt_status check_convention(member one, member other) {
  unsigned first = lt_agreement_clang_of(one->image), second = lt_agreement_clang_of(other->image);
  if (convention_of(first) == convention_of(second)) return LT_OK;
  return lt_fail("'%.200s' is from clang %u and '%.200s' from clang %u, whose kernels take their "
                 "parameters in different ways",
                 one->file, first, other->file, second);
}

lt_status lt_agreement_check(const lt_bundle *bundle) {
  LT_TRY(check_entries(bundle));
  member with_requirements = NULL, with_version = NULL;
  LT_FOR_EACH(const lt_bundle_member, one, bundle->members) {
    if (one->set->knows_requirements) {
      if (with_requirements) LT_TRY(check_requirements(with_requirements, one));
      with_requirements = one;
    }
    if (one->image->clang_versions) {
      if (with_version) LT_TRY(check_convention(with_version, one));
      with_version = one;
    }
  }
  return LT_OK;
}
