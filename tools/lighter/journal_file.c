#include "journal_file.h"

#include "terminal.h"

#include <stdlib.h>
#include <unistd.h>

lt_status lt_journal_create(const char *variable, lt_journal *journal) {
  lt_unnamed_file file;
  lt_status status = lt_file_make_unnamed("lighter-journal", (lt_bytes){0}, &file);
  if (status) return lt_status_wrap(status, "cannot make a file for the program's records");
  if (setenv(variable, file.path, 1) != 0) {
    close(file.descriptor);
    return lt_out_of_memory();
  }
  *journal = (lt_journal){.file = file};
  return LT_OK;
}

lt_status lt_journal_start_reading(lt_journal *journal) {
  lt_status status = lt_file_map(journal->file.path, &journal->contents);
  if (status) return lt_status_wrap(status, "cannot read the program's records");
  journal->unread = journal->contents.bytes;
  return LT_OK;
}

bool lt_journal_next(lt_journal *journal, lt_record *record) {
  lt_journal_header header;
  lt_bytes unread = journal->unread;
  if (!lt_bytes_read(unread, 0, &header, sizeof header) ||
      !lt_fits(sizeof header, header.size, unread.size)) {
    journal->is_damaged |= unread.size != 0;
    return false;
  }
  *record = (lt_record){header, lt_bytes_part(unread, sizeof header, header.size)};
  journal->unread = lt_bytes_from(unread, sizeof header + header.size);
  return true;
}

void lt_journal_warn_of_damage(const lt_journal *journal) {
  if (journal->is_damaged)
    lt_terminal_warn(lt_fail("some of the program's records are cut off or damaged, so this "
                             "report may be incomplete"));
}

void lt_journal_close(lt_journal *journal) {
  lt_file_unmap(&journal->contents);
  close(journal->file.descriptor);
}
