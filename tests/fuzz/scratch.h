/* For the fuzzers whose input must be in files: a folder that lasts for one input, and commands to read it.
 */
#ifndef TESTS_FUZZ_SCRATCH_H
#define TESTS_FUZZ_SCRATCH_H

#include <glib.h>

/* Fuzzers run from the top of the checkout. The second is where the fixtures' program was built. */
#define FIXTURES "tests/fixtures/version-2"
#define FIXTURE_FOLDER "/tmp/fixtures/server"

char *scratch_open(void);
void scratch_close(char *folder);

void scratch_write(const char *folder, const char *name, const void *bytes, size_t size);

/* Runs a command of libtrace in this process, and returns its status. Blanks part the words. */
int scratch_run_command(const char *format, ...) G_GNUC_PRINTF(1, 2);

#endif
