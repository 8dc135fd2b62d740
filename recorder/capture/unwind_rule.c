#include "recorder/capture/unwind_rule.h"

#include <dwarf.h>
#include <stddef.h>
#include <string.h>

enum {
    REGISTER_RBP = 6,
    REGISTER_RSP = 7,
    REGISTER_RETURN = 16,
    WORD = 8,
    OFFSET_LIMIT = WORD << 19,
    SAVED_LIMIT = WORD << 7,
    REMEMBERED_MAX = 8,
    OPERAND_MASK = 0x3f
};

/* Values of a row that are no offsets. */
enum {
    CFA_STORED_NEAR_RBP = -1,
    CFA_OTHER = -2,
    SAVED_NOWHERE = 0,
    SAVED_UNDEFINED = INT32_MAX,
    SAVED_AT_RBP = INT32_MAX - 1,
    SAVED_OTHER = INT32_MAX - 2
};

struct row {
    int32_t cfa_register, cfa_offset;
    int32_t rbp, rsp, return_address; /* offsets from the CFA */
};

/* The tables are the module's own, and trusted as the C++ runtime trusts them. */
struct program {
    const uint8_t *next, *end;
    uintptr_t location, target;
    uint64_t code_factor;
    int64_t data_factor;
    uint8_t address_encoding;
    bool has_augmentation, is_signal, is_understood;
    unsigned remembered_count;
    struct row row, initial, remembered[REMEMBERED_MAX];
};

static uint64_t read_fixed(struct program *program, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, program->next, size);
    program->next += size;
    return value;
}

static uint64_t read_leb(struct program *program, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        byte = *program->next++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        shift += 7;
    } while ((byte & 0x80) && shift < 63);
    return is_signed && (byte & 0x40) ? value | ~UINT64_C(0) << shift : value;
}

static uint64_t read_unsigned(struct program *program)
{
    return read_leb(program, false);
}

static int64_t read_signed(struct program *program)
{
    return (int64_t)read_leb(program, true);
}

static uint64_t read_encoded(struct program *program, uint8_t encoding)
{
    uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? (uintptr_t)program->next : 0;
    switch (encoding & 0x0f) {
    case DW_EH_PE_sdata4:
        return base + (uint64_t)(int32_t)read_fixed(program, 4);
    case DW_EH_PE_udata4:
        return base + read_fixed(program, 4);
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return base + read_fixed(program, 8);
    default:
        program->is_understood = false;
        return 0;
    }
}

static void set_saved(struct program *program, uint64_t number, int64_t where)
{
    int32_t value = where == (int32_t)where ? (int32_t)where : SAVED_OTHER;
    if (number == REGISTER_RBP)
        program->row.rbp = value;
    else if (number == REGISTER_RSP)
        program->row.rsp = value;
    else if (number == REGISTER_RETURN)
        program->row.return_address = value;
}

static void set_saved_offset(struct program *program, uint64_t number, int64_t factored)
{
    set_saved(program, number, factored ? factored * program->data_factor : SAVED_OTHER);
}

static void restore(struct program *program, uint64_t number)
{
    const struct row *initial = &program->initial;
    set_saved(program, number,
              number == REGISTER_RBP   ? initial->rbp
              : number == REGISTER_RSP ? initial->rsp
                                       : initial->return_address);
}

static void set_cfa_offset(struct program *program, int64_t offset)
{
    program->row.cfa_offset = offset == (int32_t)offset ? (int32_t)offset : INT32_MAX;
}

/* Skips an expression. True if it is rbp plus an offset, followed by `tail_size` dereferences. */
static bool read_rbp_expression(struct program *program, int64_t *offset, ptrdiff_t tail_size)
{
    uint64_t size = read_unsigned(program);
    const uint8_t *end = program->next + size;
    bool matches = size >= 2 && *program->next++ == DW_OP_breg0 + REGISTER_RBP;
    *offset = matches ? read_signed(program) : 0;
    matches = matches && end - program->next == tail_size && (!tail_size || *program->next == DW_OP_deref);
    program->next = end;
    return matches;
}

static bool run_cfa_instruction(struct program *program, uint8_t code)
{
    int64_t offset;
    if (code == DW_CFA_def_cfa || code == DW_CFA_def_cfa_sf || code == DW_CFA_def_cfa_register)
        program->row.cfa_register = (int32_t)read_unsigned(program);
    if (code == DW_CFA_def_cfa || code == DW_CFA_def_cfa_offset) {
        set_cfa_offset(program, (int64_t)read_unsigned(program));
    } else if (code == DW_CFA_def_cfa_sf || code == DW_CFA_def_cfa_offset_sf) {
        set_cfa_offset(program, read_signed(program) * program->data_factor);
    } else if (code == DW_CFA_def_cfa_expression) {
        program->row.cfa_register =
            read_rbp_expression(program, &offset, 1) ? CFA_STORED_NEAR_RBP : CFA_OTHER;
        set_cfa_offset(program, offset);
    } else {
        return code == DW_CFA_def_cfa_register;
    }
    return true;
}

static bool run_register_instruction(struct program *program, uint8_t code)
{
    uint64_t number = read_unsigned(program);
    int64_t offset;
    switch (code) {
    case DW_CFA_offset_extended:
        set_saved_offset(program, number, (int64_t)read_unsigned(program));
        return true;
    case DW_CFA_offset_extended_sf:
        set_saved_offset(program, number, read_signed(program));
        return true;
    case DW_CFA_restore_extended:
        restore(program, number);
        return true;
    case DW_CFA_undefined:
    case DW_CFA_same_value:
        set_saved(program, number, code == DW_CFA_undefined ? SAVED_UNDEFINED : SAVED_NOWHERE);
        return true;
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        read_unsigned(program);
        set_saved(program, number, SAVED_OTHER);
        return true;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        set_saved(program, number,
                  read_rbp_expression(program, &offset, 0) && !offset && code == DW_CFA_expression
                      ? SAVED_AT_RBP
                      : SAVED_OTHER);
        return true;
    default:
        return code == DW_CFA_GNU_args_size;
    }
}

static bool run_extended_instruction(struct program *program, uint8_t code)
{
    switch (code) {
    case DW_CFA_nop:
        return true;
    case DW_CFA_advance_loc1:
        program->location += read_fixed(program, 1) * program->code_factor;
        return true;
    case DW_CFA_advance_loc2:
        program->location += read_fixed(program, 2) * program->code_factor;
        return true;
    case DW_CFA_advance_loc4:
        program->location += read_fixed(program, 4) * program->code_factor;
        return true;
    case DW_CFA_remember_state:
        if (program->remembered_count == REMEMBERED_MAX)
            return false;
        program->remembered[program->remembered_count++] = program->row;
        return true;
    case DW_CFA_restore_state:
        if (!program->remembered_count)
            return false;
        program->row = program->remembered[--program->remembered_count];
        return true;
    default:
        return run_cfa_instruction(program, code) || run_register_instruction(program, code);
    }
}

static void run_to_target(struct program *program)
{
    while (program->is_understood && program->next < program->end && program->location <= program->target) {
        uint8_t code = *program->next++, operand = code & OPERAND_MASK;
        if (code - operand == DW_CFA_advance_loc)
            program->location += operand * program->code_factor;
        else if (code - operand == DW_CFA_offset)
            set_saved_offset(program, operand, (int64_t)read_unsigned(program));
        else if (code - operand == DW_CFA_restore)
            restore(program, operand);
        else
            program->is_understood = run_extended_instruction(program, code);
    }
}

/* Returns the field after the length: 0 in a CIE, and in an FDE the distance back to its CIE. */
static uint32_t open_entry(struct program *program, const uint8_t *entry)
{
    program->next = entry;
    uint64_t length = read_fixed(program, 4);
    program->end = program->next + length;
    program->is_understood &= length != UINT32_MAX;
    return (uint32_t)read_fixed(program, 4);
}

static void read_augmentation(struct program *program, const char *letters)
{
    uint64_t size = read_unsigned(program);
    const uint8_t *end = program->next + size;
    for (; *letters; letters++) {
        if (*letters == 'R')
            program->address_encoding = *program->next++;
        else if (*letters == 'L')
            program->next++;
        else if (*letters == 'P')
            read_encoded(program, *program->next++);
        else if (*letters == 'S')
            program->is_signal = true;
        else
            program->is_understood = false;
    }
    program->next = end;
}

static void run_common_entry(struct program *program, const uint8_t *entry)
{
    open_entry(program, entry);
    program->next++;
    const char *augmentation = (const char *)program->next;
    while (*program->next++)
        continue;
    program->code_factor = read_unsigned(program);
    program->data_factor = read_signed(program);
    program->has_augmentation = *augmentation == 'z';
    program->is_understood &=
        read_unsigned(program) == REGISTER_RETURN && (program->has_augmentation || !*augmentation);
    if (program->has_augmentation)
        read_augmentation(program, augmentation + 1);
    run_to_target(program);
    program->initial = program->row;
}

/* False if the function described does not reach the target. */
static bool run_description(struct program *program, const uint8_t *entry)
{
    uint32_t distance = open_entry(program, entry);
    if (!program->is_understood)
        return true;
    run_common_entry(program, entry + 4 - distance);
    open_entry(program, entry);
    program->location = read_encoded(program, program->address_encoding);
    uint64_t size = read_encoded(program, program->address_encoding & 0x0f);
    if (program->is_understood && program->target - program->location >= size)
        return false;
    if (program->has_augmentation) {
        uint64_t skipped = read_unsigned(program);
        program->next += skipped;
    }
    run_to_target(program);
    return true;
}

static struct unwind_rule rule_of_row(const struct row *row)
{
    struct unwind_rule other = {.kind = RULE_OTHER}, rule = {.offset = row->cfa_offset / WORD};
    if (row->return_address == SAVED_UNDEFINED)
        return (struct unwind_rule){.kind = RULE_END};
    if (row->return_address != -WORD || row->rsp != SAVED_NOWHERE || row->cfa_offset % WORD ||
        row->cfa_offset >= OFFSET_LIMIT || row->cfa_offset < -OFFSET_LIMIT)
        return other;
    if (row->cfa_register == CFA_STORED_NEAR_RBP) {
        rule.kind = RULE_REALIGNED;
        return row->rbp == SAVED_AT_RBP ? rule : other;
    }
    if ((row->cfa_register != REGISTER_RSP && row->cfa_register != REGISTER_RBP) || row->cfa_offset <= 0 ||
        row->rbp > 0 || row->rbp <= -SAVED_LIMIT || row->rbp % WORD)
        return other;
    rule.kind = row->cfa_register == REGISTER_RSP ? RULE_STACK_POINTER : RULE_FRAME_POINTER;
    rule.frame_pointer = (uint32_t)(-row->rbp / WORD);
    return rule;
}

const struct unwind_index_entry *unwind_index_entries(const struct loaded_module *module, size_t *count)
{
    static const uint8_t usual_header[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                           DW_EH_PE_datarel | DW_EH_PE_sdata4};
    const uint32_t *words = (const uint32_t *)module->unwind_index;
    bool is_usual = words && memcmp(words, usual_header, sizeof usual_header) == 0;
    *count = is_usual ? words[2] : 0;
    return is_usual ? (const struct unwind_index_entry *)&words[3] : NULL;
}

/* The last function that starts at or before `address`. */
static const struct unwind_index_entry *find_entry(const struct loaded_module *module, uintptr_t address)
{
    size_t count;
    const struct unwind_index_entry *first = unwind_index_entries(module, &count);
    int64_t wanted = (int64_t)(address - (uintptr_t)module->unwind_index);
    if (!count || wanted < first->function)
        return NULL;
    for (size_t half; (half = count / 2) > 0; count -= half)
        first += first[half].function <= wanted ? half : 0;
    return first;
}

bool unwind_rule_starts_at(const struct loaded_module *module, uintptr_t address)
{
    const struct unwind_index_entry *entry = find_entry(module, address);
    return entry && (uintptr_t)(module->unwind_index + entry->function) == address;
}

/* The C library's trampoline, whose rules start one byte early: mov $15, %rax; syscall. */
static bool is_sigreturn(const struct loaded_module *module, const struct unwind_index_entry *entry)
{
    static const uint8_t code[] = {0x48, 0xc7, 0xc0, 0x0f, 0x00, 0x00, 0x00, 0x0f, 0x05};
    return memcmp(module->unwind_index + entry->function + 1, code, sizeof code) == 0;
}

struct unwind_rule unwind_rule_find(const struct loaded_module *module, uintptr_t address)
{
    const struct unwind_index_entry *entry = find_entry(module, address);
    struct program program = {.target = address, .is_understood = true, .row.cfa_register = CFA_OTHER};
    if (!entry || !run_description(&program, module->unwind_index + entry->description))
        return (struct unwind_rule){.kind = RULE_ABSENT};
    if (program.is_signal && is_sigreturn(module, entry))
        return (struct unwind_rule){.kind = RULE_SIGNAL};
    if (program.is_signal || !program.is_understood)
        return (struct unwind_rule){.kind = RULE_OTHER};
    return rule_of_row(&program.row);
}
