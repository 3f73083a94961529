// Grey conversion, binning, derivatives and per-tile sums in one pass; the twin of energies.py.
// Each thread walks down one column of one tile. All arithmetic is exact.

#define TILE 16
#define SUMS 10

__device__ int binned_grey(const unsigned char* pixels, int width, int channels, int binning, int x, int y) {
    int total = 0;
    for (int row = y * binning; row < (y + 1) * binning; ++row) {
        for (int column = x * binning; column < (x + 1) * binning; ++column) {
            const unsigned char* p = pixels + (row * width + column) * channels;
            // OpenCV's fixed-point weights for blue, green and red
            total += channels == 1 ? p[0] : (3735 * p[0] + 19235 * p[1] + 9798 * p[2] + 16384) >> 15;
        }
    }
    return total;
}

extern "C" __global__ void tile_sums(const unsigned char* pixels, int height, int width, int channels, int binning,
                                     int tile_columns, unsigned long long* sums) {
    const int x = 1 + blockIdx.x * blockDim.x + threadIdx.x, top = 1 + blockIdx.y * TILE;
    if (x >= width / binning - 1) return;

    long long own[SUMS] = {0};
    int w[3][3] = {{0}};
    for (int y = top - 1; y <= top + TILE && y < height / binning; ++y) {
        for (int i = 0; i < 3; ++i) {
            w[0][i] = w[1][i];
            w[1][i] = w[2][i];
            w[2][i] = binned_grey(pixels, width, channels, binning, x - 1 + i, y);
        }
        if (y <= top) continue;
        int column[3], row[3];
        for (int i = 0; i < 3; ++i) {
            column[i] = w[0][i] + 2 * w[1][i] + w[2][i];
            row[i] = w[i][0] + 2 * w[i][1] + w[i][2];
        }
        const long long gx = column[2] - column[0], gy = row[2] - row[0];
        const long long xx = column[0] - 2 * column[1] + column[2], yy = row[0] - 2 * row[1] + row[2];
        const long long xy = w[0][0] + w[2][2] - w[0][2] - w[2][0];
        const long long laplacian = w[0][1] + w[2][1] + w[1][0] + w[1][2] - 4 * w[1][1];
        const long long terms[SUMS - 1] = {gx, gy, gx + gy, gx - gy, xx, yy, xx + yy + 2 * xy, xx + yy - 2 * xy, laplacian};
        for (int i = 0; i < SUMS - 1; ++i) own[i] += terms[i] * terms[i];
        own[SUMS - 1] += laplacian;
    }
    unsigned long long* tile = sums + (blockIdx.y * tile_columns + (x - 1) / TILE) * SUMS;
    for (int i = 0; i < SUMS; ++i) atomicAdd(tile + i, (unsigned long long)own[i]);
}
