#include "check.h"

#include "biquad.h"
#include "conditioning.h"

enum { FRAMES = 2100 };

/* The sound moves from the first channel to the last. */
static void check(int channels) {
    float *audio = noise(FRAMES * channels, 1);
    float *whole = buffer(FRAMES, sizeof(float)), *parts = buffer(FRAMES, sizeof(float));
    for (int i = 0; i < FRAMES * channels; i++)
        if (i % channels != (i / channels < FRAMES / 2 ? 0 : channels - 1))
            audio[i] = 0.25f;
    ev_conditioner state;
    ev_conditioner_init(&state, 44100, channels, 60);
    CHECK(ev_conditioner_push(&state, audio, FRAMES, whole));
    CHECK(state.followed == channels - 1);
    show_all(whole, FRAMES);

    ev_conditioner_init(&state, 44100, channels, 60);
    for (int at = 0; at < FRAMES; at += 7)
        CHECK(ev_conditioner_push(&state, audio + at * channels, 7, parts + at));
    CHECK(!memcmp(whole, parts, FRAMES * sizeof(float)));

    audio[FRAMES * channels - 1] = NAN;
    CHECK(!ev_conditioner_push(&state, audio, FRAMES, whole));
    free(audio), free(whole), free(parts);
}

int main(void) {
    check(1);
    check(2);
    check(EV_MAX_CHANNELS);
}
