/* The exported hooks of the C allocation functions. */
#ifndef PRELOAD_HOOKS_HEAP_MALLOC_H
#define PRELOAD_HOOKS_HEAP_MALLOC_H

/* Makes them look up their allocator now, before its symbols are changed. */
void hook_malloc_find_next(void);

#endif
