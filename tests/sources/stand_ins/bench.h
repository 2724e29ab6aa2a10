/* A stand-in device lives in a folder. `state` holds one word, which a test may change at any
   time, and `signal` holds the raw samples, which loop. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static FILE *open_in(const char *folder, const char *name, const char *mode) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return fopen(path, mode);
}

static void read_word(const char *folder, const char *name, char word[64]) {
    FILE *file = open_in(folder, name, "r");
    if (!file || fscanf(file, "%63s", word) != 1) word[0] = 0;
    if (file) fclose(file);
}

static int is(const char *folder, const char *state) {
    char word[64];
    read_word(folder, "state", word);
    return !strcmp(word, state);
}

/* A driver that has hung never comes back, even when the device does. */
static void hang_if_told(const char *folder) {
    if (is(folder, "hung"))
        for (;;) pause();
}

static void *load_signal(const char *folder, size_t sample_bytes, long *count) {
    FILE *file = open_in(folder, "signal", "rb");
    fseek(file, 0, SEEK_END);
    *count = ftell(file) / sample_bytes;
    rewind(file);
    void *samples = malloc(*count * sample_bytes);
    *count = fread(samples, sample_bytes, *count, file);
    fclose(file);
    return samples;
}

static double now_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}
