/* A recursive-descent parser on deeply nested input: 2000 frames lie between the
 * allocation and the caller that is responsible for it. */
/* expect exit=0 */
#include "check.h"

struct node {
    struct node *child;
    long depth;
};

__attribute__((noipa)) static struct node *parse(int depth)
{
    struct node *child = depth > 1 ? parse(depth - 1) : NULL;
    if (depth != 1 && depth % 20 != 0)
        return child;
    struct node *node = malloc(sizeof *node); /* expect allocs=202 bytes=3232 live=1616 */
    CHECK(node);
    *node = (struct node){child, depth};
    return node;
}

int main(void)
{
    struct node *kept = parse(2000);    /* expect through allocs=101 bytes=1616 */
    struct node *dropped = parse(2000); /* expect through allocs=101 bytes=1616 */
    while (dropped) {
        struct node *child = dropped->child;
        free(dropped);
        dropped = child;
    }
    printf("depth %ld\n", kept->depth);
    return 0;
}
