/* A function that is inlined both into code that can be rewritten and into code that cannot. */
volatile int sink;

static inline __attribute__((always_inline)) void choose(int first)
{
    if (first)
        sink = 1; /* in the measured copy */
    else
        sink = 2; /* only in the unmeasured copy */
}

static void reads_itself(void)
{
    __asm__ volatile("1: movb 1b(%%rip), %%al" ::: "rax");
    choose(0);
}

int main(void)
{
    choose(1);
    reads_itself();
    return 0;
}
