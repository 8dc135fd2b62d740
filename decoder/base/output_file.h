/* A file that appears whole or not at all. The path "-" is stdout. */
#ifndef DECODER_BASE_OUTPUT_FILE_H
#define DECODER_BASE_OUTPUT_FILE_H

#include <stdio.h>

#include "decoder/base/error.h"

struct output_file {
    FILE *stream;
    char *path;
    char *temporary_path; /* NULL when writing in place: stdout, a pipe or a device */
};

bool output_file_open(struct output_file *file, const char *path, struct error *error);

/* Each closes the file. Committing fails if any write did. */
bool output_file_commit(struct output_file *file, struct error *error);
void output_file_discard(struct output_file *file);

/* For a process that is about to end. Safe in a signal handler. */
void output_file_remove_unfinished(void);

#endif
