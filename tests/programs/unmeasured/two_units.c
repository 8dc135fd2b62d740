/* Built twice: with -DHELPER for the unit that a test gives no unwind entries. */
int helper(int rounds);

#ifdef HELPER
#define FOUR_TIMES(statement) statement statement statement statement

int helper(int rounds)
{
    volatile int sum = 0;
    FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(sum += rounds;)))
    return sum;
}
#else
int main(void)
{
    return helper(0);
}
#endif
