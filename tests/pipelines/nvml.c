/* Stands in for the NVIDIA driver's management library: two devices, sampled ten times a second.
 * Device 1 is busy between the times in GPU_BUSY_FROM and GPU_BUSY_UNTIL. GPU_MEMORY is the bytes in use on it.
 * Like the driver, it keeps only its latest samples. start_cuda and synchronize stand in for CUDA. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

enum { SUCCESS = 0, NOT_SUPPORTED = 3, NOT_FOUND = 6, INSUFFICIENT_SIZE = 7, DRIVER_NOT_LOADED = 9 };
enum { PERIOD = 100000, KEPT = 15, SLICE = 9 };
typedef unsigned long long u64;
struct sample { u64 stamp; union { unsigned value; double widest; }; };
struct process { unsigned pid; u64 memory; unsigned instances[2]; };
struct memory { unsigned version; u64 total, reserved, free, used; };

static u64 setting(const char *name) { return getenv(name) ? strtoull(getenv(name), 0, 10) : 0; }

static u64 now(void) {
    struct timeval clock;
    gettimeofday(&clock, 0);
    return clock.tv_sec * 1000000ULL + clock.tv_usec;
}

static unsigned percent_at(long device, u64 stamp) {
    int busy = device == 2 && stamp >= setting("GPU_BUSY_FROM") && stamp <= setting("GPU_BUSY_UNTIL");
    return !busy ? 0 : setting("GPU_PERCENT") ?: 90;
}

int nvmlInit_v2(void) { return setting("GPU_NO_DRIVER") ? DRIVER_NOT_LOADED : SUCCESS; }
int nvmlInitWithFlags(unsigned flags) { return nvmlInit_v2(); }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 2; return SUCCESS; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, long *device) { *device = index + 1; return SUCCESS; }
int nvmlDeviceGetName(long device, char *name, unsigned size) { snprintf(name, size, "Tesla T4"); return SUCCESS; }
int nvmlDeviceGetUUID(long device, char *id, unsigned size) {
    snprintf(id, size, device == SLICE ? "MIG-7-bb" : "GPU-%ld-aa", device - 1);
    return SUCCESS;
}

/* Device 0 has one MIG slice, in the second of its places. A slice has no utilisation samples. */
int nvmlDeviceGetMaxMigDeviceCount(long device, unsigned *count) { *count = device == 1 ? 7 : 0; return SUCCESS; }
int nvmlDeviceGetMigDeviceHandleByIndex(long device, unsigned index, long *slice) {
    *slice = SLICE;
    return index == 1 ? SUCCESS : NOT_FOUND;
}

int nvmlDeviceGetMemoryInfo_v2(long device, struct memory *memory) {
    memory->total = 16ULL << 30;
    memory->used = device == 2 ? setting("GPU_MEMORY") : 0;
    return SUCCESS;
}

int nvmlDeviceGetSamples(long device, int kind, u64 after, int *type, unsigned *count, struct sample *samples) {
    if (setting("GPU_NO_SAMPLES") || device == SLICE) return NOT_SUPPORTED;
    *type = 1;
    if (!samples) { *count = KEPT; return SUCCESS; }
    u64 latest = now() / PERIOD * PERIOD;
    *count = 0;
    for (u64 stamp = latest - (KEPT - 1) * PERIOD; stamp <= latest; stamp += PERIOD) {
        if (stamp > after) samples[(*count)++] = (struct sample){stamp, {percent_at(device, stamp)}};
    }
    return *count ? SUCCESS : NOT_FOUND;
}

/* CUDA waits for a device by spinning. */
void synchronize(int milliseconds) { for (u64 until = now() + milliseconds * 1000; now() < until;); }

/* On an H100 the first answer takes about 3 ms of CPU time, and the others 0.1 ms. */
int nvmlDeviceGetUtilizationRates(long device, unsigned *rates) {
    static int has_answered;
    if (!has_answered++) synchronize(3);
    rates[0] = percent_at(device, now() / PERIOD * PERIOD);
    return device == SLICE ? NOT_SUPPORTED : SUCCESS;
}

int nvmlDeviceGetComputeRunningProcesses_v3(long device, unsigned *count, struct process *processes) {
    unsigned room = *count;
    *count = device == 2 ? setting("GPU_PROCESSES") ?: 1 : setting("GPU_0_IS_OURS");
    if (room < *count) return INSUFFICIENT_SIZE;
    for (unsigned at = 0; at < *count; at++) processes[at].pid = 1;
    if (*count && (device == 1) == setting("GPU_0_IS_OURS")) processes[*count - 1].pid = getpid();
    return SUCCESS;
}

static void *handle_events(void *unused) { for (;;) pause(); }

void start_cuda(void) {
    pthread_t thread;
    pthread_create(&thread, 0, handle_events, 0);
    pthread_setname_np(thread, "cuda-EvtHandlr");
}
