"""The architectures of the benchmark models."""

from collections.abc import Callable

import keras
import tensorflow as tf
from keras import layers

Zoo = dict[str, Callable[[], keras.Model]]


def application(build: Callable[..., keras.Model], side: int, batch: int = 1) -> keras.Model:
    x = keras.Input((side, side, 3), batch_size=batch)
    return keras.Model(x, build(weights=None, input_tensor=x, classifier_activation=None).output)


def conv_bn_relu(x: keras.KerasTensor, conv: layers.Layer) -> keras.KerasTensor:
    return layers.ReLU()(layers.BatchNormalization()(conv(x)))


def keyword_ds_cnn() -> keras.Model:
    x = keras.Input((49, 10, 1), batch_size=1)
    y = conv_bn_relu(x, layers.Conv2D(64, (10, 4), strides=2, padding="same"))
    for _ in range(4):
        y = conv_bn_relu(y, layers.DepthwiseConv2D(3, padding="same"))
        y = conv_bn_relu(y, layers.Conv2D(64, 1))
    return keras.Model(x, layers.Dense(12)(layers.GlobalAveragePooling2D()(y)))


def wake_wavenet() -> keras.Model:
    """24 gated, dilated, causal layers; each output frame sees 183 input frames."""
    x = keras.Input((200, 20), batch_size=1)
    y = layers.Conv1D(16, 3, padding="causal")(x)
    skips = []
    for dilation in [1, 2, 4, 8] * 6:
        signal, gate = (
            layers.Conv1D(64, 3, padding="causal", dilation_rate=dilation, activation=f)(y) for f in ("tanh", "sigmoid")
        )
        gated = signal * gate
        skips.append(layers.Conv1D(32, 1)(gated))
        y = y + layers.Conv1D(16, 1)(gated)
    head = layers.Dense(32, activation="relu")(layers.ReLU()(layers.Add()(skips)))
    return keras.Model(x, layers.Dense(2)(head))


def recurrent(cell: type[layers.Layer], frames: int, features: int, units: int) -> keras.Model:
    x = keras.Input((frames, features), batch_size=1)
    y = cell(units, return_sequences=True)(cell(units, return_sequences=True)(x))
    return keras.Model(x, layers.Dense(29)(y))


def mlp(features: int, widths: list[int], batch: int = 1) -> keras.Model:
    y = x = keras.Input((features,), batch_size=batch)
    for width in widths:
        y = layers.Dense(width, activation="relu")(y)
    return keras.Model(x, layers.Dense(10)(y))


def gelu(x: tf.Tensor) -> tf.Tensor:
    """BERT's spelling, which every peer's converter knows."""
    return 0.5 * x * (1.0 + tf.math.erf(x / 2.0**0.5))


def transformer(tokens: int, width: int, heads: int, depth: int) -> keras.Model:
    y = x = keras.Input((tokens, width), batch_size=1)
    for _ in range(depth):
        y = layers.LayerNormalization()(y + layers.MultiHeadAttention(heads, width // heads)(y, y))
        hidden = layers.Dense(4 * width, activation=gelu)(y)
        y = layers.LayerNormalization()(y + layers.Dense(width)(hidden))
    return keras.Model(x, y)


def unet() -> keras.Model:
    def block(y: keras.KerasTensor, width: int) -> keras.KerasTensor:
        for _ in range(2):
            y = conv_bn_relu(y, layers.Conv2D(width, 3, padding="same"))
        return y

    y = x = keras.Input((128, 128, 3), batch_size=1)
    skips = []
    for width in (16, 32, 64):
        skips.append(block(y, width))
        y = layers.MaxPooling2D()(skips[-1])
    y = block(y, 128)
    for width in (64, 32, 16):
        up = layers.Conv2DTranspose(width, 2, strides=2)(y)
        y = block(layers.Concatenate()([up, skips.pop()]), width)
    return keras.Model(x, layers.Conv2D(3, 1)(y))


def inverted_residuals(side: int, widths: list[int], batch: int) -> keras.Model:
    """Odd channel counts, 5x5 depthwise windows, hard swish, and squeeze-and-excite."""
    x = keras.Input((side, side, 3), batch_size=batch)
    y = conv_bn_relu(x, layers.Conv2D(widths[0], 3, strides=2, padding="same"))
    for number, width in enumerate(widths):
        wide = layers.Conv2D(3 * width, 1, activation="hard_swish")(y)
        wide = layers.DepthwiseConv2D(5, 1 + number % 2, "same", activation="hard_swish")(wide)
        squeezed = layers.Dense(width, activation="relu")(layers.GlobalAveragePooling2D(keepdims=True)(wide))
        narrow = layers.Conv2D(width, 1)(wide * layers.Dense(3 * width, activation="sigmoid")(squeezed))
        y = y + narrow if narrow.shape == y.shape else narrow
    return keras.Model(x, layers.Dense(17)(layers.GlobalAveragePooling2D()(y)))


def conformer(frames: int, width: int, heads: int, depth: int, batch: int) -> keras.Model:
    """Normalised first, with a gated depthwise convolution over time after each attention."""
    x = keras.Input((frames, 80), batch_size=batch)
    y = layers.Dense(width)(x)
    for _ in range(depth):
        normal = layers.LayerNormalization()(y)
        y = y + layers.MultiHeadAttention(heads, width // heads)(normal, normal)
        signal, gate = keras.ops.split(layers.Dense(2 * width)(layers.LayerNormalization()(y)), 2, axis=-1)
        local = layers.DepthwiseConv1D(15, padding="same", activation="swish")(signal * keras.ops.sigmoid(gate))
        y = y + layers.Dense(width)(local)
        y = y + 0.5 * layers.Dense(width)(layers.Dense(3 * width, activation="swish")(layers.LayerNormalization()(y)))
    return keras.Model(x, layers.Dense(41, activation="log_softmax")(y))


def segmenter() -> keras.Model:
    """Dilated and separable convolutions, bilinear resizing, and a softmax on each pixel."""
    x = keras.Input((97, 129, 3), batch_size=1)
    fine = conv_bn_relu(x, layers.Conv2D(24, 5, strides=2, padding="same"))
    y = conv_bn_relu(fine, layers.SeparableConv2D(56, 3, strides=2, padding="same"))
    branches = [conv_bn_relu(y, layers.Conv2D(40, 3, padding="same", dilation_rate=rate)) for rate in (1, 3, 6)]
    y = layers.Resizing(49, 65)(conv_bn_relu(layers.Concatenate()(branches), layers.Conv2D(40, 1)))
    y = conv_bn_relu(layers.Concatenate()([y, fine]), layers.SeparableConv2D(36, 3, padding="same"))
    return keras.Model(x, layers.Softmax()(layers.Resizing(97, 129)(layers.Conv2D(7, 1)(y))))


ZOO: Zoo = {
    "mlp": lambda: mlp(40, [128, 128, 64]),
    "keyword_ds_cnn": keyword_ds_cnn,
    "wake_wavenet": wake_wavenet,
    "lstm": lambda: recurrent(layers.LSTM, frames=100, features=40, units=128),
    "transformer": lambda: transformer(tokens=128, width=256, heads=4, depth=4),
    "unet": unet,
    "mobilenet_v2": lambda: application(keras.applications.MobileNetV2, 224),
    "efficientnet_b0": lambda: application(keras.applications.EfficientNetB0, 224),
    "resnet50": lambda: application(keras.applications.ResNet50, 224),
    "inception_v3": lambda: application(keras.applications.InceptionV3, 299),
}

# Other shapes, odd sizes and batches. They show whether the speed carries over, so tune nothing to them.
EXTRA: Zoo = {
    "mlp_batch_5": lambda: mlp(333, [700, 301, 90], batch=5),
    "gru": lambda: recurrent(layers.GRU, frames=75, features=26, units=90),
    "conformer_batch_2": lambda: conformer(frames=93, width=144, heads=4, depth=2, batch=2),
    "inverted_residuals_batch_3": lambda: inverted_residuals(90, [14, 22, 22, 38, 38, 70], batch=3),
    "segmenter": segmenter,
    "densenet121": lambda: application(keras.applications.DenseNet121, 128),
    "xception": lambda: application(keras.applications.Xception, 139),
}
