"""Pictures, sound and quantisation."""

import io
import struct
import wave
import zlib

import numpy as np
import tensorflow as tf
from calls import Call, Calls, Draw, nhwc

FILTERS = ("box", "triangle", "gaussian", "keyscubic", "mitchellcubic", "lanczos1", "lanczos3", "lanczos5")
# Two frames of 2 x 1 pixels; the second has a clear pixel.
GIF = bytes.fromhex(
    "47494638396102000100810000ff000000ff000000ff102030"
    "2c0000000002000100000202440a00"
    "21f90401000003002c0000000002000100000202d40a003b"
)


def resizes(d: Draw) -> Calls:
    for op in ("ResizeNearestNeighbor", "ResizeBilinear", "ResizeBicubic"):
        for grid in ({}, {"align_corners": True}, {"half_pixel_centers": True}):
            yield Call(op, d.f(1, 5, 3, 1), [3, 7], **grid)
    yield Call("ResizeBilinear", d.pixels(2, 2, 2, 3), [1, 3])
    yield Call("ResizeBicubic", d.f(1, 2, 2, 5), [3, 2])
    yield Call("ResizeBilinear", d.f(1, 2, 2, 1), [0, 3]).refused("cannot resize")
    yield from (Call("ResizeArea", d.f(1, 7, 2, 1), [3, 3], align_corners=corners) for corners in (False, True))
    for kernel in FILTERS:
        yield Call(
            "ScaleAndTranslate",
            d.f(1, 7, 3, 1),
            [3, 5],
            [0.4, 1.5],
            [0.1, 0.7],
            kernel_type=kernel,
            antialias=d.choice(False, True),
        )
    boxes = [[0.1, 0.2, 0.97, 0.7], [1.2, 0.1, 0.3, 0.8]]
    for method in ("bilinear", "nearest"):
        yield Call("CropAndResize", d.f(2, 4, 3, 1), boxes, [1, 0], [3, 2], method=method, extrapolation_value=7)
    yield Call("CropAndResize", d.f(1, 2, 2, 1), boxes, [0, 1], [1, 1]).refused("index 1 is out of range")


def detections(d: Draw) -> Calls:
    corners = d.f(2, 6, 2, 2, low=0, high=0.4)
    boxes = np.concatenate([corners, corners + 0.7], -1)
    one = (boxes[0, :, 0], d.positive(6))
    yield Call("NonMaxSuppression", *one, 4, iou_threshold=0.6)
    yield Call("NonMaxSuppressionV2", *one, 2, 0.7)
    yield Call("NonMaxSuppressionV2", *one, 2, 1.5).refused("overlap threshold")
    yield Call("NonMaxSuppressionV3", *one, 9, 0.6, 0.3)
    yield Call("NonMaxSuppressionV4", *one, 7, 0.5, 0.0, pad_to_max_output_size=True)
    yield from (Call("NonMaxSuppressionV5", *one, 6, 0.5, 0.1, sigma) for sigma in (0.0, 0.4))
    yield Call("CombinedNonMaxSuppression", boxes, d.positive(2, 6, 2), 2, 5, 0.5, 0.2, pad_per_class=True)
    yield Call("CombinedNonMaxSuppression", boxes[:1, :, :1], d.positive(1, 6, 2), 3, 7, 0.5, 0.4, clip_boxes=False)


def png(pixels: np.ndarray, kind: int, depth: int = 8, **chunks: bytes) -> bytes:
    """The rows of `pixels` are packed already."""
    header = struct.pack(">IIBBBBB", 2, len(pixels), depth, kind, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    named = [(name.encode(), body) for name, body in {"IHDR": header, **chunks, "IDAT": rows, "IEND": b""}.items()]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body)) for name, body in named
    )


def bmp(rows: np.ndarray, bits: int, height: int) -> bytes:
    return b"BM" + struct.pack("<IIIIiiHH24x", 54 + rows.size, 0, 54, 40, 2, height, 1, bits) + rows.tobytes()


def pictures(d: Draw) -> Calls:
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        jpeg = session.run(tf.io.encode_jpeg(d.pixels(9, 10, 3), optimize_size=True))
    for attrs in ({}, {"channels": 1}, {"ratio": 2}, {"dct_method": "INTEGER_ACCURATE", "fancy_upscaling": False}):
        yield Call("DecodeJpeg", jpeg, **attrs)
    yield Call("DecodeJpeg", jpeg[:-40]).refused("JPEG")
    rgb, palette = png(d.pixels(2, 6), 2), png(d.pixels(2, 1), 3, 2, PLTE=d.pixels(12).tobytes(), tRNS=b"\x00\x80")
    for file in (rgb, palette, png(d.pixels(2, 1), 0, 1), png(d.pixels(1, 4), 4), png(d.pixels(1, 16), 6, 16)):
        yield from (Call("DecodePng", file, channels=channels) for channels in (0, d.choice(1, 3, 4)))
    yield from (Call("DecodePng", file, dtype=tf.uint16) for file in (rgb, png(d.pixels(1, 4), 0, 16)))
    yield Call("DecodePng", rgb[:-20]).refused("PNG")
    yield Call("DecodeJpeg", rgb, channels=3)
    yield Call("DecodeBmp", bmp(d.pixels(2, 8), 24, 2))
    yield Call("DecodeBmp", bmp(d.pixels(2, 8), 32, -2), channels=3)
    yield Call("DecodeBmp", bmp(d.pixels(1, 8), 24, 2)).refused("BMP")
    yield Call("DecodeGif", GIF)
    yield from (Call("DecodeImage", GIF, expand_animations=expands) for expands in (False, True))
    yield from (Call("DecodeImage", file, dtype=to) for file in (rgb, GIF) for to in (tf.float32, tf.uint16))
    yield Call("DecodeImage", b"no picture").refused("JPEG, PNG")
    yield Call(lambda x: tf.io.decode_png(tf.io.encode_png(x)), d.pixels(2, 3, 4))
    yield Call(
        lambda x: tf.io.decode_png(tf.io.encode_png(x), dtype=tf.uint16), d.i(2, 2, 1, high=65535, dtype="uint16")
    )
    yield from (Call(op, np.vstack([d.positive(4, 3), np.zeros([1, 3], "float32")])) for op in ("RGBToHSV", "HSVToRGB"))
    yield from (Call(op, d.positive(2, 2, 3), 0.7) for op in ("AdjustHue", "AdjustSaturation", "AdjustContrastv2"))


def signals(d: Draw) -> Calls:
    for rank, suffix in enumerate(("", "2D", "3D"), 1):
        shape = (2, 3, 4)[-rank:]
        yield from (Call(op + suffix, d.c(*shape)) for op in ("FFT", "IFFT"))
        yield Call("RFFT" + suffix, d.f(*shape), list(shape))
        yield Call("IRFFT" + suffix, np.complex64(np.fft.rfftn(d.f(*shape))), list(shape))
    yield Call("FFT", d.c(67))
    yield Call("IFFT", d.c(2, 8, dtype="complex128"))
    yield from (Call("RFFT", d.f(2, 9), [length]) for length in (1, 5, 8))
    yield from (Call("IRFFT", d.c(2, 5), [length]) for length in (5, 8))
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((2, 2, 8000, 0, "NONE", ""))
        sound.writeframes(d.pixels(12).tobytes())
    for attrs in ({}, {"desired_samples": 5, "desired_channels": 3}, {"desired_samples": 2, "desired_channels": 1}):
        yield Call("DecodeWav", file.getvalue(), **attrs)
    yield Call("DecodeWav", file.getvalue()[:-3]).refused("WAV")
    yield Call("EncodeWav", d.f(3, 2), 16000)
    yield Call("AudioSpectrogram", d.f(14, 2), window_size=6, stride=4)
    yield Call("AudioSpectrogram", d.f(3, 1), window_size=4, stride=2, magnitude_squared=True)
    yield Call("Mfcc", d.positive(1, 2, 33), 8000, filterbank_channel_count=6, dct_coefficient_count=6)
    yield Call("Mfcc", d.positive(1, 1, 33), 16000)


def quantisation(d: Draw) -> Calls:
    x, bounds, per_column = d.f(4, 2), (-1.3, 1.7), ([-1.1, 0.0], [1.6, 1.3])
    for mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED"):
        for dtype in (tf.quint8, tf.qint8, tf.qint16):
            yield Call("QuantizeV2", x, *bounds, T=dtype, mode=mode, narrow_range=dtype == tf.qint16)
            yield Call("Dequantize", d.codes(5, dtype=dtype), *bounds, mode=mode)
    yield Call("QuantizeV2", x, *per_column, T=tf.qint8, mode="SCALED", axis=1, round_mode="HALF_TO_EVEN")
    yield Call("Dequantize", d.codes(3, 2), *per_column, axis=1)
    yield Call("FakeQuantWithMinMaxArgs", x, min=-1.1, max=1.4, num_bits=3)
    yield from (
        Call("FakeQuantWithMinMaxVars", x, *ends, narrow_range=True) for ends in (bounds, (0.0, 0.0), (0.3, 1.0))
    )
    yield Call("FakeQuantWithMinMaxVarsPerChannel", x, *per_column, num_bits=4)
    yield Call("QuantizeAndDequantize", x, num_bits=3, range_given=True, input_min=-1, input_max=1.5)
    yield Call("QuantizeAndDequantizeV2", x, *bounds, num_bits=3)
    yield Call("QuantizeAndDequantizeV3", x, *per_column, 4, axis=1)
    yield Call(
        "QuantizeAndDequantizeV4", x, 0.0, 1.5, num_bits=3, signed_input=False, range_given=True, round_mode="HALF_UP"
    )


def eight_bit(d: Draw) -> Calls:
    one, two, image = (-1.3, 7.1), (-1.3, 7.1, -0.4, 0.3), d.codes(1, 3, 4, 2)
    window = {"strides": nhwc(2, 2), "padding": "SAME"}
    yield Call("QuantizedMatMul", d.codes(2, 3), d.codes(2, 3), *two, transpose_b=True)
    yield Call("QuantizedMatMul", d.codes(1, 400), d.codes(400, 1), 0.0, 1.0, 0.0, 1.0)
    yield Call("QuantizedConv2D", image, d.codes(2, 3, 2, 2), *two, **window)
    yield Call("QuantizedMul", d.codes(2, 3), d.codes(3), *two)
    yield from (Call("QuantizedAdd", d.codes(2, 3), d.codes(*shape), *two) for shape in ((3,), (2, 3), (1,)))
    for bounds in ((-7.8, 4.9, -2.8, 3.9), (-0.2, 7.8, -8.8, 8.6), (-4.4, 2.2, -7.2, 8.3)):  # zero's code is a near tie
        yield from (Call("QuantizedAdd", d.codes(4), d.codes(size), *bounds) for size in (4, 1))
    yield Call("QuantizedBiasAdd", d.codes(2, 3), d.codes(3), *two, out_type=tf.qint32)
    yield from (Call(op, d.codes(12), *one) for op in ("QuantizedRelu", "QuantizedRelu6"))
    yield from (Call(op, image, *one, ksize=nhwc(2, 2), **window) for op in ("QuantizedMaxPool", "QuantizedAvgPool"))
    yield Call("QuantizedConcat", 0, (d.codes(4), d.codes(5)), (-1.3, -0.4), (7.1, 0.3))
    yield Call("QuantizedReshape", d.codes(4), [2, 2], *one)
    sums = d.codes(9, dtype=tf.qint32)
    yield Call("RequantizationRange", sums, -9.0, 9.0)
    yield Call("Requantize", sums, -9.0, 9.0, -5.0, 7.0, out_type=tf.quint8)
    yield Call("QuantizeDownAndShrinkRange", sums, -9.0, 9.0, out_type=tf.quint8)


TABLES = (resizes, detections, pictures, signals, quantisation, eight_bit)
