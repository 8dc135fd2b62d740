/* A growing array in the recorder's own pages. All zero is an empty list. */
#ifndef RECORDER_OS_LIST_H
#define RECORDER_OS_LIST_H

#include "recorder/os/os.h"

struct list_memory {
    size_t size;
    bool failed; /* it could not grow, so an item is missing */
};

#define LIST(type)                 \
    struct {                       \
        type *items;               \
        uint32_t count;            \
        struct list_memory memory; \
    }

/* Returns the items, which may have moved. */
void *list_grow(void *items, struct list_memory *memory, size_t size);

/* Whether there is room for `more` items. */
#define LIST_RESERVE(list, more)                                                                           \
    (likely(((size_t)(list).count + (more)) * sizeof *(list).items <= (list).memory.size) ||               \
     ((list).items =                                                                                       \
          list_grow((list).items, &(list).memory, ((size_t)(list).count + (more)) * sizeof *(list).items), \
      !(list).memory.failed))

#define LIST_ADD(list, ...)                                                          \
    do {                                                                             \
        if (LIST_RESERVE(list, 1))                                                   \
            (list).items[(list).count++] = (__typeof__(*(list).items)){__VA_ARGS__}; \
    } while (0)

#define LIST_FREE(list) list_free((list).items, &(list).memory)
void list_free(void *items, struct list_memory *memory);

/* Moves a list, or a struct of them, and leaves an empty one behind. */
#define HAND_OVER(to, from) ((to) = (from), __builtin_memset(&(from), 0, sizeof(from)))

#define FOR_EACH(item, list)                                                                               \
    for (__typeof__ (&*(list).items)(item) = (list).items; (item) && (item) < (list).items + (list).count; \
         (item)++)

#endif
