/* The parser of unwind tables, on tables that are built here and end at a page that cannot be read. */
#include <dwarf.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>

#include <cmocka.h>

#include "recorder/elf/cfi.h"
#include "recorder/elf/expression.h"
#include "recorder/os/os.h"
#include "recorder/stacks/unwind_rule.h"

#define BYTES(...) (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})
#define ADVANCE(distance) (DW_CFA_advance_loc | (distance))
#define SAVED(number, words) (DW_CFA_offset | (number)), (words)

enum { RBX = 3, FUNCTION = 64, FUNCTION_SIZE = 100, WORD_ADDRESS = 0x5000 };

static const Elf64_Phdr segment = {PT_LOAD, PF_R | PF_X, .p_memsz = CPU_LEAST_PAGE_SIZE};
static struct loaded_module module = {.segments = &segment, .segment_count = 1};
static uint8_t *page;

static int map_page(void **state)
{
    (void)state;
    page = (uint8_t *)mmap(NULL, 3 * (size_t)CPU_LEAST_PAGE_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
                           0) +
           CPU_LEAST_PAGE_SIZE;
    module.start = module.bias = (uintptr_t)page;
    module.end = module.start + CPU_LEAST_PAGE_SIZE;
    return mprotect(page, CPU_LEAST_PAGE_SIZE, PROT_READ | PROT_WRITE);
}

static uint8_t *put_words(uint8_t *next, ptrdiff_t first, ptrdiff_t second)
{
    return mempcpy(next, (const int32_t[]){(int32_t)first, (int32_t)second}, 8);
}

/* An index, gcc's usual CIE and one FDE. Returns their start. */
static uint8_t *build_table(const uint8_t *instructions, size_t size)
{
    static const uint8_t common[] = {1,
                                     'z',
                                     'R',
                                     0,
                                     1,
                                     0x78,
                                     DWARF_PROGRAM_COUNTER,
                                     1,
                                     0x1b,
                                     DW_CFA_def_cfa,
                                     DWARF_STACK_POINTER,
                                     8,
                                     SAVED(DWARF_PROGRAM_COUNTER, 1)};
    size_t fde_size = 17 + size;
    uint8_t *fde = page + CPU_LEAST_PAGE_SIZE - fde_size, *cie = fde - 8 - sizeof common, *index = cie - 20;
    uint8_t *next = put_words(mempcpy(index, "\x01\x1b\x03\x3b", 4), cie - (index + 4), 1);
    next = put_words(next, page + FUNCTION - index, fde - index);
    next = mempcpy(put_words(next, 4 + sizeof common, 0), common, sizeof common);
    next = put_words(next, (ptrdiff_t)fde_size - 4, fde + 4 - cie);
    next = put_words(next, page + FUNCTION - next, FUNCTION_SIZE);
    *next++ = 0;
    memcpy(next, instructions, size);
    module.unwind_index = index;
    return index;
}

static bool find_row(size_t offset, struct cfi_row *row)
{
    uintptr_t address = module.start + FUNCTION + offset;
    struct fde fde;
    return eh_frame_find_fde(&module, address, &fde) && cfi_find_row(&fde, address, row);
}

static struct cfi_row row_at(size_t offset)
{
    struct cfi_row row = {0};
    assert_true(find_row(offset, &row));
    return row;
}

static void test_rule_holds_from_its_instruction_to_the_functions_end(void **state)
{
    (void)state;
    struct cfi_row row;
    build_table(BYTES(ADVANCE(1), DW_CFA_def_cfa_offset, 16, SAVED(DWARF_FRAME_POINTER, 2),
                      DW_CFA_advance_loc1, 70, DW_CFA_def_cfa_register, DWARF_FRAME_POINTER,
                      DW_CFA_restore | DWARF_FRAME_POINTER));
    assert_int_equal(row_at(0).cfa_offset, 8);
    assert_int_equal(row_at(1).cfa_offset, 16);
    assert_int_equal(row_at(70).operands[DWARF_FRAME_POINTER], -16);
    assert_int_equal(row_at(70).cfa_register, DWARF_STACK_POINTER);
    assert_int_equal(row_at(71).cfa_register, DWARF_FRAME_POINTER);
    assert_int_equal(row_at(FUNCTION_SIZE - 1).rules[DWARF_FRAME_POINTER], CFI_SAME_VALUE);
    assert_false(find_row(FUNCTION_SIZE, &row));
    assert_false(find_row(SIZE_MAX, &row));
}

static void test_nested_states_are_restored(void **state)
{
    (void)state;
    build_table(BYTES(DW_CFA_remember_state, ADVANCE(1), DW_CFA_def_cfa_offset, 16, DW_CFA_remember_state,
                      ADVANCE(1), DW_CFA_def_cfa_offset, 24, SAVED(RBX, 3), ADVANCE(1), DW_CFA_restore_state,
                      ADVANCE(1), DW_CFA_restore_state, ADVANCE(1), DW_CFA_restore_state));
    static const int offsets[] = {8, 16, 24, 16, 8};
    for (size_t i = 0; i < sizeof offsets / sizeof *offsets; i++) {
        assert_int_equal(row_at(i).cfa_offset, offsets[i]);
        assert_int_equal(row_at(i).rules[RBX], i == 2 ? CFI_AT_OFFSET : CFI_SAME_VALUE);
    }
    struct cfi_row row;
    assert_false(find_row(5, &row));
}

static void test_each_kind_of_register_rule(void **state)
{
    (void)state;
    build_table(BYTES(DW_CFA_register, DWARF_PROGRAM_COUNTER, 5, DW_CFA_val_offset_sf, DWARF_STACK_POINTER,
                      0x7f, DW_CFA_undefined, RBX, DW_CFA_offset_extended, 40, 1, DW_CFA_val_expression, 12,
                      1, DW_OP_lit7));
    struct cfi_row row = row_at(0);
    assert_true(row.rules[DWARF_PROGRAM_COUNTER] == CFI_IN_REGISTER &&
                row.operands[DWARF_PROGRAM_COUNTER] == 5);
    assert_true(row.rules[DWARF_STACK_POINTER] == CFI_IS_OFFSET && row.operands[DWARF_STACK_POINTER] == 8);
    assert_int_equal(row.rules[RBX], CFI_UNDEFINED);
    assert_true(row.rules[12] == CFI_IS_EXPRESSION && (uintptr_t)row.operands[12] == module.end - 2);
    assert_int_equal(unwind_rule_find(&module, module.start + FUNCTION).kind, RULE_OTHER);
}

static void test_damaged_table_is_never_read_past_its_segment(void **state)
{
    (void)state;
    size_t changed = 0;
    uint8_t *table = build_table(BYTES(DW_CFA_remember_state, ADVANCE(1), DW_CFA_restore_state,
                                       DW_CFA_expression, DWARF_FRAME_POINTER, 2, DW_OP_breg6, 0,
                                       DW_CFA_def_cfa_expression, 3, DW_OP_breg6, 0x78, DW_OP_deref));
    assert_int_equal(unwind_rule_find(&module, module.start + FUNCTION + 1).kind, RULE_REALIGNED);
    for (uint8_t *byte = table; byte < page + CPU_LEAST_PAGE_SIZE; byte++) {
        for (int i = 0; i < 256; i++) {
            ++*byte;
            changed += unwind_rule_find(&module, module.start + FUNCTION + 1).kind != RULE_REALIGNED;
        }
    }
    assert_true(changed > 5000);
}

static bool read_word(void *context, uintptr_t address, uintptr_t *value)
{
    (void)context;
    *value = 0x1122334455667788;
    return address == WORD_ADDRESS;
}

enum { REFUSED = -12345 };

static intptr_t value_of(const uint8_t *code, size_t size)
{
    struct registers registers = {0};
    registers_set(&registers, DWARF_STACK_POINTER, WORD_ADDRESS - 8);
    registers_set(&registers, DWARF_PROGRAM_COUNTER, 0x102b);
    const struct expression_frame frame = {&registers, read_word, NULL};
    uintptr_t result;
    struct reader reader = {.next = code, .end = code + size};
    return expression_evaluate(reader, &frame, NULL, &result) ? (intptr_t)result : REFUSED;
}

static void test_expressions_give_their_values(void **state)
{
    (void)state;
    /* The PLT's: one word more once the stub has pushed its number. */
    assert_int_equal(value_of(BYTES(DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and, DW_OP_lit11,
                                    DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus)),
                     WORD_ADDRESS + 8);
    assert_int_equal(value_of(BYTES(DW_OP_bregx, 7, 8, DW_OP_deref_size, 2, DW_OP_plus_uconst, 1)), 0x7789);
    assert_int_equal(value_of(BYTES(DW_OP_const1s, 0xf7, DW_OP_lit2, DW_OP_div)), -4);
    assert_int_equal(value_of(BYTES(DW_OP_consts, 0x70, DW_OP_lit2, DW_OP_shra, DW_OP_abs)), 4);
    assert_int_equal(value_of(BYTES(DW_OP_lit9, DW_OP_lit2, DW_OP_swap, DW_OP_minus)), -7);
    /* 1 2 3 becomes 3 1 2. */
    assert_int_equal(value_of(BYTES(DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot)), 2);
    assert_int_equal(value_of(BYTES(DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_pick, 2)), 3);
    /* Doubles 1 while counting down from 5. */
    assert_int_equal(value_of(BYTES(DW_OP_lit1, DW_OP_lit5, DW_OP_swap, DW_OP_lit2, DW_OP_mul, DW_OP_swap,
                                    DW_OP_lit1, DW_OP_minus, DW_OP_dup, DW_OP_bra, 0xf6, 0xff, DW_OP_drop)),
                     32);
}

static void test_bad_expressions_are_refused(void **state)
{
    (void)state;
    assert_int_equal(value_of(BYTES(DW_OP_nop)), REFUSED);
    assert_int_equal(value_of(BYTES(DW_OP_lit1, DW_OP_plus)), REFUSED);
    assert_int_equal(value_of(BYTES(DW_OP_breg3, 0)), REFUSED);
    assert_int_equal(value_of(BYTES(DW_OP_lit8, DW_OP_deref)), REFUSED);
    assert_int_equal(value_of(BYTES(DW_OP_lit8, DW_OP_lit0, DW_OP_div)), REFUSED);
    assert_int_equal(value_of(BYTES(DW_OP_const4u, 1, 2)), REFUSED);
    assert_int_equal(value_of(BYTES(DW_OP_lit1, DW_OP_skip, 1, 0)), REFUSED);
    assert_int_equal(value_of(BYTES(DW_OP_lit1, DW_OP_skip, 0xfd, 0xff)), REFUSED);
    assert_int_equal(value_of(BYTES(DW_OP_lit1, DW_OP_skip, 0xfc, 0xff)), REFUSED);
    assert_int_equal(value_of(BYTES(DW_OP_lit1, DW_OP_lit1, DW_OP_call_frame_cfa)), REFUSED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_rule_holds_from_its_instruction_to_the_functions_end),
        cmocka_unit_test(test_nested_states_are_restored),
        cmocka_unit_test(test_each_kind_of_register_rule),
        cmocka_unit_test(test_damaged_table_is_never_read_past_its_segment),
        cmocka_unit_test(test_expressions_give_their_values),
        cmocka_unit_test(test_bad_expressions_are_refused),
    };
    return cmocka_run_group_tests(tests, map_page, NULL);
}
