static inline int twice(int x)
{
    return 2 * x; /* in the header */
}
