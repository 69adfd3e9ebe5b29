#include "binary/archive.h"

#include <ar.h>
#include <inttypes.h>

#define THIN_MAGIC "!<thin>\n"

bool lt_archive_has_magic(lt_bytes bytes) {
  return lt_bytes_start_with(bytes, ARMAG) || lt_bytes_start_with(bytes, THIN_MAGIC);
}

lt_archive lt_archive_open(lt_bytes bytes) {
  return (lt_archive){
      .bytes = bytes, .next = SARMAG, .is_thin = lt_bytes_start_with(bytes, THIN_MAGIC)};
}

// The fields are too short to overflow. A colon ends the name of a member of a nested archive.
static bool parse_number(lt_bytes field, uint64_t *number) {
  size_t digits = 0;
  for (*number = 0; digits < field.size && field.at[digits] >= '0' && field.at[digits] <= '9';)
    *number = *number * 10 + (uint64_t)(field.at[digits++] - '0');
  return digits && (digits == field.size || field.at[digits] == ' ' || field.at[digits] == ':');
}

static lt_bytes trim(lt_bytes text, char padding) {
  while (text.size && text.at[text.size - 1] == (unsigned char)padding) text.size--;
  return text;
}

static lt_status find_long_name(const lt_archive *archive, lt_bytes field, lt_bytes *name) {
  uint64_t offset;
  lt_bytes rest = {0};
  if (parse_number(lt_bytes_from(field, 1), &offset))
    rest = lt_bytes_from(archive->long_names, offset);
  size_t most = LT_MIN(rest.size, LT_ARCHIVE_LONGEST_NAME + 2);
  const unsigned char *end = most ? memchr(rest.at, '\n', most) : NULL;
  if (!end) return lt_fail("its name is not in the table of names");
  *name = trim((lt_bytes){rest.at, (size_t)(end - rest.at)}, '/');
  return LT_OK;
}

static lt_status read_name(const lt_archive *archive, lt_bytes field, lt_archive_member *member) {
  uint64_t length;
  if (lt_bytes_start_with(field, "/")) {
    LT_TRY(find_long_name(archive, field, &member->name));
  } else if (lt_bytes_start_with(field, "#1/") && parse_number(lt_bytes_from(field, 3), &length)) {
    if (length > member->bytes.size) return lt_fail("its name is longer than the member");
    member->name = trim(lt_bytes_part(member->bytes, 0, length), '\0');
    member->bytes = lt_bytes_from(member->bytes, length);
  } else {
    member->name = trim(field, '/');
  }
  if (member->name.size > LT_ARCHIVE_LONGEST_NAME)
    return lt_fail("its name is longer than the limit of %d bytes", LT_ARCHIVE_LONGEST_NAME);
  return member->name.size ? LT_OK : lt_fail("it has no name");
}

// GNU's index is a count and the members' offsets, big-endian. It is all that shows an archive to
// have been cut between two members.
static lt_status read_index(lt_archive *archive, lt_bytes index) {
  uint32_t count = 0, offset;
  lt_bytes_read(index, 0, &count, sizeof count);
  for (uint64_t i = 1; i <= __builtin_bswap32(count); i++) {
    if (!lt_bytes_read(index, i * sizeof offset, &offset, sizeof offset))
      return lt_fail("it is a symbol index that is too short for its count");
    archive->last_indexed = LT_MAX(archive->last_indexed, __builtin_bswap32(offset));
  }
  return LT_OK;
}

// Leaves the name empty for the archive's own members.
static lt_status take_member(lt_archive *archive, lt_archive_member *member) {
  lt_bytes rest = lt_bytes_from(archive->bytes, archive->next);
  struct ar_hdr header;
  uint64_t size;
  if (!lt_bytes_read(rest, 0, &header, sizeof header))
    return lt_fail("the archive ends within its header");
  if (memcmp(header.ar_fmag, ARFMAG, sizeof header.ar_fmag) != 0 ||
      !parse_number((lt_bytes){(const unsigned char *)header.ar_size, sizeof header.ar_size},
                    &size))
    return lt_fail("its header is damaged");
  lt_bytes field = trim((lt_bytes){rest.at, sizeof header.ar_name}, ' ');
  bool is_index = field.size == 1 && *field.at == '/';
  bool is_names = lt_bytes_start_with(field, "//");
  bool is_own = is_index || is_names || lt_bytes_start_with(field, "/SYM64/");
  if (archive->is_thin && !is_own) size = 0;
  if (!lt_fits(sizeof header, size, rest.size))
    return lt_fail("the archive ends before the end of its %" PRIu64 " bytes", size);
  *member = (lt_archive_member){.bytes = lt_bytes_part(rest, sizeof header, size)};
  archive->next += sizeof header + size + size % 2;
  if (is_names) archive->long_names = member->bytes;
  if (is_own) return is_index ? read_index(archive, member->bytes) : LT_OK;
  LT_TRY(read_name(archive, field, member));
  if (lt_bytes_start_with(member->name, "__.SYMDEF")) member->name.size = 0;
  return LT_OK;
}

lt_status lt_archive_next(lt_archive *archive, lt_archive_member *member) {
  lt_archive_member taken = {0};
  while (!taken.name.size && archive->next < archive->bytes.size) {
    size_t offset = archive->next;
    lt_status status = take_member(archive, &taken);
    if (status) return lt_status_wrap(status, "the member at byte %zu", offset);
  }
  if (!taken.name.size && archive->last_indexed >= archive->bytes.size)
    return lt_fail("it ends after %zu bytes, before a member that its symbol index lists",
                   archive->bytes.size);
  *member = taken;
  return LT_OK;
}
