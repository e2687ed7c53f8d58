/* A causal convolutional network, run a few frames at a time inside one caller-owned workspace. */

#define EV_PANEL 16

/* Positions (`*_at`) and steps count floats in the workspace. One output row is computed for each
   frame and band, from `taps` runs of `run` inputs. */
typedef struct {
    const float *weights; /* [outputs / EV_PANEL][taps][run][EV_PANEL] */
    const float *bias;    /* [outputs] */
    int32_t outputs, taps, run, bands, relu;
    int32_t input_at, input_frame_step, input_band_step, tap_step;
    int32_t output_at, output_frame_step;
    int32_t residual_at; /* laid out as the input; negative for none */
    int32_t history;     /* input frames that the next call still needs */
} ev_layer;

/* Runs the layers in order, then moves each one's history to the front of its input.
   Every sum has a fixed order, so results do not depend on `frames`. */
void ev_network_run(const ev_layer *layers, int32_t count, float *workspace, int32_t frames);
