/* What the rewriter did to a module, and where its counters are. All records are definitions.
 *
 *   COVERAGE_MODULE := layout-number module-id reason counter-count layout-size [section-count [key]]
 *   COVERAGE_LAYOUT := layout-number offset byte*          a piece of the stored layout
 *   COVERAGE_SHARED := (nothing)                           threads shared counters: counts are lower bounds
 *   COVERAGE_GLOB := has-matched byte*                     one glob of LIBTRACE_MODULES
 *   COVERAGE_SKIPPED := byte*                              the path of a system library that was not selected
 *   COVERAGE_CPU_TIME := microseconds                      in user mode so far, less the rewriter's own
 *   COVERAGE_GIVEN_BACK := layout-number reason address size flags   a function that is no longer measured
 *
 *   layout   := function*
 *   function := gap size flags reason [owner] block-count block*
 *   block    := (size << BLOCK_SIZE_SHIFT | flags) [gap] [taken] [flow]
 *   flow     := (shape << FLOW_SHAPE_SHIFT | way << FLOW_WAY_SHIFT | flags) [callee] edge-count edge*
 *   callee   := address << 1  |  role << 1 | 1
 *   edge     := zigzag(distance) << EDGE_DISTANCE_SHIFT | flags
 *
 * A layout is stored as one zstd frame of layout-size bytes, or as nothing if it is empty. With a key
 * above 0 the frame is not in pieces, but in a file of the run's directory that all processes of the build
 * share:
 *
 *   file := checksum(4 bytes, of the rest) string(path) string(build-id) content-hash counter-count
 * section-count frame
 *
 * A function's gap runs from the end of the previous one, or from address 0; a block's from the end of the
 * previous block, or from its function's start. `owner` is the zigzagged distance from a split part to its
 * function. `taken` and an edge's distance count blocks from this one, through the whole layout.
 *
 * Counters are numbered in the order in which the layout claims them. Each REGION_COUNTERS whose first label
 * is the layout's number holds one 64-bit value for each. Its second label is the key. */
#ifndef RECORDER_FORMAT_COVERAGE_RECORDS_H
#define RECORDER_FORMAT_COVERAGE_RECORDS_H

#include "recorder/format/records.h"

enum coverage_record {
    COVERAGE_MODULE = EXTENDED_COVERAGE,
    COVERAGE_LAYOUT,
    COVERAGE_SHARED,
    COVERAGE_GLOB,
    COVERAGE_SKIPPED,
    COVERAGE_CPU_TIME,
    COVERAGE_GIVEN_BACK,
};

enum { LAYOUT_PIECE_SIZE = 4000, LAYOUT_MAX_SIZE = 1 << 29 };

enum layout_function_flag {
    FUNCTION_IS_SPLIT_PART = 1 << 0, /* `owner` follows */
    FUNCTION_HAS_ENTRY_COUNTER =
        1 << 1,                     /* it claims a counter; else it has as many entries as its first block */
    FUNCTION_HAS_FLOW = 1 << 2,     /* each of its blocks has a `flow` */
    FUNCTION_IS_OPTIMISED = 1 << 3, /* it has no flow, as its code shows that no branches would be reported */
};

/* A block's count is the sum of the terms that its flags name. */
enum layout_block_flag {
    BLOCK_ADDS_COUNTER = 1 << 0, /* it claims a counter */
    BLOCK_ADDS_NEXT = 1 << 1,    /* the count of the next block */
    BLOCK_ADDS_TAKEN = 1 << 2,   /* `taken` follows: the count of that block */
    BLOCK_ENDS_IN_CALL = 1 << 3,
    BLOCK_HAS_GAP = 1 << 4, /* `gap` follows */
    BLOCK_SIZE_SHIFT = 5
};

enum layout_flow_flag {
    FLOW_ADDS_EDGES_IN = 1 << 0,  /* its count includes the counters of the edges that lead to it */
    FLOW_ADDS_EDGES_OUT = 1 << 1, /* its count is that of its own edges together */
    FLOW_HAS_CALLEE = 1 << 2,     /* `callee` follows */
    FLOW_IS_LANDING = 1 << 3,     /* an exception lands here */
    FLOW_WAY_SHIFT = 4,
    FLOW_SHAPE_SHIFT = 7
};

/* How a block is left. Only the edges of a condition or a table have counts. */
enum flow_way {
    WAY_ONWARD,    /* by its one edge, or out of the function */
    WAY_CONDITION, /* the first edge is to the next block, the second where it jumps */
    WAY_TABLE,     /* an edge to each block that a jump table names */
    WAY_UNCOUNTED, /* by a choice that has no counts */
    WAY_TRAP,
};

/* Runs of instructions by which a reader tells the compiler's own tests from the author's. */
enum flow_shape {
    SHAPE_OTHER,
    SHAPE_BARE,              /* nothing but its last instruction */
    SHAPE_TESTS_KEPT_FLAG,   /* only tests a byte register that calls preserve */
    SHAPE_SPILLS_TRUE,       /* jumps to one of the next three with 1 in the stack slot */
    SHAPE_PASSES_FLAG,       /* only copies a byte between stack slots, and perhaps tests a third */
    SHAPE_JUMPS_IF_FLAG,     /* only reloads a byte from the stack, and jumps if it is 1 */
    SHAPE_JUMPS_UNLESS_FLAG, /* likewise, if it is 0 */
    SHAPE_TESTS_RESULT,      /* only tests the byte register in which a function returns */
};

/* What a function of a language's runtime is called for. */
enum callee_role {
    ROLE_NONE,
    ROLE_FAILED_CHECK, /* one that the compiler added: of the stack, an index, an overflow */
    ROLE_STATIC_GUARD,
    ROLE_CATCH,
    ROLE_CLEANUP, /* a destructor, or operator delete */
};

/* The edge of a condition or table that claims no counter is the only way into its block, and has its count.
 */
enum layout_edge_flag {
    EDGE_HAS_COUNTER = 1 << 0, /* it claims one, after its block's */
    EDGE_LEAVES = 1 << 1,      /* the function, as a tail call; its distance is 0 */
    EDGE_DISTANCE_SHIFT = 2
};

/* Why a function or a module was left as it is. The numbers are part of the format: add at the end. */
#define REFUSALS(X)                                                                                   \
    X(UNDECODABLE, "it holds bytes that are not instructions")                                        \
    X(INSTRUCTION, "it has an instruction that cannot be moved")                                      \
    X(BREAKPOINT, "it holds a breakpoint")                                                            \
    X(READ_AS_DATA, "its code is read as data")                                                       \
    X(ENTERED_INSIDE, "other code enters it in the middle")                                           \
    X(UNKNOWN_JUMP, "the targets of an indirect jump are unknown")                                    \
    X(UNWIND_TABLE, "its unwind or exception table is unusual")                                       \
    X(CONVENTION, "it does not follow the calling convention")                                        \
    X(NO_ROOM, "there is no room for a jump to its copy")                                             \
    X(NO_UNWIND_TABLE, "it has no unwind table (.eh_frame_hdr) to find functions by")                 \
    X(NO_DECODER, "the instruction decoder, libZydis, could not be loaded")                           \
    X(NO_MEMORY, "there was no memory for its copy")                                                  \
    X(NO_EXECUTABLE_MEMORY, "the process may not make memory executable")                             \
    X(ALREADY_RUNNING, "other threads may already have been running it")                              \
    X(RUNTIME, "the recorder itself runs on it")                                                      \
    X(SEGMENT_IN_USE, "the program uses the gs register, which the counters need")                    \
    X(SHADOW_STACK, "the process has a hardware shadow stack")                                        \
    X(TOO_LARGE, "it is too large")                                                                   \
    X(RESOLVER, "the loader may run it, to resolve an indirect function, before it can be rewritten") \
    X(SANITIZER, "it belongs to a sanitizer's runtime")                                               \
    X(RESTARTABLE, "it holds a restartable sequence (rseq), which is atomic only where it stands")    \
    X(SPLIT_STACK, "it runs on a split stack (-fsplit-stack)")                                        \
    X(LOOKED_UP, "a signal handler may know its instructions by their addresses")                     \
    X(PROBE_POINT, "it holds a USDT probe point, which a tracer may patch")                           \
    X(PATCHED, "the program made its code, or code beside it, writable")                              \
    X(UNWATCHED, "no probe could be put there")                                                       \
    X(INLINE_SYSTEM_CALL, "an inline system call of the program may change its right to write code")  \
    X(TRACED, "a debugger or tracer is attached, whose breakpoints could land in probes")             \
    X(NO_PROC, "the process cannot read /proc, which probes need")                                    \
    X(LEFT_OUT, "--functions left it out")                                                            \
    X(STREAMING_MODE, "it uses the streaming mode of SME, which a probe would end")

enum refusal {
    REFUSAL_NONE,
#define REFUSAL_ID(id, text) REFUSAL_##id,
    REFUSALS(REFUSAL_ID)
#undef REFUSAL_ID
        REFUSAL_COUNT
};

/* NULL for REFUSAL_NONE. */
static inline const char *refusal_text(uint64_t refusal)
{
#define REFUSAL_TEXT(id, text) text,
    static const char *const texts[] = {NULL, REFUSALS(REFUSAL_TEXT)};
#undef REFUSAL_TEXT
    return refusal < REFUSAL_COUNT ? texts[refusal] : "a newer libtrace knows the reason";
}

#endif
