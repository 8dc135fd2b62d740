#include "recorder/base/bpf.h"

#include <stdint.h>
#include <string.h>

struct machine {
    uint32_t a, x, memory[BPF_MEMWORDS];
};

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

bool bpf_allows(const struct sock_filter *program, size_t length, const struct seccomp_data *call)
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
