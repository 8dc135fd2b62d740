/* mixed.c is built twice, and only its optimised copy runs. The markers are those of braces.cc. */
static inline int clamp(int value, int most)
{                       /* ran */
    int result = value; /* ran */
    if (result > most)
        result = puts("too large"); /* is 0 */
    return result;                  /* ran */
} /* ran */

static inline int limit(void)
{               /* ran */
    return 100; /* ran */
} /* ran */

static inline int unused_when_optimised(int value)
{
    puts("first");  /* is 0 */
    puts("second"); /* is 0 */
    return value;
}
