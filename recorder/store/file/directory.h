/* The recording's directory. The first run takes it; each later one takes a new run-<n> inside. */
#ifndef RECORDER_STORE_FILE_DIRECTORY_H
#define RECORDER_STORE_FILE_DIRECTORY_H

#include <stdbool.h>
#include <stdint.h>

struct directory_claim {
    int lock;            /* keeps other new runs waiting; negative if there is none */
    uint32_t run_number; /* 0: the directory itself */
};

/* Writes `path` into PATH_MAX bytes, after the working directory if it is relative. */
int directory_make_absolute(const char *path, char *absolute);

/* Writes the directory of a run into PATH_MAX bytes. */
int directory_of_run(const char *top, uint32_t run_number, char *path);

/* Creates `top` with its parents, finds this run's directory and writes it into `path`. Release the claim
 * once the run has a file there. All of these return 0 or minus an errno. */
int directory_claim(char *top, struct directory_claim *claim, char *path);
void directory_release(const struct directory_claim *claim);

/* The run in `top` in which the process `pid` is being recorded now, if there is one. */
bool directory_find_process(const char *top, uint32_t pid, uint32_t *run_number, uint64_t *run_id,
                            uint64_t *image_id);

#endif
