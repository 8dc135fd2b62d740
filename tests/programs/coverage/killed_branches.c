/* A comment "takes" lists a line's outcomes, in any order. With an argument it dies by a fault. */
#include <pthread.h>
#include <signal.h>

static volatile long sink;
static int *volatile nowhere;

static void *work(void *unused)
{
    for (int i = 0; i < 30000; i++) { /* takes 4 120000 */
        if (i % 3 == 0 ||             /* takes 40000 80000 */
            i % 3 == 1)               /* takes 40000 40000 */
            sink = i;
    }
    return unused;
}

int main(int count, char **arguments)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) /* takes 4 1 */
        pthread_create(&threads[i], NULL, work, arguments);
    for (int i = 0; i < 4; i++) /* takes 4 1 */
        pthread_join(threads[i], NULL);
    if (count == 1) /* takes 0 1 */
        raise(SIGKILL);
    if (*nowhere) /* takes 0 0 */
        sink = 0;
    return 0;
}
