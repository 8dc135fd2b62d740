/* Answers its first line of input, then forks short-lived children until the input ends. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(void)
{
    char line[64];
    signal(SIGCHLD, SIG_IGN);
    if (!fgets(line, sizeof line, stdin) || puts("0") < 0 || fflush(stdout) != 0)
        return 1;
    for (struct pollfd input = {STDIN_FILENO, POLLIN, 0}; poll(&input, 1, 2) == 0;) {
        if (fork() == 0) {
            free(malloc(9));
            usleep(60000);
            _exit(0);
        }
    }
    return 0;
}
