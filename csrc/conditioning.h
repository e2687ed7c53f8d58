/* Follows the clearest channel of an interleaved stream and high-passes it. */
#define EV_MAX_CHANNELS 64

/* What is known of one channel. A change is between neighbouring probes, a swing between probes four apart. */
typedef struct {
    float probed[4];
    float change_size, change_energy, swing_energy; /* Sums over the current hop. */
    float earlier_levels[2];                        /* Of the two hops before it. */
    double energy, sustained, voiced;               /* Running sums over about half a second. */
} ev_channel;

typedef struct {
    ev_biquad high_pass;
    int32_t channels, followed;
    int32_t probe_period, until_probe; /* In frames. */
    int32_t probes, still_probes, started;
    ev_channel heard[EV_MAX_CHANNELS];
} ev_conditioner;

void ev_conditioner_init(ev_conditioner *state, int32_t rate_hz, int32_t channels, double cutoff_hz);

/* Writes `frames` values to `mono` and returns 1. If any sample is not a number of a size that
   audio can have, returns 0 and changes nothing. */
int ev_conditioner_push(ev_conditioner *state, const float *block, int64_t frames, float *mono);
