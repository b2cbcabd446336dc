// The two files that each process writes: a log of records, and the blobs that they name by offset.
// Nothing is buffered, so a crash loses nothing.
#include "layer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#define CHUNK_BYTES 16384
#define WINDOW 65536                 // records that a repeat can reach back over
#define SPARED_BYTES (256ULL << 20)  // of the disk, for the program's own files

typedef struct {
    int descriptor;
    u64 size;
} File;

bool recording;
static File log_file, blob_file;
static char folder[4096];
static Map blobs, last_seen;

// The launcher has made room for the reason beforehand.
void stop_recording(int reason) {
    char path[sizeof folder + 16];
    snprintf(path, sizeof path, "%s/stopped", folder);
    int file = open(path, O_WRONLY | O_CLOEXEC);
    if (file >= 0) {
        dprintf(file, "%d", reason);
        close(file);
    }
    recording = false;
}

// A write past it would kill the program.
u64 file_size_limit(void) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) ? ~0ULL : limit.rlim_cur;
}

static int lack_of_room(const File* file, u64 end) {
    if (end > file_size_limit()) return EFBIG;
    struct statvfs disk;
    if (fstatvfs(file->descriptor, &disk)) return 0;
    u64 spared = MIN(SPARED_BYTES, (u64)disk.f_blocks * disk.f_frsize / 10);
    return (u64)disk.f_bavail * disk.f_frsize < spared ? ENOSPC : 0;
}

static void write_at(File* file, u64 offset, const void* data, size_t size) {
    int before = errno,
        reason = recording && offset + size > file->size ? lack_of_room(file, offset + size) : 0;
    if (reason) stop_recording(reason);
    for (size_t done = 0; recording && done < size;) {
        ssize_t written = pwrite(file->descriptor, (const char*)data + done, size - done, offset + done);
        if (written < 0 && errno != EINTR) stop_recording(errno);
        done += MAX(written, 0);
    }
    file->size = MAX(file->size, offset + size);
    errno = before;
}

static File create(u64 stamp, const char* suffix) {
    char path[sizeof folder + 64];
    snprintf(path, sizeof path, "%s/%" PRIu64 "-%d.%s", folder, stamp, (int)getpid(), suffix);
    File file = {open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), 0};
    if (file.descriptor < 0) stop_recording(errno);
    return file;
}

static struct {
    u64 hashes[WINDOW], count, context;
    u64 distance, length, offset;  // of the repeat that the log ends with
} history;

void open_capture(void) {
    static pid_t owner;
    const char* wanted = getenv("VKRUN_WATCH_FOLDER");
    if (!wanted || owner == getpid()) return;
    if (owner) {  // the child of a fork starts afresh
        blobs = last_seen = (Map){0};
        memset(&history, 0, sizeof history);
        executions = 0;
    }
    owner = getpid();
    snprintf(folder, sizeof folder, "%s", wanted);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    u64 stamp = now.tv_sec * 1000000000ULL + now.tv_nsec;
    recording = true;
    blob_file = create(stamp, "blobs");
    log_file = create(stamp, "log");
    write_at(&blob_file, 0, &(u64){0}, sizeof(u64));  // blob 0 is empty
}

void record(List* text, const char* name, const u64* numbers, size_t size) {
    append(text, name, strlen(name));
    for (size_t i = 0; i < size / sizeof *numbers; i++) {
        char digits[24], *end = digits + sizeof digits, *start = end;
        for (u64 rest = numbers[i]; rest || start == end; rest /= 10) *--start = '0' + rest % 10;
        *--start = ' ';
        append(text, start, end - start);
    }
    append(text, "\n", 1);
}

// A program in a loop logs the same records again and again. "repeat DISTANCE LENGTH" stands for as many as
// equal the ones DISTANCE before them, and its length is counted up in place, so the log stops growing.
static bool log_as_repeat(u64 line) {
    u64 position = history.count++;
    history.context = history.context << 2 ^ line;  // of the last 32 records, which tells a loop's period
    u64 keys[] = {HASH(history.context), line}, distance = 0;
    for (int i = 0; i < 2; i++) {
        u64* seen = entry(&last_seen, keys[i]);
        u64 back = position + 1 - *seen;
        if (!distance && *seen && back < WINDOW && history.hashes[(position - back) % WINDOW] == line) {
            distance = back;
        }
        *seen = position + 1;
    }
    if (!history.distance || history.hashes[(position - history.distance) % WINDOW] != line) {
        history.distance = distance;
        history.length = 0;
        history.offset = log_file.size;
    }
    history.hashes[position % WINDOW] = line;
    if (!history.distance) return false;
    char text[64];
    int size = sprintf(text, "repeat %" PRIu64 " %012" PRIu64 "\n", history.distance, ++history.length);
    write_at(&log_file, history.offset, text, size);
    return true;
}

void log_record(const char* name, const u64* numbers, size_t size) {
    if (!recording) return;
    List line = {0};
    record(&line, name, numbers, size);
    if (!log_as_repeat(hash(line.data, line.size))) write_at(&log_file, log_file.size, line.data, line.size);
    release(&line);
}

u64 store(const void* data, size_t size) {
    if (!recording || !size) return 0;
    u64* offset = entry(&blobs, hash(data, size));
    if (!*offset) {
        *offset = blob_file.size;
        write_at(&blob_file, *offset, &(u64){size}, sizeof(u64));
        write_at(&blob_file, *offset + sizeof(u64), data, size);
    }
    return *offset;
}

u64 store_text(const char* text) { return text ? store(text, strlen(text)) : 0; }

u64 store_list(List* list) {
    u64 blob = store(list->data, list->size);
    release(list);
    return blob;
}

// A blob that lists blobs, so that a large buffer with a small change costs little.
u64 store_chunks(const char* data, size_t size) {
    List chunks = {0};
    for (size_t at = 0; at < size; at += CHUNK_BYTES) {
        u64 chunk = store(data + at, MIN(CHUNK_BYTES, size - at));
        APPEND(&chunks, chunk);
    }
    return store_list(&chunks);
}
