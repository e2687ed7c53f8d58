/* Finds copies of remembered recordings in a new sound. The caller owns every buffer.

   A print is three rows of EV_PRINT_PEAKS bytes, a column for each spectral peak: its time in steps of two
   frames (128 is the print's centre), its bin, and its phase in 256ths of a turn. Bins rise along the
   row; bin 0 marks an unused column. One more byte follows, for the caller. Any bytes are safe to pass. */

#define EV_PRINT_PEAKS 192
#define EV_PRINT_BINS 90
#define EV_REPLAY_MAP_BYTES 81920

/* Frames overlap by three quarters. Both arrays are [frames][EV_PRINT_BINS]. */
typedef struct {
    const float *contrast; /* how far each cell stands out; the scan clips it to +-1 */
    const uint8_t *phase;  /* at the frame's middle; 0 where the cell is lost in noise */
    int32_t frames;
    float centre;          /* the frame on which a print's centre is expected, within 64 frames */
    float pitch;           /* how much higher than the original a copy is supposed to be */
    float tempo;           /* and how much faster; a change of speed changes both alike */
} ev_replay_sound;

/* For each print, the frame on which its centre fits best, and how much contrast lies under its
   peaks there. `map` is scratch space. */
void ev_replay_scan(const ev_replay_sound *sound, const uint8_t *prints, int32_t count, int8_t *map, int32_t *fits,
                    float *centres);

/* How well the sound repeats the phase differences between a print's peaks of like frequency and unlike
   time, in standard deviations above chance. A room or loudspeaker leaves those differences alone.
   This is the best over timings within two frames of `centre`. */
float ev_replay_coherence(const ev_replay_sound *sound, const uint8_t *print, float centre);

/* The same, as the best over speeds within `spread` of the sound's own. */
float ev_replay_coherence_at_speeds(const ev_replay_sound *sound, const uint8_t *print, float centre,
                                    float spread);
