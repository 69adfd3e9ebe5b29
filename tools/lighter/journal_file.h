// The command's end of a journal: making one, and reading what programs have written to it.
#ifndef LIGHTER_TOOLS_JOURNAL_FILE_H
#define LIGHTER_TOOLS_JOURNAL_FILE_H

#include "base/journal.h"
#include "file.h"

typedef struct {
  lt_unnamed_file file;
  lt_mapped_file contents;
  lt_bytes unread;
  bool is_damaged; // also set by readers that cannot make sense of a record
} lt_journal;

typedef struct {
  lt_journal_header header;
  lt_bytes bytes; // valid until the journal is closed
} lt_record;

// Puts the journal's path in this variable of the environment.
LT_MUST_USE lt_status lt_journal_create(const char *variable, lt_journal *journal);

// Once, when the program has ended. What is written later is not seen.
LT_MUST_USE lt_status lt_journal_start_reading(lt_journal *journal);

// False at the end, and at a record that is cut off.
bool lt_journal_next(lt_journal *journal, lt_record *record);

// Prints one warning if the journal is damaged.
void lt_journal_warn_of_damage(const lt_journal *journal);

void lt_journal_close(lt_journal *journal);

#endif
