"""The icing paper's baselines, trained from scratch on its spectrograms, resized to a square.

Keras has ResNet-50. The other two are built here, with batch normalisation where the originals
have local response normalisation, for which TFLite has no int8 operator.
"""

from dataclasses import dataclass
from typing import ClassVar

from insulscope.errors import UserError
from insulscope.frontends.paper_leakage import IMAGE_SIZES
from insulscope_host.architectures.paper_leakage import PaperCnn, Tensor, convolve, layers
from insulscope_quantize.framework import keras

# For each stage's Inception modules, the filters of: 1 × 1; 3 × 3 reduce; 3 × 3; 5 × 5 reduce;
# 5 × 5; pool projection (Szegedy et al., Going Deeper with Convolutions, Table 1).
_INCEPTION_STAGES = (
    ((64, 96, 128, 16, 32, 32), (128, 128, 192, 32, 96, 64)),
    (
        (192, 96, 208, 16, 48, 64),
        (160, 112, 224, 24, 64, 64),
        (128, 128, 256, 24, 64, 64),
        (112, 144, 288, 32, 64, 64),
        (256, 160, 320, 32, 128, 128),
    ),
    ((256, 160, 320, 32, 128, 128), (384, 192, 384, 48, 128, 128)),
)


@dataclass(frozen=True)
class _ImageNetwork(PaperCnn):
    native_size: ClassVar[int] = 224

    def __post_init__(self) -> None:
        if self.image_size not in IMAGE_SIZES:
            raise UserError(f"--image-size must be from {IMAGE_SIZES[0]} to {IMAGE_SIZES[-1]}.")

    @property
    def image_size(self) -> int:
        return self.options.image_size or self.native_size


class AlexNet(_ImageNetwork):
    """Five convolutions and two wide dense layers, not split between two GPUs."""

    native_size = 227

    def trunk(self, image: Tensor) -> Tensor:
        """Return the second dense layer's output."""
        # Unpadded, as in the original, an image under 67 pixels would shrink to nothing.
        padding = "valid" if self.image_size >= 67 else "same"
        x = convolve(image, 96, 11, strides=4, padding=padding)
        x = convolve(layers.MaxPooling2D(3, 2, padding)(x), 256, 5)
        x = layers.MaxPooling2D(3, 2, padding)(x)
        for filters in (384, 384, 256):
            x = layers.Conv2D(filters, 3, padding="same", activation="relu")(x)
        x = layers.Flatten()(layers.MaxPooling2D(3, 2, padding)(x))
        for _ in range(2):
            x = layers.Dropout(0.5)(layers.Dense(4096, "relu")(x))
        return x


class GoogLeNet(_ImageNetwork):
    """Nine Inception modules, without the auxiliary heads."""

    def trunk(self, image: Tensor) -> Tensor:
        """Return the pooled output of the last module."""
        x = layers.MaxPooling2D(3, 2, "same")(convolve(image, 64, 7, strides=2))
        x = convolve(convolve(x, 64, 1), 192, 3)
        for stage in _INCEPTION_STAGES:
            x = layers.MaxPooling2D(3, 2, "same")(x)
            for ones, before_threes, threes, before_fives, fives, pooled in stage:
                branches = [
                    convolve(x, ones, 1),
                    convolve(convolve(x, before_threes, 1), threes, 3),
                    convolve(convolve(x, before_fives, 1), fives, 5),
                    convolve(layers.MaxPooling2D(3, 1, "same")(x), pooled, 1),
                ]
                x = layers.Concatenate()(branches)
        return layers.Dropout(0.4)(layers.GlobalAveragePooling2D()(x))


class ResNet50(_ImageNetwork):
    """Keras's own."""

    def trunk(self, image: Tensor) -> Tensor:
        """Return the pooled output of the last block."""
        return keras.applications.ResNet50(
            include_top=False, weights=None, input_tensor=image, pooling="avg"
        ).output
