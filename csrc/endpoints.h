/* Finds where speech starts and stops, by its rise above a noise floor tracked in each band.
   Positions and lengths count hops. Levels are in dB. */
#define EV_HOP_SAMPLES 160
#define EV_BANDS 8
#define EV_SETTLING_HOPS 120
#define EV_FLOOR_SPANS 12

enum ev_change { EV_UNCHANGED, EV_OPENED, EV_CLOSED };

typedef struct {
    float slack_db;             /* A band counts for what it rises beyond this above its floor. */
    float strong_db, weak_db;   /* Mean rises over the bands: one opens an utterance, one extends it. */
    float range_db;             /* Sound this far below the recent peak is not speech. */
    float dying_db;             /* Sound this far below a crest is a knock dying away, and opens nothing. */
    float crest_fade_db;        /* A crest is forgotten by this much each hop. */
    float floor_rate, rise_rate; /* The share of each new hop in the two running means. */
    int32_t span_hops;          /* The floor is the lowest level in EV_FLOOR_SPANS spans of this length. */
    int32_t opening_hops;       /* Strong hops needed to open, and weak ones in a row to extend. */
    int32_t extending_hops;
    int32_t lead_gap_hops;      /* Weak sound this shortly before an opening belongs to the utterance, */
    int32_t look_back_hops;     /* up to this far back. */
    int32_t hangover_hops;
    float faint_db;             /* Noise hides the edges of speech that peaks below this rise, so its */
    int32_t faint_extra_hops;   /* pauses seem longer, and it gets this much more hangover. */
} ev_endpoint_rules;

typedef struct {
    /* For the caller to read. */
    int64_t samples_read, hops_judged;
    int64_t first_hop, last_hop; /* The speech of the open utterance, or of the one that just closed. */
    float peak_rise_db;          /* How far it stood out from the noise. */
    int32_t open;

    ev_endpoint_rules rules;
    float a1[EV_BANDS], a2[EV_BANDS], gain[EV_BANDS], y1[EV_BANDS], y2[EV_BANDS], energy[EV_BANDS];
    float x1, x2;
    float levels[EV_SETTLING_HOPS][EV_BANDS];
    float mean_level[EV_BANDS], floor[EV_BANDS], span_floors[EV_FLOOR_SPANS][EV_BANDS];
    float mean_rise[EV_BANDS], peak_db, crest_db;
    int32_t strong_hops, weak_hops;
} ev_endpointer;

void ev_endpointer_init(ev_endpointer *state, const ev_endpoint_rules *rules);

/* Reads 16 kHz samples until the first change, and returns it; `samples_read` shows how far it got.
   Call again with the rest until EV_UNCHANGED. Judging begins once EV_SETTLING_HOPS have been read,
   or with `last`, which says that the stream ends here. */
enum ev_change ev_endpointer_push(ev_endpointer *state, const float *samples, int64_t count, int last);
