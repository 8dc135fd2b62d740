/* Runs each function of shapes.S ten times. */
#include "common.h"

void one_byte(void), another_byte(void), jumps_past_prefix(long *, long);
long increment(long), crowded_calls(long, long (*)(long)), return_offset(void), conditional_tail_call(long);
long flags_across_jump(long, long), holds_data(void), two_entries(long), calls_second_entry(long);
long computes_target(long), is_wide(long), split_in_two(long), takes_flags(long);

int main(void)
{
    void (*volatile tiny[])(void) = {one_byte, another_byte};
    long locked = 0;
    for (long i = 0; i < 10; i++) {
        tiny[0]();
        tiny[1]();
        CHECK(crowded_calls(i, increment) == i + 7);
        CHECK(return_offset() == 5);
        CHECK(conditional_tail_call(i % 2) == i % 2 * 2);
        CHECK(flags_across_jump(i, 5) == (i < 5 ? i : 5));
        CHECK(split_in_two(i) == i);
        CHECK(takes_flags(i) == (i < 5));
        CHECK(is_wide(i << 30) == (i > 3));
        CHECK(holds_data() == 0x90909090);
        CHECK(two_entries(i) == i + 101 && calls_second_entry(i) == 2 * i + 1);
        CHECK(computes_target(i % 3) == 3 - i % 3);
        jumps_past_prefix(&locked, i % 2);
    }
    CHECK(locked == 10);
    return 0;
}
