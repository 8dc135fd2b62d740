/* Two children that each hold 50 MB, at the same time or in turns, and never free it. */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile held;

int main(int argc, char **argv)
{
    int overlap = argc > 1 && strcmp(argv[1], "overlap") == 0;
    int ready[2], release[2];
    char byte = 0;
    if (pipe(ready) != 0 || pipe(release) != 0)
        return 1;
    for (int child = 0; child < 2; child++) {
        if (fork() == 0) {
            close(release[1]);
            held = malloc(50000000);
            _exit(write(ready[1], &byte, 1) != 1 || (overlap && read(release[0], &byte, 1) != 0));
        }
        if (read(ready[0], &byte, 1) != 1)
            return 1;
        if (!overlap)
            wait(NULL);
    }
    close(release[1]);
    while (wait(NULL) > 0)
        continue;
    return 0;
}
