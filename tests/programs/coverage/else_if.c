/* One line holds the end of a block that runs 8 times and a condition that is tested twice. */
volatile int sink;

int main(void)
{
    for (int i = 0; i < 10; i++) {
        if (i < 8) {
            sink = 1;
        } else if (i == 8) {
            sink = 2;
        }
    }
    return 0;
}
