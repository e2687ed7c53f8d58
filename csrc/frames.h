/* The encoder's inputs for each 10 ms hop: band levels, and statistics of the TESPAP epochs. */

#define EV_FRAMES_HOP 160
#define EV_LEVEL_HOPS 40
#define EV_EPOCH_VALUES 8

typedef struct {
    int32_t size, window_size, bands; /* size is a power of two */
    const float *window;              /* [window_size], an even number */
    const float *cosines, *sines;     /* [size / 2] of 2 pi k / size */
    const int32_t *reversed;          /* [size / 2] bit-reversed indices */
    const int32_t *band_first, *band_length; /* [bands] in bins, from 1 and below size / 2 */
    const float *band_weights;               /* each band's weights, joined */
    float floor, nepers;                     /* a level is log(1 + power / floor) / nepers */
} ev_filterbank;

/* For each hop, the band powers of the window that starts there, after that hop's offset is taken from its
   samples. `powers` is [hops][bands], `samples` holds (hops - 1) * EV_FRAMES_HOP + window_size, and `scratch` is
   as below. */
void ev_band_powers(const ev_filterbank *bank, const float *samples, const float *offsets, int32_t hops, float *scratch,
                    float *powers);

/* For each hop, the band levels of the window that starts there. Powers are taken over the mean band power
   of the last EV_LEVEL_HOPS hops. Two hops make a frame, and `levels` is [frames][bands][2]. `samples` holds
   (2 * frames - 1) * EV_FRAMES_HOP + window_size; `recent` is the state, [EV_LEVEL_HOPS] and zero at first;
   `scratch` holds 24 * size + 16 * bands. */
void ev_band_levels(const ev_filterbank *bank, const float *samples, int32_t frames, float *recent, float *scratch,
                    float *levels);

/* Sums the epochs (rows of duration, shape, peak) by the hop in which each ends: the share of a hop
   spent in each of six ranges of duration, then the epochs and the minima for each 32. The first epoch
   began at sample `position` (zero or less) of the first hop. Returns the same for the next call. */
int64_t ev_epoch_statistics(const float *epochs, int64_t count, int64_t position, int32_t hops, float *statistics);
