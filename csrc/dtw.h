/* Symmetric dynamic time warping of `a` (n rows) and `b` (m rows), each of `dims` values a row:

       g(0, 0) = 2 d(0, 0)
       g(i, j) = min(g(i, j-1) + d, g(i-1, j-1) + 2 d, g(i-1, j) + d)
       distance = g(n-1, m-1) / (n + m)

   d is the Euclidean distance.
   A positive `band` keeps the path within that many rows of the straight line between the corners:
   |i (m-1) - j (n-1)| <= band (n + m - 2) / 2. */

/* The floats of scratch that either call needs, and the bytes of `moves`. */
int64_t ev_dtw_scratch_size(int32_t n, int32_t m, int32_t dims);
int64_t ev_dtw_moves_size(int32_t n, int32_t m, int32_t band);

/* Infinity if the distance is not a number. */
float ev_dtw_distance(const float *a, const float *b, int32_t n, int32_t m,
                      int32_t dims, int32_t band, float *scratch);

/* Stores the distance, and the path's (i, j) pairs at the end of `pairs`, which has room for
   n + m - 1. Returns the index of the first pair. An infinite distance has an empty path. */
int32_t ev_dtw_path(const float *a, const float *b, int32_t n, int32_t m, int32_t dims,
                    int32_t band, float *scratch, uint8_t *moves, int32_t *pairs, float *distance);
