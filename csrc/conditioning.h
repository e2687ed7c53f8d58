/* Follows the liveliest channel of an interleaved stream and high-passes it. */
#define EV_MAX_CHANNELS 64

typedef struct {
    ev_biquad high_pass;
    int32_t channels, followed;
    int32_t probe_period, until_probe; /* In frames. */
    int32_t still_probes, started;
    double probed[EV_MAX_CHANNELS], liveliness[EV_MAX_CHANNELS];
} ev_conditioner;

void ev_conditioner_init(ev_conditioner *state, int32_t rate_hz, int32_t channels, double cutoff_hz);

/* Writes `frames` values to `mono` and returns 1. If any sample is not a number of a size that
   audio can have, returns 0 and changes nothing. */
int ev_conditioner_push(ev_conditioner *state, const float *block, int64_t frames, float *mono);
