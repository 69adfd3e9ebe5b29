#include "wrap/bundle.h"

#include "image/requirements.h"
#include "wrap/agreement.h"

static lt_status check_member(const lt_bundle_member *member) {
  const lt_image *image = member->image;
  if (image->awaits_link)
    return lt_fail("its device code is not linked yet; wrap the images of a linked program");
  if (image->format == LT_IMAGE_FOREIGN || image->target.machine == EM_NONE)
    return lt_fail("it has an image whose format or target is not known");
  if (!member->names->is_known) return lt_fail("its image does not say what kernels it has");
  bool has_entries = false;
  LT_FOR_EACH(const lt_name, name, member->names->list) {
    has_entries |= name->evidence == LT_NAME_IS_ENTRY;
    // clang 14 registers static variables, but the link keeps only one symbol for their entries.
    if (name->has_namesake)
      return lt_fail("two of its source files have a static %.300s, which the host's symbols "
                     "cannot tell apart; rename one",
                     name->text);
  }
  return has_entries ? LT_OK : lt_fail("its image has no OpenMP kernels or globals");
}

lt_status lt_bundle_add(lt_bundle *bundle, const char *file, const lt_image_set *set) {
  if (set->images.count > LT_MOST_IMAGES - bundle->members.count)
    return lt_fail("its images take the count past the limit of %d", LT_MOST_IMAGES);
  if (!LT_VECTOR_RESERVE(bundle->members, set->images.count)) return lt_out_of_memory();
  for (size_t i = 0; i < set->images.count; i++) {
    const lt_names *names = set->names.at[i].is_known ? &set->names.at[i] : &set->host.names;
    lt_bundle_member member = {file, set, &set->images.at[i], names};
    LT_TRY(check_member(&member));
    LT_VECTOR_NEXT(bundle->members) = member;
  }
  return LT_OK;
}

static int compare_numbers(uint64_t one, uint64_t other) { return (one > other) - (one < other); }

static int compare_bytes(lt_bytes one, lt_bytes other) {
  int order = compare_numbers(one.size, other.size);
  return order ? order : memcmp(one.at, other.at, one.size);
}

// The same bytes may come twice, once with the x86-64 level that only a container tells.
static int compare_contents(const void *left, const void *right) {
  const lt_image *one = ((const lt_bundle_member *)left)->image;
  const lt_image *other = ((const lt_bundle_member *)right)->image;
  int order = compare_bytes(one->bytes, other->bytes);
  if (!order) order = compare_numbers(other->target.level, one->target.level);
  return order ? order
               : strcmp(lt_target_name(one->target).text, lt_target_name(other->target).text);
}

// LLVM's runtime takes the first image that seems to fit, and knows no levels and no suffixes.
static uint64_t narrowness(lt_target target) {
  bool is_one_processor = *target.processor && !strstr(target.processor, "generic");
  return (uint64_t)target.is_ptx << 19 | (uint64_t)(target.suffix != '\0') << 18 |
         (uint64_t)is_one_processor << 17 | target.level;
}

static bool is_bitcode(const lt_bundle_member *member) {
  return member->image->format == LT_IMAGE_BITCODE;
}

static int compare_portability(const void *left, const void *right) {
  lt_target one = ((const lt_bundle_member *)left)->image->target;
  lt_target other = ((const lt_bundle_member *)right)->image->target;
  int order = strcmp(lt_target_triple(one), lt_target_triple(other));
  if (!order) order = compare_numbers(is_bitcode(left), is_bitcode(right));
  if (!order) order = compare_numbers(narrowness(one), narrowness(other));
  if (!order) order = strcmp(lt_target_name(one).text, lt_target_name(other).text);
  return order ? order : compare_contents(left, right);
}

static lt_status order_members(lt_bundle *bundle) {
  lt_bundle_member *members = bundle->members.at;
  qsort(members, bundle->members.count, sizeof *members, compare_contents);
  size_t kept = 0, total = 0;
  for (size_t i = 0; i < bundle->members.count; i++) {
    if (kept && !compare_bytes(members[kept - 1].image->bytes, members[i].image->bytes)) continue;
    total += members[i].image->bytes.size;
    members[kept++] = members[i];
  }
  bundle->members.count = kept;
  qsort(members, kept, sizeof *members, compare_portability);
  if (total <= LT_BUNDLE_MOST_BYTES) return LT_OK;
  return lt_fail("the images take %zu bytes, and the limit is %zu", total, LT_BUNDLE_MOST_BYTES);
}

// A host's table may also list the kernels of other descriptors, so it only adds to what the images
// have. That makes a link variable's flag known, for one.
static lt_status gather_names(lt_bundle *bundle, const lt_bundle_member *member) {
  lt_budget unlimited = {UINT64_MAX};
  LT_FOR_EACH(const lt_name, name, member->names->list) {
    const lt_name *entry = lt_names_find(&member->set->host.names, name->text);
    if (entry || name->evidence != LT_NAME_PRIVATE)
      LT_TRY(lt_names_add(&bundle->names, lt_bytes_of_text(name->text), entry ? *entry : *name,
                          &unlimited));
  }
  return LT_OK;
}

lt_status lt_bundle_settle(lt_bundle *bundle) {
  assert(bundle->members.count);
  LT_TRY(lt_agreement_check(bundle));
  LT_FOR_EACH(const lt_bundle_member, member, bundle->members) {
    LT_TRY(gather_names(bundle, member));
    bundle->requirements |= member->set->host.requirements & ~(uint64_t)LT_REQUIRES_NOTHING;
    bundle->clang = LT_MAX(bundle->clang, lt_agreement_clang_of(member->image));
  }
  lt_names_settle(&bundle->names);
  return order_members(bundle);
}

void lt_bundle_free(lt_bundle *bundle) {
  LT_VECTOR_FREE(bundle->members);
  lt_names_free(&bundle->names);
}
