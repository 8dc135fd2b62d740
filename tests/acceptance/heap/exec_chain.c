/* Launchers and wrappers replace themselves with exec: one process id, many images,
 * no exit handlers. Each stage also survives an exec that fails. */
/* expect exit=0 */
#include "check.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>

int main(int argc, char **argv)
{
    static char self[PATH_MAX];
    CHECK(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
    int stage = argc > 1 ? atoi(argv[1]) : 0;
    char next[16];
    snprintf(next, sizeof next, "%d", stage + 1);
    char *args[] = {self, next, NULL};

    void *early = malloc(60); /* expect allocs=9 bytes=540 live=0 */
    CHECK(execv("./no-such-program", args) == -1 && errno == ENOENT);
    free(early);

    for (int i = 0; i < 100; i++)
        free(malloc(32)); /* expect allocs=900 bytes=28800 live=0 */
    printf("stage %d\n", stage);
    fflush(stdout);
    void *held = malloc(1000 + stage); /* expect allocs=9 bytes=9036 live=9036 */
    CHECK(held);

    switch (stage) {
    case 0:
        execv(self, args);
        break;
    case 1:
        execve(self, args, environ);
        break;
    case 2:
        execvp(self, args);
        break;
    case 3:
        execvpe(self, args, environ);
        break;
    case 4:
        execl(self, self, next, (char *)NULL);
        break;
    case 5:
        execlp(self, self, next, (char *)NULL);
        break;
    case 6:
        execle(self, self, next, (char *)NULL, environ);
        break;
    case 7:
        fexecve(open(self, O_RDONLY | O_CLOEXEC), args, environ);
        break;
    default:
        return 0;
    }
    perror("exec");
    return 1;
}
