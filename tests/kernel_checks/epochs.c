#include "check.h"

#include "biquad.h"
#include "epochs.h"

enum { COUNT = 3000 };

int main(void) {
    float *samples = noise(COUNT, 1), *whole = buffer(3 * COUNT, sizeof(float));
    ev_epoch_coder coder;
    ev_epoch_coder_init(&coder, 0.01, 0.2);
    int64_t rows = ev_epoch_coder_push(&coder, samples, COUNT, whole);
    show_all(whole, 3 * rows);

    for (int block = 1; block <= 5; block++) {
        float *part = buffer(3 * block, sizeof(float));
        int64_t seen = 0;
        ev_epoch_coder_init(&coder, 0.01, 0.2);
        for (int at = 0; at < COUNT; at += block) {
            int64_t added = ev_epoch_coder_push(&coder, samples + at, block, part);
            CHECK(!memcmp(part, whole + 3 * seen, 3 * added * sizeof(float)));
            seen += added;
        }
        CHECK(seen == rows);
        free(part);
    }
    free(samples), free(whole);
}
