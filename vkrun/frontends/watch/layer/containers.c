// Lists, a hash map, and the lock.
#include "layer.h"

#include <pthread.h>

static pthread_mutex_t mutex;

__attribute__((constructor)) static void create_mutex(void) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&mutex, &attributes);
}

// A child of fork() has none of the threads that may hold the lock.
__attribute__((constructor)) static void survive_forks(void) { pthread_atfork(NULL, NULL, create_mutex); }

int lock(void) { return pthread_mutex_lock(&mutex); }

void unlock(int* locked) { pthread_mutex_unlock(&mutex); }

void* zeroed(size_t size) {
    void* data = calloc(1, size + 1);
    if (!data) abort();
    return data;
}

void append(List* list, const void* data, size_t size) {
    if (!size) return;
    if (list->size + size > list->capacity) {
        list->capacity = 2 * (list->size + size);
        if (!(list->data = realloc(list->data, list->capacity))) abort();
    }
    memcpy(list->data + list->size, data, size);
    list->size += size;
}

void release(List* list) {
    free(list->data);
    *list = (List){0};
}

static u64 mix(u64 state, u64 word) {
    state = (state ^ word) * 0x9E3779B97F4A7C15;
    state = (state ^ state >> 32) * 0xD6E8FEB86659FD93;
    return state ^ state >> 32;
}

// Never 0, which marks a free entry of a map. Four lanes keep the multiplier busy.
u64 hash(const void* data, size_t size) {
    u64 lanes[4] = {1, 2, 3, 4}, result = size;
    for (size_t at = 0; at < size; at += sizeof lanes) {
        u64 words[4] = {0};
        if (size - at >= sizeof words) {
            memcpy(words, (const char*)data + at, sizeof words);
        } else {
            memcpy(words, (const char*)data + at, size - at);
        }
        for (int i = 0; i < 4; i++) lanes[i] = mix(lanes[i], words[i]);
    }
    for (int i = 0; i < 4; i++) result = mix(result, lanes[i]);
    return result ? result : 1;
}

u64* entry(Map* map, u64 key) {
    if (2 * map->size >= map->capacity) {
        Map larger = {.capacity = MAX(1024, 2 * map->capacity)};
        larger.entries = zeroed(larger.capacity * sizeof *larger.entries);
        for (size_t i = 0; i < map->capacity; i++) {
            if (map->entries[i][1]) *entry(&larger, map->entries[i][0]) = map->entries[i][1];
        }
        free(map->entries);
        *map = larger;
    }
    size_t at = key & (map->capacity - 1);
    while (map->entries[at][0] && map->entries[at][0] != key) at = (at + 1) & (map->capacity - 1);
    map->size += !map->entries[at][0];
    map->entries[at][0] = key;
    return &map->entries[at][1];
}

const void* chained(const void* next, VkStructureType type) {
    const VkBaseInStructure* link = next;
    while (link && link->sType != type) link = link->pNext;
    return link;
}
