/* Sandboxes and container tools enter a new user namespace. The kernel refuses with EINVAL
 * if the process has a second thread; any other refusal is local policy and is accepted. */
/* expect exit=0 */
#include "check.h"
#include <errno.h>
#include <sched.h>

int main(void)
{
    for (int i = 0; i < 20000; i++)
        free(malloc(40));       /* expect allocs=20000 bytes=800000 live=0 */
    void *policy = malloc(300); /* expect allocs=1 bytes=300 live=0 */

    /* A kernel built without user namespaces answers EINVAL too, so it is not asked. */
    if (access("/proc/self/ns/user", F_OK) == 0)
        CHECK(unshare(CLONE_NEWUSER) == 0 || errno != EINVAL);

    free(policy);
    for (int i = 0; i < 100000; i++) {
        void *p = malloc(60); /* expect allocs=100000 bytes=6000000 live=6000 */
        CHECK(p);
        if (i % 1000 != 0)
            free(p);
    }
    puts("single-threaded");
    return 0;
}
