/* Optimised, main goes before _start, which is then the last function with an unwind entry. */
int main(void)
{
    return 0;
}
