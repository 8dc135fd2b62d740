/* Numbers for the source files of a page. A file is one, whether frames or coverage name it, and is found as
 * coverage finds it: through --source-map, links, a project's checkouts and packs. */
#ifndef DECODER_REPORT_HTML_PAGE_FILES_H
#define DECODER_REPORT_HTML_PAGE_FILES_H

#include "decoder/analysis/combined/profiles.h"
#include "decoder/analysis/coverage/source_paths.h"

struct page_file {
    char *path;         /* as it is shown */
    char *mapped;       /* as it was recorded, after the source maps */
    const char *source; /* where its text would be */
    const char *module; /* one with code from it; NULL for a script */
};

struct page_files {
    const struct coverage_profile *coverage; /* may be NULL */
    struct source_paths paths;
    GArray *items;                      /* struct page_file, the most wanted first */
    GHashTable *by_identity, *by_frame; /* numbers, from 1 */
};

void page_files_init(struct page_files *files, const struct profiles *whole, const char *const *source_maps);
void page_files_deinit(struct page_files *files);

/* Each puts the file on the page and gives its number there, or -1 if its path is NULL. */
int64_t page_files_use(struct page_files *files, const char *recorded, const char *module);
int64_t page_files_use_counted(struct page_files *files, const struct coverage_file *file);

#endif
