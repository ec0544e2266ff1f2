"""From a PyTorch module to the bytes of an ONNX model."""

import logging
import warnings

import numpy as np
import onnx
import torch

from fsl_core.book.playground.graphs import Graph


def exported(graph: Graph) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists the operators of torchvision that it lacks
    with warnings.catch_warnings(action="ignore"):  # about PyTorch's own LSTM, and about the names of axes
        program = torch.onnx.export(
            graph.module.eval(),
            kwargs=graph.example,
            input_names=list(graph.example),
            output_names=graph.outputs,
            dynamic_shapes={name: graph.free_axes.get(name) for name in graph.example},
            optimize=False,  # the runtime does that, and folded weights would no longer fit half precision
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    _halve_weights(model.graph)
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with the paths of the machine that built the book
    return bytes(model.SerializeToString())


def _halve_weights(graph: onnx.GraphProto) -> None:
    """Store in half precision each weight that loses nothing by it, as the shipped ones do, and cast it back."""
    for weight in graph.initializer:
        values, name = onnx.numpy_helper.to_array(weight), weight.name
        if values.dtype == np.float32 and (values.astype(np.float16) == values).all():
            weight.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            graph.node.insert(0, onnx.helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT))
