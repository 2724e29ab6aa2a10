/* What the uldaq package needs of libuldaq, with one USB-1608FS-Plus behind it. */
#include <math.h>

#include "bench.h"

#define FOLDER getenv("STAND_IN_MCC")
#define FROZEN_SAMPLES 1500
enum { NOT_FOUND = 6, DEAD = 8, BAD_RANGE = 13, BAD_MODE = 15, OVERRUN = 18 };

typedef struct {
    char product[64];
    unsigned product_id, interface;
    char description[64], serial[64], reserved[512];
} Descriptor;

static double *ring, *volts, rate_hz, range_v, started_s;
static long ring_length, length;
static long long written;

int ulGetDaqDeviceInventory(unsigned interface, Descriptor *found, unsigned *count) {
    hang_if_told(FOLDER);
    *count = !is(FOLDER, "unplugged");
    strcpy(found->product, "USB-1608FS-Plus");
    read_word(FOLDER, "name", found->serial);
    return 0;
}

long long ulCreateDaqDevice(Descriptor descriptor) { return 1; }

int ulGetDaqDeviceDescriptor(long long handle, Descriptor *descriptor) {
    descriptor->interface = 1;
    return 0;
}

int ulConnectDaqDevice(long long handle) { return is(FOLDER, "unplugged") ? NOT_FOUND : 0; }
int ulDisconnectDaqDevice(long long handle) { return 0; }
int ulReleaseDaqDevice(long long handle) { return 0; }
int ulAInScanStop(long long handle) { return is(FOLDER, "unplugged") ? DEAD : 0; }
int ulGetErrMsg(unsigned code, char *text) { return !sprintf(text, "Stand-in error %u", code); }

int ulDevGetInfo(long long handle, unsigned item, unsigned index, long long *value) {
    *value = item == 1; /* It has analogue inputs, and nothing else. */
    return 0;
}

int ulAInScan(long long handle, int low, int high, unsigned mode, unsigned range, int samples,
              double *rate, unsigned options, unsigned flags, double *data) {
    range_v = range == 5 ? 10 : range == 6 ? 5 : range == 9 ? 2 : range == 11 ? 1 : 0;
    if (!range_v) return BAD_RANGE;
    if (mode != 2) return BAD_MODE;
    *rate = rate_hz = 40e6 / round(40e6 / *rate);
    free(volts);
    volts = load_signal(FOLDER, sizeof(double), &length);
    ring = data, ring_length = samples, written = 0, started_s = now_s();
    return 0;
}

/* As in the real library, the ring wraps with no error. */
int ulAInScanStatus(long long handle, unsigned *status, long long *transfer) {
    hang_if_told(FOLDER);
    if (is(FOLDER, "unplugged")) return DEAD;
    if (is(FOLDER, "overrunning")) return OVERRUN;
    int zeros = is(FOLDER, "zeros"), railed = is(FOLDER, "railed");
    long loop = is(FOLDER, "frozen") ? FROZEN_SAMPLES : length;
    for (long long due = (now_s() - started_s) * rate_hz; written < due; written++) {
        double value = zeros ? 0 : railed ? INFINITY : volts[written % loop];
        ring[written % ring_length] = fmax(fmin(value, range_v * 32767 / 32768), -range_v);
    }
    *status = 1;
    transfer[0] = transfer[1] = written;
    transfer[2] = (written - 1) % ring_length;
    return 0;
}
