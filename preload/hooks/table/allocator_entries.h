/* The functions of allocators other than the C library's, and which of their arguments, counted from 1, say
 * what happens:
 *
 *   X(name, shape, the block, its size, a count that multiplies the size)
 *
 * X(calloc, RETURNS, 0, 2, 1) returns a block whose size is its second argument times its first. 0 is none.
 * The shapes are in hooks/heap/entry_hooks.h. */
#ifndef PRELOAD_HOOKS_TABLE_ALLOCATOR_ENTRIES_H
#define PRELOAD_HOOKS_TABLE_ALLOCATOR_ENTRIES_H

#define MALLOC_FAMILY(X, prefix)               \
    X(prefix##malloc, RETURNS, 0, 1, 0)        \
    X(prefix##free, FREES, 1, 0, 0)            \
    X(prefix##calloc, RETURNS, 0, 2, 1)        \
    X(prefix##realloc, RESIZES, 1, 2, 0)       \
    X(prefix##posix_memalign, STORES, 1, 3, 0) \
    X(prefix##aligned_alloc, RETURNS, 0, 2, 0) \
    X(prefix##memalign, RETURNS, 0, 2, 0)      \
    X(prefix##valloc, RETURNS, 0, 1, 0)        \
    X(prefix##pvalloc, RETURNS, 0, 1, 0)

#define MALLOC_RELATIVES(X, prefix)           \
    X(prefix##reallocarray, RESIZES, 1, 3, 2) \
    X(prefix##reallocf, RESIZES, 1, 2, 0)     \
    X(prefix##cfree, FREES, 1, 0, 0)          \
    X(prefix##strdup, RETURNS_TEXT, 0, 0, 0)  \
    X(prefix##strndup, RETURNS_TEXT, 0, 0, 0)

#define SIZED_FREES(X, prefix)            \
    X(prefix##free_sized, FREES, 1, 0, 0) \
    X(prefix##free_aligned_sized, FREES, 1, 0, 0)

#define OPERATOR_NEW(X, start)                  \
    X(start, RETURNS, 0, 1, 0)                  \
    X(start##RKSt9nothrow_t, RETURNS, 0, 1, 0)  \
    X(start##St11align_val_t, RETURNS, 0, 1, 0) \
    X(start##St11align_val_tRKSt9nothrow_t, RETURNS, 0, 1, 0)

#define OPERATOR_DELETE(X, start)              \
    X(start, FREES, 1, 0, 0)                   \
    X(start##m, FREES, 1, 0, 0)                \
    X(start##RKSt9nothrow_t, FREES, 1, 0, 0)   \
    X(start##St11align_val_t, FREES, 1, 0, 0)  \
    X(start##mSt11align_val_t, FREES, 1, 0, 0) \
    X(start##St11align_val_tRKSt9nothrow_t, FREES, 1, 0, 0)

#define JEMALLOC_ENTRIES(X, prefix)        \
    X(prefix##mallocx, RETURNS, 0, 1, 0)   \
    X(prefix##rallocx, RESIZES, 1, 2, 0)   \
    X(prefix##xallocx, STRETCHES, 1, 2, 0) \
    X(prefix##dallocx, FREES, 1, 0, 0)     \
    X(prefix##sdallocx, FREES, 1, 0, 0)

#define TCMALLOC_FORMS(X, new, delete)         \
    X(new, RETURNS, 0, 1, 0)                   \
    X(new##_nothrow, RETURNS, 0, 1, 0)         \
    X(new##_aligned, RETURNS, 0, 1, 0)         \
    X(new##_aligned_nothrow, RETURNS, 0, 1, 0) \
    X(delete, FREES, 1, 0, 0)                  \
    X(delete##_sized, FREES, 1, 0, 0)          \
    X(delete##_nothrow, FREES, 1, 0, 0)        \
    X(delete##_aligned, FREES, 1, 0, 0)        \
    X(delete##_sized_aligned, FREES, 1, 0, 0)  \
    X(delete##_aligned_nothrow, FREES, 1, 0, 0)

#define TCMALLOC_ENTRIES(X)                         \
    MALLOC_FAMILY(X, tc_)                           \
    SIZED_FREES(X, tc_)                             \
    X(tc_cfree, FREES, 1, 0, 0)                     \
    X(tc_malloc_skip_new_handler, RETURNS, 0, 1, 0) \
    TCMALLOC_FORMS(X, tc_new, tc_delete)            \
    TCMALLOC_FORMS(X, tc_newarray, tc_deletearray)

#define MIMALLOC_ALIGNED(X, name, ...) \
    X(name##_aligned, __VA_ARGS__)     \
    X(name##_aligned_at, __VA_ARGS__)

/* Each of these also has a form that takes a heap first. */
#define MIMALLOC_HEAP_FORMS(X, prefix, first)                             \
    X(prefix##zalloc, RETURNS, 0, (first), 0)                             \
    X(prefix##malloc_small, RETURNS, 0, (first), 0)                       \
    X(prefix##mallocn, RETURNS, 0, (first) + 1, first)                    \
    X(prefix##reallocn, RESIZES, first, (first) + 2, (first) + 1)         \
    X(prefix##rezalloc, RESIZES, first, (first) + 1, 0)                   \
    X(prefix##recalloc, RESIZES, first, (first) + 2, (first) + 1)         \
    MIMALLOC_ALIGNED(X, prefix##malloc, RETURNS, 0, first, 0)             \
    MIMALLOC_ALIGNED(X, prefix##zalloc, RETURNS, 0, first, 0)             \
    MIMALLOC_ALIGNED(X, prefix##calloc, RETURNS, 0, (first) + 1, first)   \
    MIMALLOC_ALIGNED(X, prefix##realloc, RESIZES, first, (first) + 1, 0)  \
    MIMALLOC_ALIGNED(X, prefix##rezalloc, RESIZES, first, (first) + 1, 0) \
    MIMALLOC_ALIGNED(X, prefix##recalloc, RESIZES, first, (first) + 2, (first) + 1)

#define MIMALLOC_ENTRIES(X)                     \
    MALLOC_FAMILY(X, mi_)                       \
    MALLOC_RELATIVES(X, mi_)                    \
    MIMALLOC_HEAP_FORMS(X, mi_, 1)              \
    MIMALLOC_HEAP_FORMS(X, mi_heap_, 2)         \
    X(mi_heap_malloc, RETURNS, 0, 2, 0)         \
    X(mi_heap_calloc, RETURNS, 0, 3, 2)         \
    X(mi_heap_realloc, RESIZES, 2, 3, 0)        \
    X(mi_heap_reallocf, RESIZES, 2, 3, 0)       \
    X(mi_heap_strdup, RETURNS_TEXT, 0, 0, 0)    \
    X(mi_heap_strndup, RETURNS_TEXT, 0, 0, 0)   \
    X(mi_heap_alloc_new, RETURNS, 0, 2, 0)      \
    X(mi_heap_alloc_new_n, RETURNS, 0, 3, 2)    \
    X(mi_heap_destroy, DESTROYS, 1, 0, 0)       \
    X(mi_zalloc_small, RETURNS, 0, 1, 0)        \
    X(mi_expand, RESIZES, 1, 2, 0)              \
    X(mi_free_size, FREES, 1, 0, 0)             \
    X(mi_free_size_aligned, FREES, 1, 0, 0)     \
    X(mi_free_aligned, FREES, 1, 0, 0)          \
    X(mi_new, RETURNS, 0, 1, 0)                 \
    X(mi_new_nothrow, RETURNS, 0, 1, 0)         \
    X(mi_new_aligned, RETURNS, 0, 1, 0)         \
    X(mi_new_aligned_nothrow, RETURNS, 0, 1, 0) \
    X(mi_new_n, RETURNS, 0, 2, 1)               \
    X(mi_new_realloc, RESIZES, 1, 2, 0)         \
    X(mi_new_reallocn, RESIZES, 1, 3, 2)

/* The names that this library exports come first, and the C library's functions behind them last. */
#define ALLOCATOR_ENTRIES(X)    \
    MALLOC_FAMILY(X, )          \
    MALLOC_RELATIVES(X, )       \
    SIZED_FREES(X, )            \
    OPERATOR_NEW(X, _Znwm)      \
    OPERATOR_NEW(X, _Znam)      \
    OPERATOR_DELETE(X, _ZdlPv)  \
    OPERATOR_DELETE(X, _ZdaPv)  \
    JEMALLOC_ENTRIES(X, )       \
    MALLOC_FAMILY(X, je_)       \
    SIZED_FREES(X, je_)         \
    JEMALLOC_ENTRIES(X, je_)    \
    MALLOC_FAMILY(X, _rjem_)    \
    JEMALLOC_ENTRIES(X, _rjem_) \
    TCMALLOC_ENTRIES(X)         \
    MIMALLOC_ENTRIES(X)         \
    MALLOC_FAMILY(X, __libc_)

#endif
