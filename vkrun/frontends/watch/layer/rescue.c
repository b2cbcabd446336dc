// A thread that saves snapshots as they come, for a program that hangs, crashes or ends without waiting.
#include "layer.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#define PAUSE_NANOSECONDS 5000000
#define MOST_PAUSES_IN_A_CRASH 400

static atomic_uint rounds;
static pid_t owner;

static void pause_briefly(void) { nanosleep(&(struct timespec){0, PAUSE_NANOSECONDS}, NULL); }

static void* rescue(void* unused) {
    for (;; rounds++) {
        pause_briefly();
        LOCKED;
        if (!recording) return NULL;
        save_all_snapshots();
    }
}

// Nothing but waiting is safe here. The signal then ends the program as it would have.
static void delay_crash(int number) {
    unsigned start = rounds;
    for (int i = 0; owner == getpid() && recording && rounds - start < 2 && i < MOST_PAUSES_IN_A_CRASH; i++) {
        pause_briefly();
    }
    signal(number, SIG_DFL);
    raise(number);
}

// It runs before the driver's own exit handlers, after which the snapshots' memory may be gone.
static void finish(void) {
    LOCKED;
    if (owner == getpid() && recording) save_all_snapshots();
    recording = false;
}

void start_rescuer(void) {
    if (owner == getpid()) return;
    owner = getpid();
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);  // the program's signals are not for this thread
    pthread_t thread;
    if (!pthread_create(&thread, NULL, rescue, NULL)) pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++) {
        struct sigaction action;
        if (!sigaction(crashes[i], NULL, &action) && action.sa_handler == SIG_DFL)
            signal(crashes[i], delay_crash);
    }
    atexit(finish);
}
