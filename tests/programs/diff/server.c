/* Two allocations in one function. Tests build edited copies of this file. */
#include <stdlib.h>

void *volatile kept;
volatile int sink;

static void log_request(int number)
{
    if (number % 2)
        sink = 1; /* odd */
    else
        sink = 2; /* even */
}

static void handle(int number)
{
    /* top of handle */
    void *scratch = malloc(100); /* scratch */
    kept = malloc(1000);         /* session */
    log_request(number);
    free(scratch);
}

int main(int count, char **words)
{
    int requests = count > 1 ? (int)strtol(words[1], NULL, 10) : 1;
    int first = count > 2;
    for (int number = first; number < first + requests; number++)
        handle(number);
    return 0;
}
