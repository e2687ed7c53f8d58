/* The TESPAP coder. An epoch is the stretch between two zero crossings of the band-limited signal. */
typedef struct {
    ev_biquad high_pass, low_pass;
    int64_t duration, shape; /* Of the epoch in progress, like the rest. */
    float peak, magnitude;
    int32_t negative, falling;
} ev_epoch_coder;

/* The band limits are fractions of the sample rate. */
void ev_epoch_coder_init(ev_epoch_coder *coder, double low, double high);

/* Writes a row for each epoch that these samples complete, and returns how many: its duration in
   samples, its shape (the local minima of |x| inside it) and its peak |x|. Zero counts as positive.
   `epochs` has room for `count` rows of three. */
int64_t ev_epoch_coder_push(ev_epoch_coder *coder, const float *samples, int64_t count, float *epochs);
