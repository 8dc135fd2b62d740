#include "recorder/os/seccomp.h"

#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

#include "recorder/base/letters.h"
#include "recorder/os/memory.h"

#define FORBIDDEN_TEXT "-"

enum {
    /* Room that needs no system call: a new image must know its filters before it makes the first. */
    STATIC_ROOM = 48 << 10,
    DIGITS_PER_INSTRUCTION = 2 * sizeof(struct sock_filter)
};

struct seccomp_filter {
    struct seccomp_filter *next;
    size_t full_length;
    _Atomic size_t length; /* 0 while it is not obeyed */
    struct sock_filter program[];
};

struct machine {
    uint32_t a, x, memory[BPF_MEMWORDS];
};

static struct seccomp_filter *_Atomic filters;
static _Atomic bool everything_forbidden;

static bool load(const struct machine *machine, struct sock_filter step, const struct seccomp_data *call,
                 uint32_t *value)
{
    if (BPF_MODE(step.code) == BPF_IMM)
        *value = step.k;
    else if (BPF_MODE(step.code) == BPF_LEN)
        *value = sizeof *call;
    else if (BPF_MODE(step.code) == BPF_MEM && step.k < BPF_MEMWORDS)
        *value = machine->memory[step.k];
    else if (BPF_MODE(step.code) == BPF_ABS && step.k <= sizeof *call - sizeof *value)
        memcpy(value, (const char *)call + step.k, sizeof *value);
    else
        return false;
    return true;
}

static bool calculate(unsigned operation, uint32_t operand, uint32_t *a)
{
    switch (operation) {
    case BPF_ADD:
        *a += operand;
        return true;
    case BPF_SUB:
        *a -= operand;
        return true;
    case BPF_MUL:
        *a *= operand;
        return true;
    case BPF_DIV:
        *a /= operand ? operand : 1;
        return operand != 0;
    case BPF_OR:
        *a |= operand;
        return true;
    case BPF_AND:
        *a &= operand;
        return true;
    case BPF_XOR:
        *a ^= operand;
        return true;
    case BPF_LSH:
        *a <<= operand & 31;
        return true;
    case BPF_RSH:
        *a >>= operand & 31;
        return true;
    case BPF_NEG:
        *a = 0 - *a;
        return true;
    default:
        return false;
    }
}

static size_t jump_distance(struct sock_filter step, uint32_t a, uint32_t operand)
{
    switch (BPF_OP(step.code)) {
    case BPF_JA:
        return step.k;
    case BPF_JEQ:
        return a == operand ? step.jt : step.jf;
    case BPF_JGT:
        return a > operand ? step.jt : step.jf;
    case BPF_JGE:
        return a >= operand ? step.jt : step.jf;
    case BPF_JSET:
        return a & operand ? step.jt : step.jf;
    default:
        return BPF_MAXINSNS;
    }
}

static bool execute(struct machine *machine, struct sock_filter step, const struct seccomp_data *call,
                    size_t *position)
{
    uint32_t operand = BPF_SRC(step.code) == BPF_X ? machine->x : step.k;
    switch (BPF_CLASS(step.code)) {
    case BPF_LD:
        return load(machine, step, call, &machine->a);
    case BPF_LDX:
        return load(machine, step, call, &machine->x);
    case BPF_ST:
    case BPF_STX:
        machine->memory[step.k % BPF_MEMWORDS] = BPF_CLASS(step.code) == BPF_ST ? machine->a : machine->x;
        return true;
    case BPF_ALU:
        return calculate(BPF_OP(step.code), operand, &machine->a);
    case BPF_JMP:
        *position += jump_distance(step, machine->a, operand);
        return true;
    default:
        if (BPF_MISCOP(step.code) == BPF_TAX)
            machine->x = machine->a;
        else
            machine->a = machine->x;
        return true;
    }
}

bool seccomp_program_allows(const struct sock_filter *program, size_t length, const struct seccomp_data *call)
{
    struct machine machine = {0};
    for (size_t position = 0; position < length; position++) {
        struct sock_filter step = program[position];
        if (BPF_CLASS(step.code) == BPF_RET) {
            uint32_t action = (BPF_RVAL(step.code) == BPF_A ? machine.a : step.k) & SECCOMP_RET_ACTION_FULL;
            return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
        }
        if (!execute(&machine, step, call, &position))
            return false;
    }
    return false;
}

static struct seccomp_filter *make_filter(size_t length)
{
    static uint64_t room[STATIC_ROOM / sizeof(uint64_t)];
    static _Atomic size_t used;
    size_t size = sizeof(struct seccomp_filter) + length * sizeof(struct sock_filter);
    size_t start = atomic_fetch_add(&used, size);
    if (start + size <= sizeof room)
        return (struct seccomp_filter *)&room[start / sizeof room[0]];
    return memory_allocate(size);
}

static void publish(struct seccomp_filter *filter, size_t length)
{
    filter->length = filter->full_length = length;
    filter->next = filters;
    while (!atomic_compare_exchange_weak(&filters, &filter->next, filter))
        continue;
}

struct seccomp_filter *seccomp_add(const struct sock_filter *program, size_t length)
{
    struct seccomp_filter *filter = make_filter(length);
    if (!filter) {
        seccomp_forbid_everything();
        return NULL;
    }
    memcpy(filter->program, program, length * sizeof *program);
    publish(filter, length);
    return filter;
}

void seccomp_set_obeyed(struct seccomp_filter *filter, bool is_obeyed)
{
    if (filter)
        filter->length = is_obeyed ? filter->full_length : 0;
}

void seccomp_forbid_everything(void)
{
    everything_forbidden = true;
}

bool seccomp_is_present(void)
{
    for (const struct seccomp_filter *filter = filters; filter; filter = filter->next)
        if (filter->length > 0)
            return true;
    return everything_forbidden;
}

bool seccomp_allows(const struct seccomp_data *call)
{
    for (const struct seccomp_filter *filter = filters; filter; filter = filter->next) {
        size_t length = filter->length;
        if (length > 0 && !seccomp_program_allows(filter->program, length, call))
            return false;
    }
    return !everything_forbidden;
}

size_t seccomp_encoded_size(void)
{
    size_t size = sizeof FORBIDDEN_TEXT;
    for (const struct seccomp_filter *filter = filters; filter; filter = filter->next)
        size += filter->length * DIGITS_PER_INSTRUCTION + 1;
    return size <= STATIC_ROOM ? size : sizeof FORBIDDEN_TEXT;
}

/* A comma ends each program. */
char *seccomp_encode(char *text, size_t size)
{
    char *next = text;
    for (const struct seccomp_filter *filter = filters; filter; filter = filter->next) {
        size_t length = filter->length;
        if ((size_t)(next - text) + length * DIGITS_PER_INSTRUCTION + 2 > size)
            return stpcpy(text, FORBIDDEN_TEXT);
        next = letters_encode(next, filter->program, length * sizeof(struct sock_filter));
        *next++ = ',';
    }
    *next = 0;
    return everything_forbidden ? stpcpy(text, FORBIDDEN_TEXT) : next;
}

void seccomp_decode(const char *text)
{
    while (*text) {
        size_t length = letters_size(text) / sizeof(struct sock_filter),
               digits = length * DIGITS_PER_INSTRUCTION;
        struct seccomp_filter *filter = NULL;
        if (text[digits] != ',' || !(filter = make_filter(length))) {
            seccomp_forbid_everything();
            return;
        }
        letters_decode(filter->program, text, digits / 2);
        publish(filter, length);
        text += digits + 1;
    }
}
