"""The icing paper's network (its Table 1) and the way that it trains on spectrogram images."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from insulscope._util.arrays import Floats
from insulscope.frontends import FrontEnd
from insulscope.frontends.paper_leakage import PaperLeakage
from insulscope_host.architectures.base import Architecture, Examples, Fitted
from insulscope_host.architectures.objectives import cross_entropy, mean_accuracy
from insulscope_quantize.framework import keras, tf

Tensor = Any
layers = keras.layers

EPOCHS, LEARNING_RATE = 60, 3e-4
# The most that an image is shifted by, in frequency and in time.
SHIFT_PIXELS = (2, 1)
# The paper gives no batch size.
_BATCH = 16
_SETTLING_BATCHES = 12


def convolve(
    x: Tensor, filters: int, kernel: int | tuple[int, int], relu: bool = True, **options: Any
) -> Tensor:
    """Convolve and batch-normalise, which would cancel a bias."""
    x = layers.Conv2D(filters, kernel, use_bias=False, **{"padding": "same", **options})(x)
    x = layers.BatchNormalization()(x)
    return layers.ReLU()(x) if relu else x


def shifted(spectrograms: Floats, rng: np.random.Generator) -> Floats:
    """Translate each (frequency, time) image at random, repeating its edge into the gap."""
    for axis, most in enumerate(SHIFT_PIXELS, start=1):
        length = spectrograms.shape[axis]
        shifts = rng.integers(-most, most + 1, (len(spectrograms), 1))
        sources = np.expand_dims((np.arange(length) - shifts).clip(0, length - 1), 3 - axis)
        spectrograms = np.take_along_axis(spectrograms, sources, axis)
    return spectrograms


@dataclass(frozen=True)
class PaperCnn(Architecture):
    """A stem and three dilated residual stages. The image networks replace only `trunk`."""

    @property
    def least_count(self) -> int:
        """Two windows, the fewest that make a double check. The paper has none."""
        return 2

    @property
    def image_size(self) -> int | None:
        """The side of the square image, or None for the spectrogram as it is."""
        return None

    def front_end(self, lowest_rate_hz: float) -> FrontEnd:
        """Return the paper's front end, which all these networks share."""
        return PaperLeakage(self.sensor)

    def trunk(self, image: Tensor) -> Tensor:
        """Return the features that the last, fully connected layer takes."""
        x = convolve(image, 32, (7, 1), strides=(2, 1))
        x = convolve(x, 32, (1, 3))
        for filters, height, dilation in ((64, 5, 2), (96, 5, 4), (128, 7, 8)):
            x = layers.MaxPooling2D((2, 1))(x)
            main = convolve(x, filters, (height, 1), dilation_rate=(dilation, 1))
            main = convolve(main, filters, (1, 3), relu=False)
            x = layers.ReLU()(layers.Add()([main, layers.Conv2D(filters, 1)(x)]))
        return layers.Dropout(0.3)(layers.GlobalAveragePooling2D()(x))

    def network(self, image_shape: tuple[int, ...], label_counts: tuple[int, ...]) -> Any:
        """Return the untrained Keras model."""
        image = keras.Input(image_shape)
        features = self.trunk(image)
        heads = [layers.Dense(count, "softmax")(features) for count in label_counts]
        return keras.Model(image, keras.ops.concatenate(heads, axis=1))

    def fit(self, front_end: FrontEnd, training: Examples, held_out: Examples) -> Fitted:
        """Train with Adam on shifted images, coloured a batch at a time to save memory."""
        assert isinstance(front_end, PaperLeakage)
        front_end = replace(front_end.fitted_to(training.features), image_size=self.image_size)
        rng = np.random.default_rng(self.options.seed)
        shape = front_end.encode(training.features[:1]).shape[1:]
        network = self.network(shape, training.label_counts)
        norms = [layer for layer in network.layers if isinstance(layer, layers.BatchNormalization)]
        for norm in norms:
            # Keras's default of 0.99 needs hundreds of steps, and an epoch here has a dozen.
            norm.momentum = 0.8

        def feed(examples: Examples, augment: bool) -> Any:
            return _batches(front_end, examples, shape, rng if augment else None)

        epochs = self.options.epochs or EPOCHS
        metrics = [mean_accuracy(training.label_counts)]
        network.compile(
            keras.optimizers.Adam(LEARNING_RATE), cross_entropy, metrics=metrics, jit_compile=False
        )
        history = network.fit(
            feed(training, augment=True),
            validation_data=feed(held_out, augment=False) if len(held_out.labels) else None,
            epochs=epochs,
            shuffle=False,
            verbose=0,
        )
        # As MATLAB does, take the normalisation's statistics afresh from the finished weights.
        for seen, (images, _) in enumerate(islice(feed(training, augment=True), _SETTLING_BATCHES)):
            for norm in norms:
                norm.momentum = seen / (seen + 1)
            network(images, training=True)
        settings = {"epochs": epochs, "image": " × ".join(map(str, shape))}
        return Fitted(network, front_end, history.history, settings)


def _batches(
    front_end: FrontEnd, examples: Examples, shape: tuple[int, ...], rng: np.random.Generator | None
) -> Any:
    """Return a tf.data set of images and labels: shuffled and shifted, if there is an `rng`."""
    count = len(examples.labels)
    batches = math.ceil(count / _BATCH)
    heads = zip(examples.label_counts, examples.labels.T, strict=True)
    one_hot = np.hstack([np.eye(size, dtype=np.float32)[labels] for size, labels in heads])

    def epoch() -> Iterator[tuple[Floats, Any]]:
        # Even batches, since a last one of a single image would upset the normalisation.
        for rows in np.array_split(rng.permutation(count) if rng else np.arange(count), batches):
            features = examples.features[rows]
            yield front_end.encode(shifted(features, rng) if rng else features), one_hot[rows]

    signature = (tf.TensorSpec((None, *shape)), tf.TensorSpec((None, one_hot.shape[1])))
    feed = tf.data.Dataset.from_generator(epoch, output_signature=signature)
    return feed.apply(tf.data.experimental.assert_cardinality(batches))
