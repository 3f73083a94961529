// The mean of rotated copies of every plane; the twin of `with_torch` in rotation.py. `target` starts as zeros.
// Neighbouring threads take neighbouring pixels, and each works out its weights once for several planes.

extern "C" __global__ void rotated_mean(const float* source, float* target, const float* turns, int planes,
                                        int height, int width, int copies, int scatter) {
    const int pixel = blockIdx.x * blockDim.x + threadIdx.x, area = height * width;
    if (pixel >= area) return;
    const float middle_x = (width - 1) * 0.5f, middle_y = (height - 1) * 0.5f;
    const float x = pixel % width - middle_x, y = pixel / width - middle_y;

    for (int copy = 0; copy < copies; ++copy) {
        const float cosine = turns[2 * copy], sine = turns[2 * copy + 1];
        const float u = fminf(fmaxf(cosine * x - sine * y + middle_x, 0.0f), width - 1.0f);
        const float v = fminf(fmaxf(sine * x + cosine * y + middle_y, 0.0f), height - 1.0f);
        const int left = (int)u, top = (int)v, right = left + (left < width - 1), bottom = top + (top < height - 1);
        const float a = u - left, b = v - top;
        const int taps[4] = {top * width + left, top * width + right, bottom * width + left, bottom * width + right};
        const float weights[4] = {(1 - a) * (1 - b), a * (1 - b), (1 - a) * b, a * b};

        for (long long plane = blockIdx.y; plane < planes; plane += gridDim.y) {
            const float* in = source + plane * area;
            float* out = target + plane * area;
            float sum = 0.0f;
            for (int i = 0; i < 4; ++i) {
                if (scatter) atomicAdd(out + taps[i], weights[i] * in[pixel] / copies);
                else sum += weights[i] * in[taps[i]];
            }
            if (!scatter) out[pixel] += sum / copies;
        }
    }
}
