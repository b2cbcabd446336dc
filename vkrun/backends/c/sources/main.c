// Runs the Plan of this folder on its stored inputs, and holds the outputs to their stored bounds.
//
//     cc DIR/main.c -lvulkan -o replay && ./replay DIR [--device INDEX_OR_NAME] [--no-time]
//
// The exit status is 0 if all outputs are right, and 1 otherwise. SPDX-License-Identifier: MIT
#define _POSIX_C_SOURCE 200809L  // for clock_gettime

#include <ctype.h>
#include <time.h>

#include "vkrun.h"
#include "plan.h"

typedef struct {
    char kind;  // 'f' for a float, 'i' for a signed integer and 'u' for an unsigned one
    uint32_t bytes, exponent_bits;
    uint64_t mask;
} Number;

enum { LOW, HIGH, FLAGS, PLACES, WANT, ARRAY_COUNT };  // of a check. The last two may have no file

typedef struct {
    const char* name;
    uint32_t output;
    Number number;
    double norm_limit;
    VkrunFile files[ARRAY_COUNT];
} Check;

typedef struct {
    uint32_t poison;
    bool has_run;  // on the device that the Plan was made for, where its bytes had this checksum
    uint32_t crc32;
} Output;

typedef struct {
    uint32_t buffer;  // into which the runtime writes an address
    uint64_t at;
} Written;

#include "test.h"  // `plan_json`, `stored_inputs`, `stored_outputs`, `stored_checks` and `written_addresses`

enum { NAN_IS_RIGHT = 1, INFINITY_IS_RIGHT = 2 };  // an element's flags
enum { MOST_DEVICES = 64, MOST_TIMINGS = 201, MOST_SHOWN = 5, PATIENCE_SECONDS = 120 };
enum { GUARD_BYTES = VKRUN_GUARD_BYTES };

typedef struct {
    VkrunBuffer device, host;  // each has the tensor between two guard bands
    unsigned char* sent;       // what the host's held before the run
    size_t size;               // with the bands
} Port;

static const VkrunPlan* plan;
static Vkrun run[1];
static struct {
    VkQueue queue;
    VkCommandPool pool;
    VkFence fence;
    VkCommandBuffer once, *parts;
    Port* ports;
    VkrunBuffer* buffers;
    bool is_on_cpu;
    bool is_stuck;  // a shader may still spin, so nothing can be released
} replay;

static double seconds(void) {
    struct timespec now;
#ifdef _WIN32
    timespec_get(&now, TIME_UTC);
#else
    clock_gettime(CLOCK_MONOTONIC, &now);
#endif
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// The runtime has the Plan from plan.h, so a folder that has changed since must not pass for the same.
static bool check_folder(void) {
    void* text;
    bool is_same = vkrun_read(run, &plan_json, &text);
    const char* key = text ? strstr((char*)text, "\"version\":") : NULL;
    long version = key ? strtol(strchr(key, ':') + 1, NULL, 10) : 0;
    free(text);
    VKRUN_REQUIRE(
        version <= VKRUN_FORMAT_VERSION,
        "plan.json is of version %ld, which is newer than this program; compile the folder's own main.c",
        version);
    return is_same;
}

// ---- The device. ----

static bool create_instance(void) {
    const char* portability = "VK_KHR_portability_enumeration";  // without it, the loader hides MoltenVK
    VKRUN_STRUCT(VkApplicationInfo, application, APPLICATION_INFO);
    application.pApplicationName = "vkrun";
    application.apiVersion = VK_API_VERSION_1_3;
    VKRUN_STRUCT(VkInstanceCreateInfo, request, INSTANCE_CREATE_INFO);
    request.pApplicationInfo = &application;
    request.ppEnabledExtensionNames = &portability;
    VkExtensionProperties offered[128];
    uint32_t count = 128;
    if (vkEnumerateInstanceExtensionProperties(NULL, &count, offered) < 0) count = 0;
    VKRUN_EACH(i, count) request.enabledExtensionCount |= !strcmp(offered[i].extensionName, portability);
    request.flags = request.enabledExtensionCount;  // VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR
    VkResult result = vkCreateInstance(&request, NULL, &run->instance);
    VKRUN_REQUIRE(result == VK_SUCCESS, "no Vulkan driver works (VkResult %d)", (int)result);
    return true;
}

// By its index, or by a part of its name in any case.
static bool is_meant(const char* choice, uint32_t index, const char* name) {
    if (!strcmp(choice, "lavapipe")) choice = "llvmpipe";  // the driver's two names
    size_t length = strlen(choice);
    if (length && length < 3 && strspn(choice, "0123456789") == length) return atoi(choice) == (int)index;
    for (; *name; ++name) {
        size_t same = 0;
        while (same < length && tolower((unsigned char)name[same]) == tolower((unsigned char)choice[same]))
            ++same;
        if (same == length) return true;
    }
    return false;
}

// Of those that suit the Plan, one like that which it was made for, or else the kind that is likely the
// fastest.
static bool choose_device(const char* choice) {
    static const int ranks[] = {2, 4, 5, 3, 1};  // by VkPhysicalDeviceType
    VkPhysicalDevice devices[MOST_DEVICES], chosen = VK_NULL_HANDLE;
    uint32_t count = MOST_DEVICES;
    if (vkEnumeratePhysicalDevices(run->instance, &count, devices) < 0) count = 0;
    vkrun_fail(run, count ? "no Vulkan device matches '%s'" : "there is no Vulkan device", choice);
    int best = 0;
    VKRUN_EACH(i, count) {
        VkPhysicalDeviceProperties device;
        vkGetPhysicalDeviceProperties(devices[i], &device);
        int rank = strcmp(device.deviceName, plan->made_for) ? ranks[device.deviceType % 5] : 6;
        if (rank <= best || !is_meant(choice, i, device.deviceName)) continue;
        run->physical_device = devices[i];
        if (!vkrun_check(run)) continue;
        best = rank;
        replay.is_on_cpu = device.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
        chosen = devices[i];
    }
    run->physical_device = chosen;
    return best > 0;
}

static bool create_device(void) {
    VkQueueFamilyProperties families[64];
    uint32_t count = 64, family = 0;
    vkGetPhysicalDeviceQueueFamilyProperties(run->physical_device, &count, families);
    while (family < count && !(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT)) ++family;
    VKRUN_REQUIRE(family < count, "the device has no queue for compute shaders");

    const float priority = 1;
    VKRUN_STRUCT(VkDeviceQueueCreateInfo, queue, DEVICE_QUEUE_CREATE_INFO);
    queue.queueFamilyIndex = family;
    queue.queueCount = 1;
    queue.pQueuePriorities = &priority;
    VKRUN_STRUCT(VkDeviceCreateInfo, request, DEVICE_CREATE_INFO);
    request.queueCreateInfoCount = 1;
    request.pQueueCreateInfos = &queue;
    if (!vkrun_enable(run, &request)) return false;
    if (!VKRUN_CALL(vkCreateDevice, run->physical_device, &request, NULL, &run->device)) return false;
    vkGetDeviceQueue(run->device, family, 0, &replay.queue);

    VKRUN_STRUCT(VkCommandPoolCreateInfo, pool, COMMAND_POOL_CREATE_INFO);
    pool.flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT;
    pool.queueFamilyIndex = family;
    if (!VKRUN_CALL(vkCreateCommandPool, run->device, &pool, NULL, &replay.pool)) return false;
    VKRUN_STRUCT(VkCommandBufferAllocateInfo, commands, COMMAND_BUFFER_ALLOCATE_INFO);
    commands.commandPool = replay.pool;
    commands.commandBufferCount = 1;
    if (!VKRUN_CALL(vkAllocateCommandBuffers, run->device, &commands, &replay.once)) return false;
    commands.commandBufferCount = plan->part_count;
    if (!VKRUN_CALL(vkAllocateCommandBuffers, run->device, &commands, replay.parts)) return false;
    VKRUN_STRUCT(VkFenceCreateInfo, fence, FENCE_CREATE_INFO);
    return VKRUN_CALL(vkCreateFence, run->device, &fence, NULL, &replay.fence);
}

static bool begin(VkCommandBuffer commands) {
    VKRUN_STRUCT(VkCommandBufferBeginInfo, request, COMMAND_BUFFER_BEGIN_INFO);
    return VKRUN_CALL(vkBeginCommandBuffer, commands, &request);
}

// Submits each command buffer by itself, and waits for the last.
static bool execute(const VkCommandBuffer* commands, uint32_t count) {
    if (!VKRUN_CALL(vkResetFences, run->device, 1, &replay.fence)) return false;
    replay.is_stuck = true;
    VKRUN_EACH(i, count) {
        VKRUN_STRUCT(VkSubmitInfo, submission, SUBMIT_INFO);
        submission.commandBufferCount = 1;
        submission.pCommandBuffers = &commands[i];
        if (!VKRUN_CALL(vkQueueSubmit, replay.queue, 1, &submission,
                        i + 1 == count ? replay.fence : VK_NULL_HANDLE))
            return false;
    }
    // A thread that sleeps wakes late, which would count as the Plan's time. A CPU's driver needs the core.
    for (double until = seconds() + 0.005; !replay.is_on_cpu && seconds() < until;)
        if (vkGetFenceStatus(run->device, replay.fence) != VK_NOT_READY) break;
    uint64_t patience = (uint64_t)PATIENCE_SECONDS * count;
    VkResult result = vkWaitForFences(run->device, 1, &replay.fence, VK_TRUE, patience * 1000000000);
    VKRUN_REQUIRE(result != VK_TIMEOUT, "the device did not finish in %llu s", (unsigned long long)patience);
    replay.is_stuck = result != VK_SUCCESS;
    return vkrun_succeeded(run, result, "vkWaitForFences");
}

// ---- Running. ----

static bool get_ready(void) {
    VKRUN_EACH(i, plan->port_count) {
        Port* port = &replay.ports[i];
        port->size = (size_t)plan->ports[i].size + 2 * GUARD_BYTES;
        if (!vkrun_allocate(run, port->size, false, &port->device)) return false;
        VkrunBuffer inner = {port->device.buffer, GUARD_BYTES, port->size - GUARD_BYTES, VK_NULL_HANDLE,
                             NULL};
        replay.buffers[i] = inner;
    }
    run->buffers = replay.buffers;
    bool ok = vkrun_create(run) && begin(replay.once) && vkrun_record_setup(run, replay.once) &&
              VKRUN_CALL(vkEndCommandBuffer, replay.once) && execute(&replay.once, 1) &&
              vkrun_finish_setup(run);
    VKRUN_EACH(i, plan->part_count) {
        VkCommandBuffer part = replay.parts[i];
        ok = ok && begin(part) && vkrun_record_part(run, part, i) && VKRUN_CALL(vkEndCommandBuffer, part);
    }
    return ok;
}

static void fill(unsigned char* bytes, size_t size, uint32_t word) {
    for (size_t i = 0; i < size; ++i) bytes[i] = (unsigned char)(word >> i % 4 * 8);
}

// A stray read of an input's band gives NaN, and an output starts as poison: NaN, or with `flip` its inverse.
static bool stage(uint32_t index, bool flip) {
    Port* port = &replay.ports[index];
    if (!port->sent) {
        if (!vkrun_allocate(run, port->size, true, &port->host)) return false;
        port->sent = (unsigned char*)malloc(port->size);
        VKRUN_REQUIRE(port->sent, "out of memory");
    }
    unsigned char* tensor = port->sent + GUARD_BYTES;
    fill(port->sent, port->size, index < plan->input_count ? 0x7FFA7FFA : 0xF5C3F5C3 + 0x20002 * index);
    if (index >= plan->input_count) {
        uint32_t poison = stored_outputs[index - plan->input_count].poison;
        fill(tensor, (size_t)plan->ports[index].size, flip ? ~poison : poison);
    } else {
        void* stored;
        bool is_read = vkrun_read(run, &stored_inputs[index], &stored);
        if (is_read) memcpy(tensor, stored, (size_t)stored_inputs[index].size);
        free(stored);
        if (!is_read) return false;
    }
    memcpy(port->host.mapped, port->sent, port->size);
    return true;
}

static bool transfer(bool to_host) {
    if (!begin(replay.once)) return false;
    VKRUN_EACH(i, plan->port_count) {
        VkBuffer host = replay.ports[i].host.buffer, device = replay.ports[i].device.buffer;
        VkBufferCopy whole = {0, 0, replay.ports[i].size};
        vkCmdCopyBuffer(replay.once, to_host ? device : host, to_host ? host : device, 1, &whole);
    }
    const VkFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    VkMemoryBarrier written = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_TRANSFER_WRITE_BIT,
                               VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vkCmdPipelineBarrier(replay.once, all, all | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &written, 0, NULL, 0,
                         NULL);
    return VKRUN_CALL(vkEndCommandBuffer, replay.once) && execute(&replay.once, 1);
}

static int by_size(const void* a, const void* b) {
    return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

// From submission to fence. An idle GPU lowers its clock, so only the last runs of half a second count.
static bool print_time(void) {
    double times[MOST_TIMINGS], started = seconds();
    uint32_t runs = 0;
    for (double before = started; before - started < 0.5; before = seconds()) {
        if (!execute(replay.parts, plan->part_count)) return false;
        times[runs++ % MOST_TIMINGS] = seconds() - before;
    }
    uint32_t count = runs < MOST_TIMINGS ? runs : (uint32_t)MOST_TIMINGS;
    qsort(times, count, sizeof *times, by_size);
    printf("time: %.1f us a run, the median of %u\n", 1e6 * times[count / 2], count);
    return true;
}

// ---- Judging. ----

static uint64_t bits_at(Number number, const void* array, uint64_t offset) {
    uint64_t bits = 0;
    memcpy(&bits, (const char*)array + offset, number.bytes);
    return bits & number.mask;
}

static uint64_t sign_bit(Number number) { return (uint64_t)1 << (8 * number.bytes - 1); }
static uint32_t fraction_bits(Number number) { return 8 * number.bytes - 1 - number.exponent_bits; }
static uint64_t infinity(Number number) { return sign_bit(number) - ((uint64_t)1 << fraction_bits(number)); }

// Numbers compare as their ranks do, with -0 below +0.
static uint64_t rank_of(Number number, uint64_t bits) {
    uint64_t sign = sign_bit(number);
    if (number.kind == 'u') return bits;
    return number.kind == 'f' && (bits & sign) ? ~bits & (sign - 1) : bits ^ sign;
}

static double value_of(Number number, uint64_t bits) {
    uint64_t sign = sign_bit(number), magnitude = bits & (sign - 1);
    if (number.kind == 'u') return (double)bits;
    if (number.kind == 'i') return bits & sign ? -(double)(sign - magnitude) : (double)bits;
    double value, scale;  // a narrower float's bits, moved into a double, are off by a power of two
    uint64_t widened = magnitude << (52 - fraction_bits(number));
    uint64_t power = (uint64_t)(2047 - (1 << (number.exponent_bits - 1))) << 52;
    if (magnitude >= infinity(number)) widened |= (uint64_t)2047 << 52;
    memcpy(&value, &widened, sizeof value);
    memcpy(&scale, &power, sizeof scale);
    return bits & sign ? -value * scale : value * scale;
}

static bool is_right(Number number, uint64_t got, uint64_t low, uint64_t high, unsigned flags) {
    uint64_t magnitude = got & (sign_bit(number) - 1), rank = rank_of(number, got);
    if (number.kind == 'f' && magnitude > infinity(number)) return flags & NAN_IS_RIGHT;
    if (number.kind == 'f' && magnitude == infinity(number) && (flags & INFINITY_IS_RIGHT)) return true;
    return rank_of(number, low) <= rank && rank <= rank_of(number, high);
}

static size_t count_wrong(const Check* check, void* const* arrays, const void* output) {
    Number number = check->number;
    size_t count = (size_t)check->files[FLAGS].size, wrong = 0;
    double squares = 0;
    for (size_t i = 0; i < count; ++i) {
        uint64_t at = i * number.bytes, place = arrays[PLACES] ? ((const uint64_t*)arrays[PLACES])[i] : at;
        uint64_t got = bits_at(number, output, place);
        uint64_t low = bits_at(number, arrays[LOW], at), high = bits_at(number, arrays[HIGH], at);
        double miss = arrays[WANT] ? value_of(number, got) - ((const double*)arrays[WANT])[i] : 0;
        if (miss - miss == 0) squares += miss * miss;  // if it is finite
        if (!is_right(number, got, low, high, ((const uint8_t*)arrays[FLAGS])[i]) && wrong++ < MOST_SHOWN) {
            printf("%s[%zu] is %.9g, outside [%.9g, %.9g]\n", check->name, i, value_of(number, got),
                   value_of(number, low), value_of(number, high));
        }
    }
    if (wrong) printf("%s: %zu of %zu elements are wrong\n", check->name, wrong, count);
    bool is_far = squares > check->norm_limit * check->norm_limit;
    if (is_far)
        printf("%s: the L2 norm of the errors is past its limit of %g\n", check->name, check->norm_limit);
    return wrong + is_far;
}

static const void* output_of(uint32_t output) {
    return (const char*)replay.ports[plan->input_count + output].host.mapped + GUARD_BYTES;
}

static bool judge(const Check* check, size_t* faults) {
    void* arrays[ARRAY_COUNT] = {NULL};
    bool ok = true;
    VKRUN_EACH(i, ARRAY_COUNT)
        ok = ok && (!check->files[i].name || vkrun_read(run, &check->files[i], &arrays[i]));
    if (ok) *faults += count_wrong(check, arrays, output_of(check->output));
    VKRUN_EACH(i, ARRAY_COUNT) free(arrays[i]);
    return ok;
}

static void print_checksum(uint32_t output) {
    const VkrunPort* port = &plan->ports[plan->input_count + output];
    uint32_t crc = vkrun_crc32(output_of(output), (size_t)port->size);
    const char* bits = crc == stored_outputs[output].crc32 ? ", the same bits as" : ", other bits than";
    printf("%s: crc32 %08x", port->name, crc);
    printf(stored_outputs[output].has_run ? "%s at the export\n" : "\n", bits);
}

static size_t count_stray_writes(uint32_t index) {
    const Port* port = &replay.ports[index];
    const unsigned char* got = (const unsigned char*)port->host.mapped;
    size_t past = port->size - GUARD_BYTES;
    for (const Written* each = written_addresses; each->buffer != UINT32_MAX; ++each)
        if (each->buffer == index)
            memcpy(port->sent + GUARD_BYTES + each->at, got + GUARD_BYTES + each->at, 8);
    bool before = memcmp(got, port->sent, GUARD_BYTES),
         after = memcmp(got + past, port->sent + past, GUARD_BYTES);
    bool within =
        index < plan->input_count && memcmp(got + GUARD_BYTES, port->sent + GUARD_BYTES, past - GUARD_BYTES);
    if (before) printf("a shader wrote before %s\n", plan->ports[index].name);
    if (after) printf("a shader wrote past %s\n", plan->ports[index].name);
    if (within) printf("a shader changed the input %s\n", plan->ports[index].name);
    return (size_t)before + after + within;
}

static bool run_and_judge(bool flip, size_t* faults) {
    bool ok = true;
    VKRUN_EACH(i, plan->port_count) ok = ok && stage(i, flip);
    ok = ok && transfer(false) && execute(replay.parts, plan->part_count) && transfer(true);
    if (!ok) return false;
    VKRUN_EACH(i, flip ? 0 : plan->port_count - plan->input_count) print_checksum(i);
    VKRUN_EACH(i, plan->port_count) *faults += count_stray_writes(i);
    VKRUN_EACH(i, sizeof stored_checks / sizeof *stored_checks) ok = ok && judge(&stored_checks[i], faults);
    return ok;
}

static bool replay_all(const char* choice, size_t* faults) {
    double started = seconds();
    replay.parts = (VkCommandBuffer*)calloc(plan->part_count, sizeof *replay.parts);
    replay.ports = (Port*)calloc(plan->port_count, sizeof *replay.ports);
    replay.buffers = (VkrunBuffer*)calloc(plan->port_count, sizeof *replay.buffers);
    VKRUN_REQUIRE(replay.parts && replay.ports && replay.buffers, "out of memory");
    if (!(check_folder() && create_instance() && choose_device(choice) && create_device())) return false;
    double opened = seconds();
    VkPhysicalDeviceProperties device;
    vkGetPhysicalDeviceProperties(run->physical_device, &device);
    printf("%s, made for %s, on %s\n", plan->name, plan->made_for, device.deviceName);
    if (!get_ready()) return false;
    printf("ready: %.0f ms, of which %.0f ms to open the device\n", 1e3 * (seconds() - started),
           1e3 * (opened - started));
    // An element that was never written cannot be right under both poisons.
    return run_and_judge(false, faults) && (*faults || run_and_judge(true, faults));
}

static void release(void) {
    VkDevice device = run->device;
    vkrun_destroy(run);
    VKRUN_EACH(i, replay.ports ? plan->port_count : 0) {
        vkrun_free(run, &replay.ports[i].device);
        vkrun_free(run, &replay.ports[i].host);
        free(replay.ports[i].sent);
    }
    if (device) {
        vkDestroyFence(device, replay.fence, NULL);
        vkDestroyCommandPool(device, replay.pool, NULL);
        vkDestroyDevice(device, NULL);
    }
    if (run->instance) vkDestroyInstance(run->instance, NULL);
    free(replay.buffers);
    free(replay.ports);
    free(replay.parts);
}

int main(int count, char** arguments) {
    plan = run->plan = vkrun_plan();
    const char* choice = "";
    bool is_timed = true;
    for (int i = 1; i < count; ++i) {
        if (!strcmp(arguments[i], "--device") && i + 1 < count) {
            choice = arguments[++i];
        } else if (!strcmp(arguments[i], "--no-time")) {
            is_timed = false;
        } else if (arguments[i][0] != '-' && !run->folder) {
            run->folder = arguments[i];
        } else {
            fprintf(stderr, "usage: %s [DIR] [--device INDEX_OR_NAME] [--no-time]\n", arguments[0]);
            return 1;
        }
    }
    size_t faults = 0;
    bool has_run = replay_all(choice, &faults);
    if (has_run && !faults && is_timed) has_run = print_time();
    if (has_run) puts(faults ? "FAIL" : "PASS");
    fflush(stdout);
    if (!has_run) fprintf(stderr, "error: %s\n", run->error);
    if (replay.is_stuck) _Exit(1);
    release();
    return has_run && !faults ? 0 : 1;
}
