"""Converts a Keras network to a full-int8 TFLite file, and puts a card into such a file."""

from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from insulscope._util.arrays import Floats
from insulscope.errors import UserError
from insulscope.models import container
from insulscope.models.card import Card
from insulscope_quantize.framework import quietly, tf

_OPERATOR_NAMES = {
    code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()
}
# A graph of only these operators has no fixed batch size, so it can run many windows a call.
_BATCHABLE = {"FULLY_CONNECTED", "CONCATENATION", "QUANTIZE", "SOFTMAX", "LOGISTIC", "TANH", "RELU"}
_FIX = "Build the network from standard layers, such as Dense, Conv2D and pooling."


class QuantizationError(UserError):
    """A network has no int8 form that is good enough."""


def to_int8(network: Any, calibration: Floats) -> bytes:
    """Return the network with int8 input, output and operators, ranged on these inputs."""
    # With a free batch size, dilated convolutions would become slow SpaceToBatch chains.
    given = tf.TensorSpec((1, *calibration.shape[1:]), tf.float32)
    with quietly():
        graph = tf.function(lambda inputs: network(inputs, training=False), autograph=False)
        converter = tf.lite.TFLiteConverter.from_concrete_functions(
            [graph.get_concrete_function(given)]
        )
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: ([row[None]] for row in calibration)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
        # tflite-runtime refuses dense layers that are quantized per channel.
        converter._experimental_disable_per_channel_quantization_for_dense_layers = True
        try:
            model = _read(converter.convert())
        except Exception as error:  # The converter's errors share no narrower base.
            cause = str(error).strip().partition("\n")[0][:160]
            raise QuantizationError(f"The network has no int8 form: {cause}\n{_FIX}") from error
    if others := operators_not_int8(model):
        raise QuantizationError(f"These operators have no int8 form: {', '.join(others)}. {_FIX}")
    graph = model.subgraphs[0]
    # Keras numbers its layers, so their names would make one seed give differing files.
    for tensor in graph.tensors:
        tensor.name = None
    model.signatureDefs = None
    if calibration.ndim == 2 and {_name(model, each) for each in graph.operators} <= _BATCHABLE:
        graph.tensors[graph.inputs[0]].shapeSignature = [-1, calibration.shape[1]]
    return _write(model)


def operators_not_int8(model: Any) -> list[str]:
    """Name the operators of an unpacked model that use anything but int8 and int32 constants."""

    def is_integer(tensor: Any) -> bool:
        is_constant = model.buffers[tensor.buffer].data is not None
        return tensor.type == schema.TensorType.INT8 or (
            is_constant and tensor.type == schema.TensorType.INT32
        )

    return sorted(
        {
            _name(model, operator)
            for graph in model.subgraphs
            for operator in graph.operators
            for index in (*operator.inputs, *operator.outputs)
            if index >= 0 and not is_integer(graph.tensors[index])
        }
    )


def with_card(content: bytes, card: Card) -> bytes:
    """Return a finished model file, from what `to_int8` gave and its card."""
    model = _read(content)
    buffer, entry = schema.BufferT(), schema.MetadataT()
    buffer.data = np.frombuffer(container.pack(card.to_json()), np.uint8)
    entry.name, entry.buffer = container.METADATA_NAME, len(model.buffers)
    model.buffers.append(buffer)
    model.metadata = [*(model.metadata or []), entry]
    return container.seal(_write(model))


def _name(model: Any, operator: Any) -> str:
    return str(_OPERATOR_NAMES[model.operatorCodes[operator.opcodeIndex].builtinCode])


def _read(content: bytes) -> Any:
    return schema.ModelT.InitFromPackedBuf(content)


def _write(model: Any) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())
