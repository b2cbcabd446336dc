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

#include "test.h"  // `plan_json`, `stored_inputs`, `stored_outputs` and `stored_checks`

enum { NAN_IS_RIGHT = 1, INFINITY_IS_RIGHT = 2 };  // an element's flags
enum { GUARD_BYTES = 4096, MOST_DEVICES = 64, MOST_TIMINGS = 201, MOST_SHOWN = 5, PATIENCE_SECONDS = 120 };

typedef struct {
    VkrunAllocation device, host;  // each has the tensor between two guard bands
    unsigned char* sent;           // what the host's held before the run
    size_t size;                   // with the bands
} Port;

typedef struct {
    const VkrunPlan* plan;
    VkrunSetup setup;
    VkrunRuntime runtime;
    VkQueue queue;
    VkCommandPool pool;
    VkFence fence;
    VkCommandBuffer once, *parts;
    Port* ports;
    VkrunBuffer* buffers;
    bool is_on_cpu;
    bool is_stuck;  // a shader may still spin, so nothing can be released
} Replay;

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
static bool check_folder(const Replay* replay, VkrunError* error) {
    char* text = (char*)calloc((size_t)plan_json.size + 1, 1);
    VKRUN_REQUIRE(text, "out of memory");
    bool is_same = vkrun_read(&replay->setup, &plan_json, text, error);
    const char* key = strstr(text, "\"version\":");
    long version = key ? strtol(strchr(key, ':') + 1, NULL, 10) : 0;
    free(text);
    VKRUN_REQUIRE(
        version <= VKRUN_FORMAT_VERSION,
        "plan.json is of version %ld, which is newer than this program; compile the folder's own main.c",
        version);
    return is_same;
}

// ---- The device. ----

static bool create_instance(Replay* replay, VkrunError* error) {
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
    VkResult result = vkCreateInstance(&request, NULL, &replay->setup.instance);
    VKRUN_REQUIRE(result == VK_SUCCESS, "no Vulkan driver works (VkResult %d)", (int)result);
    return true;
}

// By its index, or by a part of its name in any case.
static bool is_meant(const char* choice, uint32_t index, const char* name) {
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
static bool choose_device(Replay* replay, const char* choice, VkrunError* error) {
    static const int ranks[] = {2, 4, 5, 3, 1};  // by VkPhysicalDeviceType
    VkPhysicalDevice devices[MOST_DEVICES];
    uint32_t count = MOST_DEVICES;
    if (vkEnumeratePhysicalDevices(replay->setup.instance, &count, devices) < 0) count = 0;
    vkrun_fail(error, count ? "no Vulkan device matches '%s'" : "there is no Vulkan device", choice);
    int best = 0;
    VKRUN_EACH(i, count) {
        VkPhysicalDeviceProperties device;
        vkGetPhysicalDeviceProperties(devices[i], &device);
        int rank = strcmp(device.deviceName, replay->plan->made_for) ? ranks[device.deviceType % 5] : 6;
        if (rank <= best || !is_meant(choice, i, device.deviceName)) continue;
        if (!vkrun_check(replay->plan, replay->setup.instance, devices[i], error)) continue;
        best = rank;
        replay->is_on_cpu = device.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
        replay->setup.physical_device = devices[i];
    }
    return best > 0;
}

static bool create_device(Replay* replay, VkrunError* error) {
    VkrunSetup* setup = &replay->setup;
    VkQueueFamilyProperties families[64];
    uint32_t count = 64, family = 0;
    vkGetPhysicalDeviceQueueFamilyProperties(setup->physical_device, &count, families);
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
    VkrunEnabled enabled;
    if (!vkrun_enable(replay->plan, setup->instance, setup->physical_device, &request, &enabled, error))
        return false;
    VKRUN_CALL(vkCreateDevice, setup->physical_device, &request, NULL, &setup->device);
    vkGetDeviceQueue(setup->device, family, 0, &replay->queue);

    VKRUN_STRUCT(VkCommandPoolCreateInfo, pool, COMMAND_POOL_CREATE_INFO);
    pool.flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT;
    pool.queueFamilyIndex = family;
    VKRUN_CALL(vkCreateCommandPool, setup->device, &pool, NULL, &replay->pool);
    VKRUN_STRUCT(VkCommandBufferAllocateInfo, commands, COMMAND_BUFFER_ALLOCATE_INFO);
    commands.commandPool = replay->pool;
    commands.commandBufferCount = 1;
    VKRUN_CALL(vkAllocateCommandBuffers, setup->device, &commands, &replay->once);
    commands.commandBufferCount = replay->plan->part_count;
    VKRUN_CALL(vkAllocateCommandBuffers, setup->device, &commands, replay->parts);
    VKRUN_STRUCT(VkFenceCreateInfo, fence, FENCE_CREATE_INFO);
    VKRUN_CALL(vkCreateFence, setup->device, &fence, NULL, &replay->fence);
    return true;
}

static bool begin(VkCommandBuffer commands, VkrunError* error) {
    VKRUN_STRUCT(VkCommandBufferBeginInfo, request, COMMAND_BUFFER_BEGIN_INFO);
    return vkrun_succeeded(vkBeginCommandBuffer(commands, &request), "vkBeginCommandBuffer", error);
}

static bool end(VkCommandBuffer commands, VkrunError* error) {
    return vkrun_succeeded(vkEndCommandBuffer(commands), "vkEndCommandBuffer", error);
}

// Submits each command buffer by itself, and waits for the last.
static bool execute(Replay* replay, const VkCommandBuffer* commands, uint32_t count, VkrunError* error) {
    VKRUN_CALL(vkResetFences, replay->setup.device, 1, &replay->fence);
    replay->is_stuck = true;
    VKRUN_EACH(i, count) {
        VKRUN_STRUCT(VkSubmitInfo, submission, SUBMIT_INFO);
        submission.commandBufferCount = 1;
        submission.pCommandBuffers = &commands[i];
        VKRUN_CALL(vkQueueSubmit, replay->queue, 1, &submission,
                   i + 1 == count ? replay->fence : VK_NULL_HANDLE);
    }
    // A thread that sleeps wakes late, which would count as the Plan's time. A CPU's driver needs the core.
    for (double until = seconds() + 0.005; !replay->is_on_cpu && seconds() < until;)
        if (vkGetFenceStatus(replay->setup.device, replay->fence) != VK_NOT_READY) break;
    uint64_t patience = (uint64_t)PATIENCE_SECONDS * count;
    VkResult result =
        vkWaitForFences(replay->setup.device, 1, &replay->fence, VK_TRUE, patience * 1000000000);
    VKRUN_REQUIRE(result != VK_TIMEOUT, "the device did not finish in %llu s", (unsigned long long)patience);
    replay->is_stuck = result != VK_SUCCESS;
    return vkrun_succeeded(result, "vkWaitForFences", error);
}

// ---- Running. ----

static bool get_ready(Replay* replay, VkrunError* error) {
    const VkrunPlan* plan = replay->plan;
    VKRUN_EACH(i, plan->port_count) {
        Port* port = &replay->ports[i];
        port->size = (size_t)plan->ports[i].size + 2 * GUARD_BYTES;
        if (!vkrun_allocate(plan, &replay->setup, port->size, false, &port->device, error)) return false;
        VkrunBuffer inner = {port->device.buffer, GUARD_BYTES, port->size - GUARD_BYTES};
        replay->buffers[i] = inner;
    }
    replay->setup.inputs = replay->buffers;
    replay->setup.outputs = replay->buffers + plan->input_count;
    replay->setup.guard_bytes = GUARD_BYTES;
    bool ok = vkrun_create(&replay->runtime, plan, &replay->setup, error) && begin(replay->once, error) &&
              vkrun_record_setup(&replay->runtime, replay->once, error) && end(replay->once, error) &&
              execute(replay, &replay->once, 1, error) && vkrun_finish_setup(&replay->runtime, error);
    VKRUN_EACH(i, plan->part_count) {
        VkCommandBuffer part = replay->parts[i];
        ok = ok && begin(part, error) && vkrun_record_part(&replay->runtime, part, i, error) &&
             end(part, error);
    }
    return ok;
}

static void fill(unsigned char* bytes, size_t size, uint32_t word) {
    for (size_t i = 0; i < size; ++i) bytes[i] = (unsigned char)(word >> i % 4 * 8);
}

// A stray read of an input's band gives NaN, and an output starts as poison: NaN, or with `flip` its inverse.
static bool stage(Replay* replay, uint32_t index, bool flip, VkrunError* error) {
    const VkrunPlan* plan = replay->plan;
    Port* port = &replay->ports[index];
    if (!port->sent) {
        if (!vkrun_allocate(plan, &replay->setup, port->size, true, &port->host, error)) return false;
        port->sent = (unsigned char*)malloc(port->size);
        VKRUN_REQUIRE(port->sent, "out of memory");
    }
    unsigned char* tensor = port->sent + GUARD_BYTES;
    fill(port->sent, port->size, index < plan->input_count ? 0x7FFA7FFA : 0xF5C3F5C3 + 0x20002 * index);
    if (index >= plan->input_count) {
        uint32_t poison = stored_outputs[index - plan->input_count].poison;
        fill(tensor, (size_t)plan->ports[index].size, flip ? ~poison : poison);
    } else if (!vkrun_read(&replay->setup, &stored_inputs[index], tensor, error)) {
        return false;
    }
    memcpy(port->host.mapped, port->sent, port->size);
    return true;
}

static bool transfer(Replay* replay, bool to_host, VkrunError* error) {
    if (!begin(replay->once, error)) return false;
    vkrun_barrier(replay->once);
    VKRUN_EACH(i, replay->plan->port_count) {
        VkBuffer host = replay->ports[i].host.buffer, device = replay->ports[i].device.buffer;
        VkBufferCopy whole = {0, 0, replay->ports[i].size};
        vkCmdCopyBuffer(replay->once, to_host ? device : host, to_host ? host : device, 1, &whole);
    }
    vkrun_barrier(replay->once);
    return end(replay->once, error) && execute(replay, &replay->once, 1, error);
}

static int by_size(const void* a, const void* b) {
    return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

// From submission to fence. An idle GPU lowers its clock, so only the last runs of half a second count.
static bool print_time(Replay* replay, VkrunError* error) {
    double times[MOST_TIMINGS], started = seconds();
    uint32_t runs = 0;
    for (double before = started; before - started < 0.5; before = seconds()) {
        if (!execute(replay, replay->parts, replay->plan->part_count, error)) return false;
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

static const void* output_of(const Replay* replay, uint32_t output) {
    return (const char*)replay->ports[replay->plan->input_count + output].host.mapped + GUARD_BYTES;
}

static bool judge(const Replay* replay, const Check* check, size_t* faults, VkrunError* error) {
    void* arrays[ARRAY_COUNT] = {NULL};
    bool ok = true;
    VKRUN_EACH(i, ARRAY_COUNT) {
        if (!ok || !check->files[i].name) continue;
        arrays[i] = malloc((size_t)check->files[i].size + 1);
        ok = arrays[i] ? vkrun_read(&replay->setup, &check->files[i], arrays[i], error)
                       : vkrun_fail(error, "out of memory");
    }
    if (ok) *faults += count_wrong(check, arrays, output_of(replay, check->output));
    VKRUN_EACH(i, ARRAY_COUNT) free(arrays[i]);
    return ok;
}

static void print_checksum(const Replay* replay, uint32_t output) {
    const VkrunPort* port = &replay->plan->ports[replay->plan->input_count + output];
    uint32_t crc = vkrun_crc32(0, output_of(replay, output), (size_t)port->size);
    const char* bits = crc == stored_outputs[output].crc32 ? ", the same bits as" : ", other bits than";
    printf("%s: crc32 %08x", port->name, crc);
    printf(stored_outputs[output].has_run ? "%s at the export\n" : "\n", bits);
}

static size_t count_stray_writes(const Replay* replay, uint32_t index) {
    const VkrunPlan* plan = replay->plan;
    const Port* port = &replay->ports[index];
    const unsigned char* got = (const unsigned char*)port->host.mapped;
    size_t past = port->size - GUARD_BYTES;
    VKRUN_EACH(i, plan->address_count) {  // the runtime wrote these
        size_t at = GUARD_BYTES + (size_t)plan->addresses[i].at;
        if (plan->addresses[i].holder == plan->ports[index].tensor) memcpy(port->sent + at, got + at, 8);
    }
    bool before = memcmp(got, port->sent, GUARD_BYTES),
         after = memcmp(got + past, port->sent + past, GUARD_BYTES);
    bool within =
        index < plan->input_count && memcmp(got + GUARD_BYTES, port->sent + GUARD_BYTES, past - GUARD_BYTES);
    if (before) printf("a shader wrote before %s\n", plan->ports[index].name);
    if (after) printf("a shader wrote past %s\n", plan->ports[index].name);
    if (within) printf("a shader changed the input %s\n", plan->ports[index].name);
    return (size_t)before + after + within;
}

static bool run_and_judge(Replay* replay, bool flip, size_t* faults, VkrunError* error) {
    const VkrunPlan* plan = replay->plan;
    bool ok = true;
    VKRUN_EACH(i, plan->port_count) ok = ok && stage(replay, i, flip, error);
    ok = ok && transfer(replay, false, error) && execute(replay, replay->parts, plan->part_count, error) &&
         transfer(replay, true, error);
    if (!ok) return false;
    VKRUN_EACH(i, flip ? 0 : plan->output_count) print_checksum(replay, i);
    VKRUN_EACH(i, plan->port_count)* faults += count_stray_writes(replay, i);
    VKRUN_EACH(i, sizeof stored_checks / sizeof *stored_checks)
    ok = ok && judge(replay, &stored_checks[i], faults, error);
    return ok;
}

static bool replay_all(Replay* replay, const char* choice, size_t* faults, VkrunError* error) {
    const VkrunPlan* plan = replay->plan;
    double started = seconds();
    replay->parts = (VkCommandBuffer*)calloc(plan->part_count, sizeof *replay->parts);
    replay->ports = (Port*)calloc(plan->port_count, sizeof *replay->ports);
    replay->buffers = (VkrunBuffer*)calloc(plan->port_count, sizeof *replay->buffers);
    VKRUN_REQUIRE(replay->parts && replay->ports && replay->buffers, "out of memory");
    if (!(check_folder(replay, error) && create_instance(replay, error) &&
          choose_device(replay, choice, error) && create_device(replay, error)))
        return false;
    double opened = seconds();
    VkPhysicalDeviceProperties device;
    vkGetPhysicalDeviceProperties(replay->setup.physical_device, &device);
    printf("%s, made for %s, on %s\n", plan->name, plan->made_for, device.deviceName);
    if (!get_ready(replay, error)) return false;
    printf("ready: %.0f ms, of which %.0f ms to open the device\n", 1e3 * (seconds() - started),
           1e3 * (opened - started));
    // An element that was never written cannot be right under both poisons.
    return run_and_judge(replay, false, faults, error) &&
           (*faults || run_and_judge(replay, true, faults, error));
}

static void release(Replay* replay) {
    VkDevice device = replay->setup.device;
    vkrun_destroy(&replay->runtime);
    VKRUN_EACH(i, replay->ports ? replay->plan->port_count : 0) {
        vkrun_free(device, &replay->ports[i].device);
        vkrun_free(device, &replay->ports[i].host);
        free(replay->ports[i].sent);
    }
    if (device) {
        vkDestroyFence(device, replay->fence, NULL);
        vkDestroyCommandPool(device, replay->pool, NULL);
        vkDestroyDevice(device, NULL);
    }
    if (replay->setup.instance) vkDestroyInstance(replay->setup.instance, NULL);
    free(replay->buffers);
    free(replay->ports);
    free(replay->parts);
}

int main(int count, char** arguments) {
    Replay replay;
    memset(&replay, 0, sizeof replay);
    replay.plan = vkrun_plan();
    const char* choice = "";
    bool is_timed = true;
    for (int i = 1; i < count; ++i) {
        if (!strcmp(arguments[i], "--device") && i + 1 < count) {
            choice = arguments[++i];
        } else if (!strcmp(arguments[i], "--no-time")) {
            is_timed = false;
        } else if (arguments[i][0] != '-' && !replay.setup.folder) {
            replay.setup.folder = arguments[i];
        } else {
            fprintf(stderr, "usage: %s [DIR] [--device INDEX_OR_NAME] [--no-time]\n", arguments[0]);
            return 1;
        }
    }
    VkrunError error;
    size_t faults = 0;
    bool has_run = replay_all(&replay, choice, &faults, &error);
    if (has_run && !faults && is_timed) has_run = print_time(&replay, &error);
    if (has_run) puts(faults ? "FAIL" : "PASS");
    fflush(stdout);
    if (!has_run) fprintf(stderr, "error: %s\n", error.message);
    if (replay.is_stuck) _Exit(1);
    release(&replay);
    return has_run && !faults ? 0 : 1;
}
