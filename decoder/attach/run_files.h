/* The directory and files of an attached run. The command makes them and hands over descriptors, as the
 * process may be another user's or have another root. It is given no directory, which would lead out of that
 * root. */
#ifndef DECODER_ATTACH_RUN_FILES_H
#define DECODER_ATTACH_RUN_FILES_H

#include "decoder/attach/target.h"

struct run_files {
    char *top, *directory; /* absolute; they differ for a later run */
    uint32_t number;
    uint64_t id;
    int lock;   /* keeps other new runs waiting until this one has a file */
    int marker; /* ATTACHED_FILE */
    bool has_made_top, has_image;
};

struct handed_file {
    struct run_files *run;
    uint64_t image_id;
    char *path, *unpublished_path;
    int descriptors[2]; /* the first holds the flock */
    bool is_published;
};

/* Close each whether or not it opens. That removes what was never used. */
bool run_files_open(struct run_files *run, const char *top, const struct target *first, struct error *error);
void run_files_close(struct run_files *run);

/* Makes reports say that a descendant is missing. */
void run_files_note_left_out(const struct run_files *run, const char *reason);

bool handed_file_open(struct handed_file *file, struct run_files *run, const struct target *target,
                      struct error *error);
bool handed_file_publish(struct handed_file *file, struct error *error);
void handed_file_close(struct handed_file *file, bool is_kept);

#endif
