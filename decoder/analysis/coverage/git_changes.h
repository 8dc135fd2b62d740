/* The lines of a working tree that are new or changed since a revision, as git sees them. */
#ifndef DECODER_ANALYSIS_COVERAGE_GIT_CHANGES_H
#define DECODER_ANALYSIS_COVERAGE_GIT_CHANGES_H

#include <glib.h>
#include <stdint.h>

#include "decoder/base/error.h"

struct changed_file {
    bool is_untracked; /* so all of it is new */
    GHashTable *lines; /* a set of numbers */
};

struct git_changes {
    char *top;         /* of the repository, with no link in it */
    GHashTable *files; /* struct changed_file *, by the path below `top` */
};

/* `folder` is anywhere in the repository. Changes count from where HEAD parted from the revision, so that a
 * pull request does not answer for what its base has gained since. Deinitialise it also after a failure. */
bool git_changes_read(struct git_changes *changes, const char *folder, const char *revision,
                      struct error *error);
void git_changes_deinit(struct git_changes *changes);

struct diff_reader {
    struct git_changes *changes;
    struct changed_file *file; /* NULL for one that was deleted */
    uint32_t line, lines_left; /* of the hunk's new side */
};

/* The steps of git_changes_read that need no repository. The second takes a struct diff_reader, and may
 * change the text. */
void git_changes_init(struct git_changes *changes);
void git_changes_read_diff_line(void *context, char *text);

static inline bool changed_file_has(const struct changed_file *file, uint32_t line)
{
    return file && (file->is_untracked || g_hash_table_contains(file->lines, GUINT_TO_POINTER(line)));
}

#endif
