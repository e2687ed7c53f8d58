#include "check.h"

#include "endpoints.h"

enum { COUNT = 96000 };

static const ev_endpoint_rules RULES = {
    .slack_db = 6, .strong_db = 2, .weak_db = 0.6f, .range_db = 60, .floor_rate = 0.125f, .rise_rate = 0.3f,
    .span_hops = 25, .opening_hops = 10, .extending_hops = 3, .lead_gap_hops = 50, .look_back_hops = 100,
    .hangover_hops = 80, .dying_db = 8, .crest_fade_db = 0.5f,
};

static ev_endpointer listen(const float *samples, int block) {
    ev_endpointer state;
    ev_endpointer_init(&state, &RULES);
    int changes = 0;
    for (int stop = block; stop <= COUNT; stop += block)
        while (ev_endpointer_push(&state, samples + state.samples_read, stop - state.samples_read, stop == COUNT)) {
            CHECK(state.open == ++changes % 2);
            CHECK(state.first_hop == (changes <= 2 ? 0 : 500));
            show((double)state.hops_judged);
            show((double)state.last_hop);
            show(state.peak_rise_db);
        }
    CHECK(changes == 4);
    return state;
}

/* Bursts in the first half second and from the fifth second to the end. */
int main(void) {
    float *samples = noise(COUNT, 1);
    for (int i = 8000; i < 80000; i++)
        samples[i] /= 100;
    ev_endpointer whole = listen(samples, COUNT), parts = listen(samples, 3);
    CHECK(!memcmp(whole.levels, parts.levels, sizeof whole.levels));
    show_all(whole.floor, EV_BANDS);
    free(samples);
}
