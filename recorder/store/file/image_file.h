/* How an image comes by the file that output.h writes to. Errors are minus an errno. */
#ifndef RECORDER_STORE_FILE_IMAGE_FILE_H
#define RECORDER_STORE_FILE_IMAGE_FILE_H

#include <stdint.h>

/* Creates the image's own file in `directory`, and holds the lock that shows it alive. After a failure, a
 * forked child still has its parent's. */
int image_file_create(const char *directory, uint64_t run_id, uint32_t pid, uint64_t image_id);

/* For an image that can create no file: takes space in the one whose descriptor it was handed across exec. */
int image_file_join(int descriptor, uint64_t run_id);

/* Ends the making of the image, whose chunk is at `offset`. Readers see a new file from here on. */
int image_file_publish(uint64_t offset);

/* Removes a file that was never published, and lets go of the descriptor. */
void image_file_abandon(void);

/* Uses an empty file that the command has made, and closes both descriptors. `lock` holds its flock.
 * `known_path` is empty if this process cannot see the file. */
int image_file_adopt(int lock, int descriptor, const char *known_path, uint64_t run_id);

/* Readers then take the image for ended. */
void image_file_unlock(void);

#endif
