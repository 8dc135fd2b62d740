#include "decoder/read/scripts/abort_reasons.h"

#include <glib.h>
#include <inttypes.h>

#include "recorder/format/script_records.h"

/* The reasons that a detail follows. */
enum { REASON_BYTECODE = 7, REASON_BUILTIN = 15, REASON_INSTRUCTION = 32 };

static const char *const reasons[] = {
    "error thrown or hook called during recording",
    "trace too short",
    "trace too long",
    "trace too deep",
    "too many snapshots",
    "blacklisted",
    "retry recording",
    "NYI: bytecode",
    "leaving loop in root trace",
    "inner loop in root trace",
    "loop unroll limit reached",
    "bad argument type",
    "JIT compilation disabled for function",
    "call unroll limit reached",
    "down-recursion, restarting",
    "NYI: unsupported variant of FastFunc",
    "NYI: return to lower frame",
    "store with nil or NaN key",
    "missing metamethod",
    "looping index lookup",
    "NYI: mixed sparse/dense table",
    "symbol not in cache",
    "NYI: unsupported C type conversion",
    "NYI: unsupported C function type",
    "guard would always fail",
    "too many PHIs",
    "persistent type instability",
    "failed to allocate mcode memory",
    "machine code too long",
    "hit mcode limit (retrying)",
    "too many spill slots",
    "inconsistent register allocation",
    "NYI: cannot assemble IR instruction",
    "NYI: PHI shuffling too complex",
    "NYI: register coalescing too complex",
};

static const char *const bytecodes[] = {
    "ISLT",  "ISGE",   "ISLE",   "ISGT",   "ISEQV", "ISNEV",  "ISEQS",  "ISNES",  "ISEQN",  "ISNEN", "ISEQP",
    "ISNEP", "ISTC",   "ISFC",   "IST",    "ISF",   "ISTYPE", "ISNUM",  "MOV",    "NOT",    "UNM",   "LEN",
    "ADDVN", "SUBVN",  "MULVN",  "DIVVN",  "MODVN", "ADDNV",  "SUBNV",  "MULNV",  "DIVNV",  "MODNV", "ADDVV",
    "SUBVV", "MULVV",  "DIVVV",  "MODVV",  "POW",   "CAT",    "KSTR",   "KCDATA", "KSHORT", "KNUM",  "KPRI",
    "KNIL",  "UGET",   "USETV",  "USETS",  "USETN", "USETP",  "UCLO",   "FNEW",   "TNEW",   "TDUP",  "GGET",
    "GSET",  "TGETV",  "TGETS",  "TGETB",  "TGETR", "TSETV",  "TSETS",  "TSETB",  "TSETM",  "TSETR", "CALLM",
    "CALL",  "CALLMT", "CALLT",  "ITERC",  "ITERN", "VARG",   "ISNEXT", "RETM",   "RET",    "RET0",  "RET1",
    "FORI",  "JFORI",  "FORL",   "IFORL",  "JFORL", "ITERL",  "IITERL", "JITERL", "LOOP",   "ILOOP", "JLOOP",
    "JMP",   "FUNCF",  "IFUNCF", "JFUNCF", "FUNCV", "IFUNCV", "JFUNCV", "FUNCC",  "FUNCCW",
};

char *abort_reason_text(uint64_t code, uint64_t number, const char *text)
{
    if (code == TRACE_ABORT_IN_WORDS)
        return g_strdup(*text ? text : "an error was thrown during recording");
    if (code >= G_N_ELEMENTS(reasons))
        return g_strdup_printf("reason %" PRIu64 " of an unknown version", code);
    if (code == REASON_BYTECODE && number < G_N_ELEMENTS(bytecodes))
        text = bytecodes[number];
    if (code != REASON_BYTECODE && code != REASON_BUILTIN && code != REASON_INSTRUCTION)
        return g_strdup(reasons[code]);
    return *text ? g_strdup_printf("%s %s", reasons[code], text)
                 : g_strdup_printf("%s %" PRIu64, reasons[code], number);
}
