/* An instruction that runs from a stub does what it does in its place. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include <cmocka.h>

#include "preload/rewrite/aarch64/assembler.h"

/* Further than any branch but `b` reaches. */
enum { DISTANCE = 4 << 20, AREA_SIZE = DISTANCE + (64 << 10) };

typedef uint64_t function(uint64_t argument, const void *callee);

static uint64_t run(uint32_t *code, uint64_t argument)
{
    __builtin___clear_cache((char *)code, (char *)(code + 16));
    return ((function *)code)(argument, code + 6);
}

static void test_moved_instruction_does_the_same(void **state)
{
    (void)state;
    static const uint32_t instructions[] = {
        0x91001c00, /* add x0, x0, #7 */
        0x14000002, /* b . + 8 */
        0x94000004, /* bl callee */
        0xd63f0020, /* blr x1 */
        0x54000040, /* b.eq . + 8 */
        0xb4000040, /* cbz x0, . + 8 */
        0x37000040, /* tbnz w0, #0, . + 8 */
        0x70ffffe0, /* adr x0, . - 1 */
        0xf0ffffe0, /* adrp x0, . - 4096 */
        0x180000c0, /* ldr w0, literal */
        0x580000c0, /* ldr x0, literal */
        0x980000c0, /* ldrsw x0, literal */
        0xd80000c0, /* prfm literal */
    };
    static const uint32_t frame[] = {
        0xaa1e03e9,             /* mov x9, x30 */
        0xf100001f,             /* cmp x0, #0 */
        0,                      /* the instruction */
        0x91019000,             /* add x0, x0, #100 */
        0xd65f0120,             /* ret x9 */
        A64_NOP,    0xaa1e03e0, /* callee: mov x0, x30 */
        0xd65f03c0,             /* ret */
        0x87654321,             /* literal */
        0x12345678,
    };
    uint32_t *code =
        mmap(NULL, AREA_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(code != MAP_FAILED);
    uint32_t *site = code + 2, *stub = code + DISTANCE / A64_SIZE;
    for (size_t i = 0; i < 2 * sizeof instructions / sizeof *instructions; i++) {
        memcpy(code, frame, sizeof frame);
        *site = instructions[i / 2];
        uint64_t expected = run(code, i % 2);
        uint32_t *end = assemble_moved(stub, *site, (uintptr_t)site);
        assert_true(end && end <= stub + MOVED_MAX_WORDS);
        __builtin___clear_cache((char *)stub, (char *)end);
        *site = a64_jump((uintptr_t)site, (uintptr_t)stub);
        assert_int_equal(run(code, i % 2), expected);
    }
    munmap(code, AREA_SIZE);
}

static void test_instruction_that_leaves_no_register_free_is_not_moved(void **state)
{
    (void)state;
    uint32_t stub[MOVED_MAX_WORDS];
    assert_null(assemble_moved(stub, 0x5c0000c0, (uintptr_t)stub)); /* ldr d0, literal */
    assert_null(assemble_moved(stub, 0xd63f03c0, (uintptr_t)stub)); /* blr x30 */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_moved_instruction_does_the_same),
        cmocka_unit_test(test_instruction_that_leaves_no_register_free_is_not_moved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
