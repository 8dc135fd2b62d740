#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "preload/rewrite/entry_patch.h"

#define FUNCTION(name, alignment, body)                                                     \
    long name(long);                                                                        \
    __asm__(".pushsection .text\n.p2align " #alignment "\n" #name ": .cfi_startproc\n" body \
            "\n.cfi_endproc\n.popsection")

FUNCTION(reads_static_data, 4, "mov 1f(%rip), %rax; add %rdi, %rax; ret; .data; 1: .quad 40; .text");
FUNCTION(branches_at_once, 4, "test %edi, %edi; jnz 1f; mov $7, %eax; ret; 1: mov $8, %eax; ret");
FUNCTION(short_but_padded, 4, "mov %edi, %eax; ret");
FUNCTION(return_address, 4, "mov (%rsp), %rax; ret");
FUNCTION(calls_at_once, 4, "push %rax; call return_address; pop %rdx; ret");
FUNCTION(loops_at_once, 4, "xor %eax, %eax; 1: inc %eax; dec %edi; jnz 1b; ret");
FUNCTION(short_and_packed, 4, "mov %edi, %eax; ret");
FUNCTION(neighbour, 0, "lea 1(%rdi), %rax; ret");

static long (*original)(long);

static long add_thousand(long value)
{
    return original(value) + 1000;
}

static const char *patch(long (*function)(long))
{
    return entry_patch(function, add_thousand, (void **)&original);
}

static void test_moved_instruction_reads_the_same_data(void **state)
{
    (void)state;
    assert_null(patch(reads_static_data));
    assert_int_equal(reads_static_data(2), 1042);
}

static void test_moved_branch_goes_both_ways(void **state)
{
    (void)state;
    assert_null(patch(branches_at_once));
    assert_int_equal(branches_at_once(0), 1007);
    assert_int_equal(branches_at_once(1), 1008);
}

static void test_short_function_uses_its_padding(void **state)
{
    (void)state;
    assert_null(patch(short_but_padded));
    assert_int_equal(short_but_padded(5), 1005);
}

static void test_moved_call_keeps_its_return_address(void **state)
{
    (void)state;
    long before = calls_at_once(0);
    assert_null(patch(calls_at_once));
    assert_int_equal(calls_at_once(0), before + 1000);
}

static void test_what_cannot_be_patched_is_left_working(void **state)
{
    (void)state;
    assert_non_null(patch(loops_at_once));
    assert_non_null(patch(short_and_packed));
    assert_int_equal(loops_at_once(3) + short_and_packed(10) + neighbour(100), 114);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_moved_instruction_reads_the_same_data),
        cmocka_unit_test(test_moved_branch_goes_both_ways),
        cmocka_unit_test(test_short_function_uses_its_padding),
        cmocka_unit_test(test_moved_call_keeps_its_return_address),
        cmocka_unit_test(test_what_cannot_be_patched_is_left_working),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
