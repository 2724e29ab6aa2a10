/* An ALSA plugin that acts as a USB microphone: one rate, mono, 16 bit, paced by the clock. */
#define PIC
#include <alsa/asoundlib.h>
#include <alsa/pcm_external.h>
#include <stdint.h>
#include <sys/timerfd.h>

#include "bench.h"

#define FROZEN_SAMPLES 4096

typedef struct {
    snd_pcm_ioplug_t io;
    char folder[4096];
    int16_t *signal;
    long length, first, reached;
    double started_s;
} Microphone;

/* Wake the reader at the end of each period, as an interrupt would. */
static int start(snd_pcm_ioplug_t *io) {
    long period_ns = 1e9 * io->period_size / io->rate + 1;
    struct itimerspec every = {{0, period_ns}, {0, period_ns}};
    ((Microphone *)io->private_data)->started_s = now_s();
    return timerfd_settime(io->poll_fd, 0, &every, NULL);
}

static int stop(snd_pcm_ioplug_t *io) { return 0; }

static int prepare(snd_pcm_ioplug_t *io) {
    Microphone *mic = io->private_data;
    mic->first = mic->reached;
    return is(mic->folder, "unplugged") ? -ENODEV : 0;
}

static snd_pcm_sframes_t pointer(snd_pcm_ioplug_t *io) {
    Microphone *mic = io->private_data;
    if (io->state != SND_PCM_STATE_RUNNING) return 0;
    hang_if_told(mic->folder);
    if (is(mic->folder, "unplugged")) return -ENODEV;
    snd_pcm_uframes_t taken = (now_s() - mic->started_s) * io->rate;
    taken -= taken % io->period_size;
    if (taken - io->appl_ptr > io->buffer_size) return -EPIPE;
    if (taken > 2 * io->period_size && is(mic->folder, "overrunning")) return -EPIPE;
    return taken;
}

static int revents(snd_pcm_ioplug_t *io, struct pollfd *fds, unsigned count, unsigned short *out) {
    uint64_t ticks;
    *out = read(io->poll_fd, &ticks, sizeof ticks) > 0 ? POLLIN : 0;
    return 0;
}

static snd_pcm_sframes_t transfer(snd_pcm_ioplug_t *io, const snd_pcm_channel_area_t *areas,
                                  snd_pcm_uframes_t offset, snd_pcm_uframes_t count) {
    Microphone *mic = io->private_data;
    int16_t *out = (int16_t *)areas->addr + offset;
    int zeros = is(mic->folder, "zeros"), railed = is(mic->folder, "railed");
    long loop = is(mic->folder, "frozen") ? FROZEN_SAMPLES : mic->length;
    mic->reached = mic->first + io->appl_ptr;
    for (snd_pcm_uframes_t i = 0; i < count; i++)
        out[i] = zeros ? 0 : railed ? INT16_MAX : mic->signal[mic->reached++ % loop];
    return count;
}

static int release(snd_pcm_ioplug_t *io) {
    close(io->poll_fd);
    free(((Microphone *)io->private_data)->signal);
    return 0;
}

static const snd_pcm_ioplug_callback_t callbacks = {
    .start = start, .stop = stop, .prepare = prepare, .pointer = pointer,
    .poll_revents = revents, .transfer = transfer, .close = release,
};

SND_PCM_PLUGIN_DEFINE_FUNC(stand_in) {
    snd_config_t *node;
    const char *folder;
    long rate_hz;
    snd_config_search(conf, "folder", &node);
    snd_config_get_string(node, &folder);
    snd_config_search(conf, "rate", &node);
    snd_config_get_integer(node, &rate_hz);
    if (stream != SND_PCM_STREAM_CAPTURE || is(folder, "unplugged")) return -ENODEV;

    Microphone *mic = calloc(1, sizeof *mic);
    strcpy(mic->folder, folder);
    mic->signal = load_signal(folder, sizeof(int16_t), &mic->length);
    mic->io = (snd_pcm_ioplug_t){
        .version = SND_PCM_IOPLUG_VERSION, .name = "stand-in", .callback = &callbacks,
        .flags = SND_PCM_IOPLUG_FLAG_BOUNDARY_WA, .private_data = mic, .poll_events = POLLIN,
        .poll_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK),
    };
    int error = snd_pcm_ioplug_create(&mic->io, name, stream, mode);
    if (error < 0) return error;
    unsigned access[] = {SND_PCM_ACCESS_MMAP_INTERLEAVED, SND_PCM_ACCESS_RW_INTERLEAVED};
    unsigned format = SND_PCM_FORMAT_S16_LE;
    snd_pcm_ioplug_set_param_list(&mic->io, SND_PCM_IOPLUG_HW_ACCESS, 2, access);
    snd_pcm_ioplug_set_param_list(&mic->io, SND_PCM_IOPLUG_HW_FORMAT, 1, &format);
    snd_pcm_ioplug_set_param_minmax(&mic->io, SND_PCM_IOPLUG_HW_CHANNELS, 1, 1);
    snd_pcm_ioplug_set_param_minmax(&mic->io, SND_PCM_IOPLUG_HW_RATE, rate_hz, rate_hz);
    snd_pcm_ioplug_set_param_minmax(&mic->io, SND_PCM_IOPLUG_HW_PERIOD_BYTES, 128, 1 << 18);
    snd_pcm_ioplug_set_param_minmax(&mic->io, SND_PCM_IOPLUG_HW_PERIODS, 2, 64);
    *pcmp = mic->io.pcm;
    return 0;
}
SND_PCM_PLUGIN_SYMBOL(stand_in);
