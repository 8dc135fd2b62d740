#include "recorder/scripts/script_table.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#include "recorder/os/memory.h"
#include "recorder/store/file/output.h"

enum { BUCKET_COUNT = 1 << 14 };

struct node {
    struct node *next;
    uint64_t key;
    char value[];
};

static struct node *_Atomic buckets[BUCKET_COUNT];

uint64_t script_key_add_text(uint64_t key, const char *text, size_t size)
{
    for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, text + done, size - done < sizeof word ? size - done : sizeof word);
        key = script_key_add(key, word);
    }
    return script_key_add(key, size);
}

static void *find_from(struct node *node, uint64_t key)
{
    while (node && node->key != key)
        node = node->next;
    return node ? node->value : NULL;
}

void *script_table_find(uint64_t key)
{
    return find_from(buckets[key % BUCKET_COUNT], key);
}

void *script_table_add(uint64_t key, const void *value, size_t size)
{
    struct node *_Atomic *bucket = &buckets[key % BUCKET_COUNT];
    struct node *head = *bucket;
    void *found = find_from(head, key);
    if (found)
        return found;
    struct node *node = memory_allocate(sizeof *node + size);
    if (!node) {
        output_fail(-ENOMEM);
        return NULL;
    }
    node->key = key;
    memcpy(node->value, value, size);
    do {
        node->next = head;
        if (atomic_compare_exchange_strong(bucket, &head, node))
            return node->value;
    } while (!(found = find_from(head, key)));
    memory_free(node, sizeof *node + size);
    return found;
}
