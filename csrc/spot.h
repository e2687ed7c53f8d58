/* Streaming DTW with a free start: finds each template wherever it is said in a stream of frames.

   Every template frame is matched to one stream frame at a cost of 1 - cosine. A stream frame may
   serve up to EV_SPOT_REACH template frames, or be passed over: cheaply in a pause, dearly in speech
   that does not fit. Memory is linear in the templates. */

#define EV_SPOT_REACH 3
#define EV_SPOT_BATCH 4
#define EV_SPOT_SPARE 48 /* beyond its length, in one frame's costs for a template */

typedef struct {
    const float *templates; /* [cells / 16][values][16] unit vectors; cells is a multiple of 16 */
    const int32_t *first;   /* [count] each template's first cell, after EV_SPOT_REACH unused ones */
    const int32_t *length;  /* [count] */
    int32_t count, cells, values;
    float hurry_cost;  /* for each further template frame that one stream frame serves */
    float pause_cost;  /* for each stream frame passed over */
    float misfit_from; /* passing over speech also costs its mismatch beyond this */
    float *costs;      /* [EV_SPOT_BATCH][longest + EV_SPOT_SPARE] scratch */
    float *totals;     /* [2][cells] state, infinite at first */
    int32_t *starts;   /* [2][cells] state */
} ev_spotter;

/* Takes stream frames `now` to `now + frames`; `stream` rows are `step` floats apart, and so are the
   `speech` probabilities. For each frame and template, writes the mean cost of the best match that
   has ended by then, and the frame where it began. */
void ev_spot_push(const ev_spotter *spotter, const float *stream, const float *speech, int32_t step,
                  int32_t now, int32_t frames, float *mean_costs, int32_t *starts);

/* Aligns template `which` with the given frames, ending at the last. Writes each template frame's
   stream frame to `path`. `totals` is scratch for (frames + 1) * (length + EV_SPOT_REACH) floats, and
   `costs` for frames * (length + EV_SPOT_SPARE). Returns 0 if the frames are too few. */
int32_t ev_spot_path(const ev_spotter *spotter, int32_t which, const float *stream, const float *speech,
                     int32_t step, int32_t frames, float *costs, float *totals, int32_t *path);
