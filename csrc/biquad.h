/* A second-order filter section, in direct form I. Sorted before the headers that use it. */
typedef struct {
    double gain, b1; /* The numerator is gain * (1, b1, 1). */
    double a1, a2;
    double x1, x2, y1, y2;
} ev_biquad;

/* Butterworth sections at rest, by the bilinear transform. `cutoff` is a fraction of the sample rate. */
ev_biquad ev_high_pass(double cutoff);
ev_biquad ev_low_pass(double cutoff);
