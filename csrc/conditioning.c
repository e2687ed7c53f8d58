/* One channel is followed rather than a mix: a mix cancels channels in opposite phase, and
   comb-filters spaced microphones differently for each place the speaker stands. */
#include <stdint.h>

#include "internal/filter.h"

#include "conditioning.h"

/* Channels are compared by differences between probes, which ignore DC and play down hum. Loudness alone
   would choose a faulty channel, so what counts is sound that lasts, and above all sound that is voiced. */
#define PROBE_HZ 8000
#define HOP_PROBES 80
#define MEMORY_HOPS 50.0
#define DEAD_AFTER_PROBES 72
#define SWITCH_RATIO 2.0
/* Mean size squared over mean energy is 0.64 in noise, and less the fewer probes hold the energy. */
#define LEAST_EVENNESS 0.25f
/* Swings are as large as changes in hiss, and several times larger in a vowel. */
#define VOICED_RATIO 2.0f
#define UNVOICED_WEIGHT 0.03
/* A knock at the door must not make a good channel seem worse than an unused one. */
#define LEAST_CLARITY 0.03
#define LARGEST_SAMPLE 1e12f

void ev_conditioner_init(ev_conditioner *state, int32_t rate_hz, int32_t channels, double cutoff_hz) {
    *state = (ev_conditioner){
        .high_pass = ev_high_pass(cutoff_hz / rate_hz),
        .channels = channels,
        .probe_period = rate_hz / PROBE_HZ,
    };
}

EV_HOT static int all_audio(const float *samples, int64_t count) {
    int sound = 1;
    for (int64_t i = 0; i < count; i++)
        sound &= fabsf(samples[i]) <= LARGEST_SAMPLE;
    return sound;
}

/* The filter is told that the channel always had this value, so its DC offset makes no thump. */
static void follow(ev_conditioner *state, int32_t channel, const float *frame) {
    state->followed = channel;
    state->still_probes = 0;
    state->high_pass.x1 = state->high_pass.x2 = frame[channel];
}

/* A hop of clicks has no level, and a pop has none that lasts for three hops. */
static float hop_level(const ev_channel *channel) {
    float even_energy = channel->change_size * channel->change_size / HOP_PROBES;
    return even_energy > LEAST_EVENNESS * channel->change_energy ? channel->swing_energy : 0;
}

static double clarity(double share) {
    return fmax(share * share, LEAST_CLARITY);
}

/* Returns the channel's merit. */
static double close_hop(ev_channel *channel) {
    const double keep = 1 - 1 / MEMORY_HOPS;
    float level = hop_level(channel), *earlier = channel->earlier_levels;
    double sustained = fminf(level, fminf(earlier[0], earlier[1]));
    int voiced = channel->swing_energy > VOICED_RATIO * channel->change_energy;
    /* The constants keep a dead channel's figures from going denormal. */
    channel->energy = keep * channel->energy + channel->swing_energy + 1e-50;
    channel->sustained = keep * channel->sustained + sustained + 1e-60;
    channel->voiced = keep * channel->voiced + sustained * voiced + 1e-60;
    earlier[1] = earlier[0], earlier[0] = level;
    channel->change_size = channel->change_energy = channel->swing_energy = 0;
    return (channel->voiced + UNVOICED_WEIGHT * channel->sustained) *
           clarity(channel->sustained / channel->energy) * clarity(channel->voiced / channel->sustained);
}

static void choose_channel(ev_conditioner *state, const float *frame) {
    ev_channel *heard = state->heard;
    double merit[EV_MAX_CHANNELS];
    int32_t best = 0, loudest = 0;
    for (int32_t channel = 0; channel < state->channels; channel++) {
        merit[channel] = close_hop(&heard[channel]);
        if (merit[channel] > merit[best])
            best = channel;
        if (heard[channel].earlier_levels[0] > heard[loudest].earlier_levels[0])
            loudest = channel;
    }
    if (state->still_probes == DEAD_AFTER_PROBES && heard[loudest].earlier_levels[0] > 0) {
        /* The live channel has moved, and what the old one carried no longer speaks for it. */
        heard[state->followed].voiced = heard[state->followed].sustained = 0;
        follow(state, loudest, frame);
    } else if (merit[best] > SWITCH_RATIO * merit[state->followed])
        follow(state, best, frame);
}

EV_INLINE void probe(ev_conditioner *state, const float *frame) {
    const int32_t oldest = state->probes & 3, newest = (state->probes + 3) & 3;
    if (frame[state->followed] != state->heard[state->followed].probed[newest])
        state->still_probes = 0;
    else if (state->still_probes < DEAD_AFTER_PROBES)
        state->still_probes++;
    for (int32_t index = 0; index < state->channels; index++) {
        ev_channel *channel = &state->heard[index];
        float change = frame[index] - channel->probed[newest], swing = frame[index] - channel->probed[oldest];
        channel->probed[oldest] = frame[index];
        channel->change_size += fabsf(change);
        channel->change_energy += change * change;
        channel->swing_energy += swing * swing;
    }
    if (++state->probes == HOP_PROBES) {
        state->probes = 0;
        choose_channel(state, frame);
    }
}

int ev_conditioner_push(ev_conditioner *state, const float *block, int64_t frames, float *mono) {
    const int32_t channels = state->channels;
    if (!all_audio(block, frames * channels))
        return 0;
    if (frames && !state->started) {
        for (int32_t channel = 0; channel < channels; channel++) {
            float first = block[channel];
            state->heard[channel] =
                (ev_channel){.probed = {first, first, first, first}, .earlier_levels = {INFINITY, INFINITY}};
        }
        follow(state, 0, block);
        state->started = 1;
    }
    for (int64_t at = 0; at < frames;) {
        int64_t stop = frames;
        if (channels > 1) {
            if (!state->until_probe) {
                probe(state, block + at * channels);
                state->until_probe = state->probe_period;
            }
            if (stop > at + state->until_probe)
                stop = at + state->until_probe;
            state->until_probe -= (int32_t)(stop - at);
        }
        ev_biquad filter = state->high_pass;
        for (const float *channel = block + state->followed; at < stop; at++)
            mono[at] = flushed(biquad_step(&filter, channel[at * channels]));
        state->high_pass = filter;
    }
    return 1;
}
