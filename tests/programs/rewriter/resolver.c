/* An indirect function, whose resolver runs while the program is being relocated. */
static int chosen(void)
{
    return 0; /* runs 1 */
}

static int is_fit(void)
{
    return 1;
}

static int (*resolve(void))(void)
{
    return is_fit() ? chosen : 0;
}

int picked(void) __attribute__((ifunc("resolve")));

int main(void)
{
    return picked(); /* runs 1 */
}
