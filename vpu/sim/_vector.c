/* Vectorised forms of the simulator's hot loops, for x86-64 with AVX2, FMA and F16C.
 *
 * loops.py has a numpy form of each, and calls these only if is_supported() says so. Every
 * function checks the shapes that it is given, so no argument can take it outside an array.
 */
#define Py_LIMITED_API 0x030B0000
#include <Python.h>
#include <stdint.h>
#include <string.h>

#if defined(__x86_64__) && defined(__GNUC__)
#include <cpuid.h>
#include <immintrin.h>

#define VECTORISED __attribute__((target("avx2,fma,f16c")))
#define LANES 8
#define MAX_RANK 16
#define NEAREST_EVEN (_MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)

/* ---- Arguments ---- */

static void release(Py_buffer *views, int count) {
    while (count--) PyBuffer_Release(&views[count]);
}

static PyObject *refuse(Py_buffer *views, int count) {
    release(views, count);
    PyErr_SetString(PyExc_ValueError, "the arrays have the wrong types or shapes");
    return NULL;
}

/* View some arrays, of which the last is the output. */
static int acquire(PyObject **arrays, Py_buffer *views, int count, int flags) {
    for (int i = 0; i < count; i++) {
        int access = i == count - 1 ? PyBUF_WRITABLE : 0;
        if (PyObject_GetBuffer(arrays[i], &views[i], flags | access) < 0) {
            release(views, i);
            return 0;
        }
    }
    return 1;
}

static int are_floats(const Py_buffer *views, int count, int rank) {
    for (int i = 0; i < count; i++)
        if (views[i].ndim != rank || views[i].itemsize != sizeof(float)) return 0;
    return 1;
}

/* ---- Casts, between arrays with any strides ---- */

typedef struct {
    Py_ssize_t size, from_stride, to_stride;
} Axis;

typedef void (*CastRow)(const char *from, char *to, Axis row);

VECTORISED static void widen_row(const char *from, char *to, Axis row) {
    if (row.from_stride == 2 && row.to_stride == 4 && row.size >= LANES) {
        for (Py_ssize_t i = 0; i < row.size; i += LANES) {
            if (i > row.size - LANES) i = row.size - LANES; /* the last block overlaps */
            __m128i halves = _mm_loadu_si128((const __m128i *)(from + 2 * i));
            _mm256_storeu_ps((float *)(to + 4 * i), _mm256_cvtph_ps(halves));
        }
        return;
    }
    for (Py_ssize_t i = 0; i < row.size; i++) {
        uint16_t half;
        memcpy(&half, from + i * row.from_stride, sizeof half);
        float value = _cvtsh_ss(half);
        memcpy(to + i * row.to_stride, &value, sizeof value);
    }
}

VECTORISED static void narrow_row(const char *from, char *to, Axis row) {
    if (row.from_stride == 4 && row.to_stride == 2 && row.size >= LANES) {
        for (Py_ssize_t i = 0; i < row.size; i += LANES) {
            if (i > row.size - LANES) i = row.size - LANES;
            __m256 values = _mm256_loadu_ps((const float *)(from + 4 * i));
            _mm_storeu_si128((__m128i *)(to + 2 * i), _mm256_cvtps_ph(values, NEAREST_EVEN));
        }
        return;
    }
    for (Py_ssize_t i = 0; i < row.size; i++) {
        float value;
        memcpy(&value, from + i * row.from_stride, sizeof value);
        uint16_t half = _cvtss_sh(value, NEAREST_EVEN);
        memcpy(to + i * row.to_stride, &half, sizeof half);
    }
}

static void cast_axes(const char *from, char *to, const Axis *axes, int rank, CastRow cast_row) {
    if (rank == 1) {
        cast_row(from, to, *axes);
        return;
    }
    for (Py_ssize_t i = 0; i < axes->size; i++)
        cast_axes(from + i * axes->from_stride, to + i * axes->to_stride, axes + 1, rank - 1,
                  cast_row);
}

static PyObject *cast(PyObject *args, int from_size, int to_size, CastRow cast_row) {
    PyObject *arrays[2];
    Py_buffer views[2], *from = &views[0], *to = &views[1];
    if (!PyArg_ParseTuple(args, "OO", &arrays[0], &arrays[1])) return NULL;
    if (!acquire(arrays, views, 2, PyBUF_STRIDES)) return NULL;
    if (from->itemsize != from_size || to->itemsize != to_size || from->ndim != to->ndim ||
        from->ndim > MAX_RANK)
        return refuse(views, 2);

    /* Join the axes that are contiguous in both arrays, to make the rows long. */
    Axis axes[MAX_RANK + 1] = {{1, 0, 0}};
    int last = 0;
    for (int i = 0; i < from->ndim; i++) {
        if (from->shape[i] != to->shape[i]) return refuse(views, 2);
        Axis axis = {from->shape[i], from->strides[i], to->strides[i]};
        if (axis.size == 1) continue;
        if (axes[last].from_stride == axis.size * axis.from_stride &&
            axes[last].to_stride == axis.size * axis.to_stride)
            axis.size *= axes[last].size;
        else
            last++;
        axes[last] = axis;
    }
    Py_BEGIN_ALLOW_THREADS
    cast_axes(from->buf, to->buf, axes, last + 1, cast_row);
    Py_END_ALLOW_THREADS
    release(views, 2);
    Py_RETURN_NONE;
}

static PyObject *widen(PyObject *module, PyObject *args) { return cast(args, 2, 4, widen_row); }

static PyObject *narrow(PyObject *module, PyObject *args) { return cast(args, 4, 2, narrow_row); }

/* ---- Depthwise correlation ---- */

typedef struct {
    Py_ssize_t image_width, kernel_y, kernel_x, stride_y, stride_x, height, width;
} Plane;

/* The first `count` lanes are set. A masked load or store does not touch the others' memory. */
VECTORISED static inline __m256i first_lanes(Py_ssize_t count) {
    int clamped = count < 0 ? 0 : count > LANES ? LANES : (int)count;
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(clamped), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

/* Up to eight neighbouring results, for a horizontal stride of 1 or 2. */
VECTORISED static inline void correlate_block(const float *corner, const float *filter, float *out,
                                              Py_ssize_t count, const Plane *plane) {
    Py_ssize_t reach = (count - 1) * plane->stride_x + 1;
    __m256i low = first_lanes(reach), high = first_lanes(reach - LANES);
    __m256 sum = _mm256_setzero_ps();
    for (Py_ssize_t y = 0; y < plane->kernel_y; y++) {
        for (Py_ssize_t x = 0; x < plane->kernel_x; x++) {
            const float *start = corner + y * plane->image_width + x;
            __m256 pixels = _mm256_maskload_ps(start, low);
            if (plane->stride_x == 2) {
                __m256 more = _mm256_maskload_ps(start + LANES, high);
                pixels = _mm256_shuffle_ps(pixels, more, _MM_SHUFFLE(2, 0, 2, 0));
            }
            sum = _mm256_fmadd_ps(pixels, _mm256_broadcast_ss(filter++), sum);
        }
    }
    if (plane->stride_x == 2) /* the shuffle left the middle two pairs swapped */
        sum = _mm256_castpd_ps(
            _mm256_permute4x64_pd(_mm256_castps_pd(sum), _MM_SHUFFLE(3, 1, 2, 0)));
    _mm256_maskstore_ps(out, first_lanes(count), sum);
}

VECTORISED static void correlate_plane(const float *image, const float *filter, float *out,
                                       Plane plane) {
    for (Py_ssize_t y = 0; y < plane.height; y++) {
        const float *row = image + y * plane.stride_y * plane.image_width;
        for (Py_ssize_t x = 0; x < plane.width; x += LANES) {
            Py_ssize_t count = plane.width - x < LANES ? plane.width - x : LANES;
            correlate_block(row + x * plane.stride_x, filter, out + y * plane.width + x, count,
                            &plane);
        }
    }
}

static PyObject *depthwise(PyObject *module, PyObject *args) {
    PyObject *arrays[3];
    Py_buffer views[3];
    int stride_y, stride_x;
    if (!PyArg_ParseTuple(args, "OOOii", &arrays[0], &arrays[1], &arrays[2], &stride_y, &stride_x))
        return NULL;
    if (!acquire(arrays, views, 3, PyBUF_C_CONTIGUOUS)) return NULL;
    if (!are_floats(views, 3, 3)) return refuse(views, 3);
    const Py_ssize_t *image = views[0].shape, *filters = views[1].shape, *out = views[2].shape;
    if (filters[0] != image[0] || out[0] != image[0] || stride_y < 1 || stride_x < 1 ||
        stride_x > 2 || (out[1] - 1) * stride_y + filters[1] > image[1] ||
        (out[2] - 1) * stride_x + filters[2] > image[2])
        return refuse(views, 3);

    Plane plane = {image[2], filters[1], filters[2], stride_y, stride_x, out[1], out[2]};
    Py_BEGIN_ALLOW_THREADS
    for (Py_ssize_t channel = 0; channel < image[0]; channel++)
        correlate_plane((const float *)views[0].buf + channel * image[1] * image[2],
                        (const float *)views[1].buf + channel * filters[1] * filters[2],
                        (float *)views[2].buf + channel * out[1] * out[2], plane);
    Py_END_ALLOW_THREADS
    release(views, 3);
    Py_RETURN_NONE;
}

/* ---- A matrix product that accumulates in FP16 ---- */

#define ROWS_AT_ONCE 8 /* independent sums, to hide the latency of the two casts */

VECTORISED static void multiply_in_fp16(const float *a, const float *b, float *out, Py_ssize_t rows,
                                        Py_ssize_t depth, Py_ssize_t columns, float limit) {
    __m256 highest = _mm256_set1_ps(limit), lowest = _mm256_set1_ps(-limit);
    for (Py_ssize_t left = 0; left < columns; left += LANES) {
        __m256i lanes = first_lanes(columns - left);
        for (Py_ssize_t top = 0; top < rows; top += ROWS_AT_ONCE) {
            Py_ssize_t count = rows - top < ROWS_AT_ONCE ? rows - top : ROWS_AT_ONCE;
            __m256 sums[ROWS_AT_ONCE] = {0};
            for (Py_ssize_t k = 0; k < depth; k++) {
                __m256 terms = _mm256_maskload_ps(b + k * columns + left, lanes);
                for (Py_ssize_t i = 0; i < count; i++) {
                    __m256 factor = _mm256_broadcast_ss(a + (top + i) * depth + k);
                    __m256 sum = _mm256_fmadd_ps(factor, terms, sums[i]);
                    /* In this order of operands, a NaN passes through. */
                    sum = _mm256_max_ps(lowest, _mm256_min_ps(highest, sum));
                    sums[i] = _mm256_cvtph_ps(_mm256_cvtps_ph(sum, NEAREST_EVEN));
                }
            }
            for (Py_ssize_t i = 0; i < count; i++)
                _mm256_maskstore_ps(out + (top + i) * columns + left, lanes, sums[i]);
        }
    }
}

static PyObject *matmul_in_fp16(PyObject *module, PyObject *args) {
    PyObject *arrays[3];
    Py_buffer views[3];
    float limit;
    if (!PyArg_ParseTuple(args, "OOOf", &arrays[0], &arrays[1], &arrays[2], &limit)) return NULL;
    if (!acquire(arrays, views, 3, PyBUF_C_CONTIGUOUS)) return NULL;
    if (!are_floats(views, 3, 2)) return refuse(views, 3);
    const Py_ssize_t *a = views[0].shape, *b = views[1].shape, *out = views[2].shape;
    if (a[1] != b[0] || out[0] != a[0] || out[1] != b[1]) return refuse(views, 3);

    Py_BEGIN_ALLOW_THREADS
    multiply_in_fp16(views[0].buf, views[1].buf, views[2].buf, a[0], a[1], b[1], limit);
    Py_END_ALLOW_THREADS
    release(views, 3);
    Py_RETURN_NONE;
}

/* ---- The module ---- */

static PyObject *is_supported(PyObject *module, PyObject *unused) {
    unsigned a, b, c, d;
    int has_f16c = __get_cpuid(1, &a, &b, &c, &d) && (c & bit_F16C);
    return PyBool_FromLong(has_f16c && __builtin_cpu_supports("avx2") &&
                           __builtin_cpu_supports("fma"));
}

static PyMethodDef methods[] = {
    {"is_supported", is_supported, METH_NOARGS, NULL},
    {"widen", widen, METH_VARARGS, NULL},
    {"narrow", narrow, METH_VARARGS, NULL},
    {"depthwise", depthwise, METH_VARARGS, NULL},
    {"matmul_in_fp16", matmul_in_fp16, METH_VARARGS, NULL},
    {NULL},
};

#else /* any other processor or compiler */

static PyObject *is_supported(PyObject *module, PyObject *unused) { Py_RETURN_FALSE; }

static PyMethodDef methods[] = {{"is_supported", is_supported, METH_NOARGS, NULL}, {NULL}};

#endif

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_vector", NULL, 0, methods};

PyMODINIT_FUNC PyInit__vector(void) { return PyModule_Create(&definition); }
