/* Computed gotos through a table of distances between labels, one of which is also fallen into. */
/* expect exit=0 */
#include "case.h"

static KEEP void interpret(const char *code) /* expect function=interpret calls=1 */
{
    static const int offsets[] = {&&one - &&one, &&two - &&one, &&three - &&one, &&end - &&one};
    goto *(&&one + offsets[*code++ - '0']);
one:
    sink = 1; /* expect count=2 */
    goto *(&&one + offsets[*code++ - '0']);
two:
    sink = 2; /* expect count=3 */
three:
    sink = 3; /* expect count=5 */
    goto *(&&one + offsets[*code++ - '0']);
end:
    sink = 4; /* expect count=1 */
}

int main(void)
{
    interpret("01120123");
    return 0;
}
