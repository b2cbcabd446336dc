// Commands that the layer has no hook for, even those newer than itself, are recorded by name.
#include "layer.h"

// They touch nothing that a dispatch reads, or they are graphics work, whose targets count as written.
static const char* const HARMLESS[] = {
    "Set",        "Draw",           "BindVertex",       "BindIndex",         "BindShadingRate", "BeginRender",
    "EndRender",  "NextSubpass",    "ClearAttachments", "ClearDepthStencil", "BeginQuery",      "EndQuery",
    "ResetQuery", "WriteTimestamp", "InsertDebug",      "DebugMarker",
};

static char* names[MOST_UNKNOWN];

// No other command takes a float or more than 16 words, so one signature passes on the arguments of any.
#define WORDS(type)                                                                                         \
    type b, type c, type d, type e, type f, type g, type h, type i, type j, type k, type l, type m, type n, \
        type o, type p
typedef void (*Command)(VkCommandBuffer, WORDS(uintptr_t));

static Command noted(VkCommandBuffer handle, int number) {
    COMMANDS(handle);
    record(&commands->text, names[number], NULL, 0);
    return (Command)device->unknown[number];
}

// clang-format off
#define EIGHT(X, row) X(row, 0) X(row, 1) X(row, 2) X(row, 3) X(row, 4) X(row, 5) X(row, 6) X(row, 7)
#define ALL(X) EIGHT(X, 0) EIGHT(X, 1) EIGHT(X, 2) EIGHT(X, 3) EIGHT(X, 4) EIGHT(X, 5) EIGHT(X, 6) EIGHT(X, 7)
#define DEFINE(row, column) \
    static void relay_##row##column(VkCommandBuffer a, WORDS(uintptr_t)) { noted(a, 8 * row + column)(a, WORDS()); }
#define LIST(row, column) relay_##row##column,
ALL(DEFINE)
static const Command RELAYS[MOST_UNKNOWN] = {ALL(LIST)};
// clang-format on

PFN_vkVoidFunction note_unknown(Device* device, const char* name, PFN_vkVoidFunction next) {
    if (strncmp(name, "vkCmd", 5)) return next;
    for (size_t i = 0; i < sizeof HARMLESS / sizeof *HARMLESS; i++) {
        if (!strncmp(name + 5, HARMLESS[i], strlen(HARMLESS[i]))) return next;
    }
    LOCKED;
    for (int i = 0; i < MOST_UNKNOWN; i++) {
        if (!names[i]) names[i] = strcpy(zeroed(strlen(name)), name);
        if (strcmp(names[i], name)) continue;
        device->unknown[i] = next;
        return (PFN_vkVoidFunction)RELAYS[i];
    }
    LOG("unseen", store_text(name));
    return next;
}
